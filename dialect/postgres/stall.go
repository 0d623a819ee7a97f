package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// A connection can stop carrying data without either end hearing of it. This file frees both:
// the worker that waits for a reply, and the locks of the session that waits for the worker.

// silentWatches is how many watches either end may stay silent for.
const silentWatches = 4

var errStalled = txn.Transient(txn.DatabaseDown, errors.New("the connection to the database has stalled"))

// acquire has a limit because the pool pings its idle connections one after another, and all may have stalled.
func (e *Engine) acquire(ctx context.Context) (*pgxpool.Conn, error) {
	limited, cancel := context.WithTimeout(ctx, e.acquireTimeout)
	defer cancel()
	conn, err := e.pool.Acquire(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		e.pool.Reset()
		return nil, errStalled
	}
	return conn, classify(err)
}

// watch ends a session whose connection has stalled. A time limit cannot do that, since a block may
// rightly run for hours; but then the server is not waiting for us while we wait for it.
func (e *Engine) watch(ctx context.Context, s *session, stop context.CancelCauseFunc) {
	ticker := time.NewTicker(e.watchEvery)
	defer ticker.Stop()
	for last, silent := int64(0), 1; silent < silentWatches; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := s.waits.Load()
		if now == last && now%2 == 1 && !e.mayBeWorking(ctx, s) {
			silent++
		} else {
			last, silent = now, 1
		}
	}
	stop(errStalled)
}

// mayBeWorking asks on a new connection, since the pool's may have stalled too. A server that refuses one more
// is there, and so is a pooler that takes the connection but has no backend free for its query.
func (e *Engine) mayBeWorking(ctx context.Context, s *session) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*e.watchEvery)
	defer cancel()
	conn, err := e.connect(ctx)
	if err != nil {
		return ctx.Err() == nil
	}
	defer conn.Close(ctx)
	var working bool
	err = conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE pid = $1
		AND COALESCE(extract(epoch FROM xact_start) * 1e6 = $2::bigint, true) AND wait_event_type IS DISTINCT FROM 'Client')`,
		s.backend.Load(), s.began.Load()).Scan(&working)
	return working || err != nil
}

// connect makes a connection outside of the pool.
func (e *Engine) connect(ctx context.Context) (*pgx.Conn, error) {
	config := e.pool.Config()
	if config.BeforeConnect != nil {
		if err := config.BeforeConnect(ctx, config.ConnConfig); err != nil {
			return nil, err
		}
	}
	return pgx.ConnectConfig(ctx, config.ConnConfig)
}

// endAbandoned ends each session that keeps an id from a waiting transaction while it waits for its own client,
// and for which no worker reports. That worker is frozen or cut off, and no time-out of the server's covers a COPY
// or a FETCH. A mistake here costs work and never data, since the session's transaction is rolled back.
func (e *Engine) endAbandoned(ctx context.Context, dataset *catalog.Dataset, reported []dialect.Heartbeat) error {
	var ids []string
	var keys []int64
	for _, heartbeat := range reported {
		if state := heartbeat.State; state.Query == "" && time.Since(state.StartedAt) > e.watchEvery {
			ids, keys = append(ids, state.ID), append(keys, lockKey("id", dataset.SQLName, state.ID))
		}
	}
	if len(ids) == 0 {
		return nil
	}
	var batch pgx.Batch
	batch.Queue(`SELECT pg_terminate_backend(a.pid) FROM pg_stat_activity AS a
		WHERE a.datname = current_database() AND a.usename = session_user AND a.xact_start IS NOT NULL
			AND a.wait_event_type = 'Client' AND a.state_change < now() - make_interval(secs => $3)
			AND EXISTS (SELECT FROM unnest($1::text[], $2::bigint[]) AS wanted (id, key)
				JOIN pg_locks AS l ON l.locktype = 'advisory' AND (l.classid::bigint << 32) | l.objid::bigint = wanted.key
				JOIN `+own(dataset, statusTable)+` AS m ON m.id = wanted.id
				WHERE l.pid = a.pid AND (m.backend <> a.pid::text OR `+lapsed+`))`, ids, keys, (silentWatches * e.watchEvery).Seconds())
	return e.briefly(ctx, dataset, &batch)
}
