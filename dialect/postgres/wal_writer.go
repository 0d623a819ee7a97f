package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/retry"
)

// The server's WAL writer sleeps for 200 ms at a time. A large write fills the WAL buffers sooner, and then has to write
// and sync them itself. But the commit of a transaction that has an id and no changes wakes the WAL writer, on another core.

const wakeWALWriter = `SELECT count(pg_current_xact_id()) > 0 WHERE pg_current_wal_insert_lsn() - pg_current_wal_lsn() > 512 * 1024`

const (
	// firstWALCheck spares a short write the second connection.
	firstWALCheck = 50 * time.Millisecond
	// The wait between checks grows while they find nothing to do, as during a wait for a lock.
	shortestWALCheck, longestWALCheck = 10 * time.Millisecond, time.Second
)

// keepWALWriterAwake works until stop is called. It changes no outcome, so it gives up at the first error.
func (e *Engine) keepWALWriterAwake(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(dialect.WithStatementHook(ctx, nil))
	go func() {
		lastWoken := time.Now()
		for wait := firstWALCheck; !e.hidesWAL.Load() && retry.Sleep(ctx, wait); {
			woken, err := e.wakeWALWriter(ctx)
			if err != nil {
				return
			} else if woken {
				lastWoken = time.Now()
			}
			wait = min(shortestWALCheck+time.Since(lastWoken)/16, longestWALCheck)
		}
	}()
	return cancel
}

func (e *Engine) wakeWALWriter(ctx context.Context) (woken bool, err error) {
	conn, err := e.pool.Acquire(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Release()
	// To cut the query short would cost the connection, and behind a pooler the backend too.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestWALCheck)
	defer cancel()
	err = conn.QueryRow(ctx, wakeWALWriter).Scan(&woken)
	if _, refused := errors.AsType[*pgconn.PgError](err); refused && !hasCode(err, queryCanceled) && !conn.Conn().IsClosed() {
		e.hidesWAL.Store(true)
	}
	return woken, err
}
