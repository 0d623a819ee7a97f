package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// lapsed is true of a status row m whose worker has missed several reports.
const lapsed = "COALESCE(m.reported_at < now() - interval '5 seconds', true)"

// unfinished is true of an id that has not succeeded, or whose post-commit work is not done.
func unfinished(dataset *catalog.Dataset, id string) string {
	return fmt.Sprintf("NOT EXISTS (SELECT FROM %s AS l WHERE l.id = %s AND l.status = '%s' AND l.follow_up IS NULL)", own(dataset, ledgerTable), id, txn.Succeeded)
}

// Announce implements dialect.StatusStore.
func (e *Engine) Announce(ctx context.Context, dataset *catalog.Dataset, request txn.Request) error {
	state, err := dialect.PendingState(request)
	if err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue(fmt.Sprintf(`INSERT INTO %s AS m (id, announced, state) SELECT $1::text, true, $2::json WHERE %s
		ON CONFLICT (id) DO UPDATE SET announced = true, touched_at = now(), state = CASE WHEN %s THEN excluded.state ELSE m.state END`,
		own(dataset, statusTable), unfinished(dataset, "$1"), lapsed), request.ID, escapeNonASCII(string(state)))
	return e.briefly(ctx, dataset, &batch)
}

// Cancel implements dialect.StatusStore.
func (e *Engine) Cancel(ctx context.Context, dataset *catalog.Dataset, id string) error {
	var batch pgx.Batch
	batch.Queue(fmt.Sprintf("INSERT INTO %s (id, cancel) SELECT $1::text, true WHERE %s ON CONFLICT (id) DO UPDATE SET cancel = true, touched_at = now()",
		own(dataset, statusTable), unfinished(dataset, "$1")), id)
	return e.briefly(ctx, dataset, &batch)
}

// Withdraw implements dialect.StatusStore.
func (e *Engine) Withdraw(ctx context.Context, dataset *catalog.Dataset, id string) error {
	var batch pgx.Batch
	batch.Queue("DELETE FROM "+own(dataset, statusTable)+" WHERE id = $1 AND message = '' AND NOT cancel", id)
	return e.briefly(ctx, dataset, &batch)
}

// Report implements dialect.StatusStore. Of two deliveries of one id, the status row goes to the one that has a backend
// at work, and failing that stays with the first while it reports.
func (e *Engine) Report(ctx context.Context, dataset *catalog.Dataset, running []dialect.Heartbeat) (cancelled []string, err error) {
	var ids, messages, workers, backends, states []string
	for _, heartbeat := range running {
		state, err := heartbeat.EncodeState()
		if err != nil {
			return nil, err
		}
		ids, messages = append(ids, heartbeat.State.ID), append(messages, heartbeat.Message)
		workers, states = append(workers, heartbeat.State.Worker), append(states, e.encoding.json(state))
		backends = append(backends, heartbeat.State.Query)
	}
	statusRows := own(dataset, statusTable)
	var batch pgx.Batch
	// A report is repeated within a second. It must never be the one to wait, or to win a deadlock against a commit.
	batch.Queue("SELECT set_config('lock_timeout', '200ms', true), set_config('synchronous_commit', 'off', true)")
	batch.Queue(fmt.Sprintf(`INSERT INTO %s AS m (id, message, worker, backend, state, reported_at)
		SELECT DISTINCT ON (id) id, message, worker, backend, state::json, now()
		FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[]) WITH ORDINALITY AS a (id, message, worker, backend, state, position)
		WHERE %s ORDER BY id, backend = '', position
		ON CONFLICT (id) DO UPDATE SET message = excluded.message, worker = excluded.worker, backend = excluded.backend,
			state = excluded.state, reported_at = now()
		WHERE excluded.backend <> '' OR m.worker = excluded.worker AND (m.backend = '' OR m.message = excluded.message) OR %s`,
		statusRows, unfinished(dataset, "a.id"), lapsed), ids, messages, workers, backends, states)
	batch.Queue("SELECT ARRAY(SELECT id FROM "+statusRows+" WHERE cancel AND id = ANY ($1))", ids).QueryRow(func(row pgx.Row) error { return row.Scan(&cancelled) })
	// A report fails while an abandoned session has one of its status rows locked.
	err = e.briefly(ctx, dataset, &batch)
	if err == nil || hasCode(err, lockNotAvailable) {
		err = cmp.Or(e.endAbandoned(ctx, dataset, running), err)
	}
	return cancelled, err
}

func queuePruneStatus(batch *pgx.Batch, dataset *catalog.Dataset, cutoff time.Time) {
	batch.Queue("DELETE FROM "+own(dataset, statusTable)+` WHERE greatest(touched_at, reported_at) < greatest($1::timestamptz, CASE
		WHEN cancel THEN NULL
		WHEN reported_at IS NULL THEN now() - make_interval(secs => $2)
		WHEN strpos(state::text, $3) > 0 THEN now() - make_interval(secs => $4) END)`,
		cutoff, dialect.UndeliveredAfter.Seconds(), dialect.NoClaimsJSON, dialect.AbandonedAfter.Seconds())
}

func queueStatusRows(batch *pgx.Batch, dataset *catalog.Dataset, into map[string]dialect.IDState, ids []string) {
	batch.Queue("SELECT id, message, state::text, announced, cancel, "+lapsed+" FROM "+own(dataset, statusTable)+" AS m WHERE id = ANY ($1)", idArray(ids)).Query(func(rows pgx.Rows) error {
		statusRows, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (status dialect.StatusRow, err error) {
			var state []byte
			if err := row.Scan(&status.State.ID, &status.Message, &state, &status.Announced, &status.Cancel, &status.Lapsed); err != nil || state == nil {
				return status, err
			}
			err = status.DecodeState(state)
			return status, err
		})
		for _, status := range statusRows {
			into[status.State.ID] = dialect.IDState{Entry: into[status.State.ID].Entry, Row: &status}
		}
		return err
	})
}

// Lookup implements dialect.StatusStore.
func (e *Engine) Lookup(ctx context.Context, dataset *catalog.Dataset, id string) (dialect.IDState, error) {
	states, err := e.states(ctx, dataset, []string{id})
	if err != nil {
		return dialect.IDState{}, err
	}
	return states[0], nil
}

// Recent implements dialect.StatusStore. The status is a literal, so that the index of failures can serve.
func (e *Engine) Recent(ctx context.Context, dataset *catalog.Dataset, query dialect.RecentQuery) ([]dialect.IDState, error) {
	entries, rows := "finished_at >= $2", "TRUE"
	if status := query.Status; status != "" && status.Final() {
		entries, rows = entries+" AND status = "+quote(string(status)), "FALSE"
	} else if status != "" {
		entries += " AND follow_up IS NOT NULL"
	}
	for _, text := range query.Texts {
		pattern := quote("%" + strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(e.encoding.json([]byte(text))) + "%")
		entries, rows = entries+" AND result::text LIKE "+pattern, rows+" AND state::text LIKE "+pattern
	}
	var ids []string
	var batch pgx.Batch
	batch.Queue(fmt.Sprintf(`SELECT ARRAY(SELECT id FROM (
			(SELECT id, finished_at AS at FROM %s WHERE %s ORDER BY finished_at DESC LIMIT $1)
			UNION ALL (SELECT id, greatest(touched_at, reported_at) FROM %s WHERE %s AND greatest(touched_at, reported_at) >= $2 ORDER BY 2 DESC LIMIT $1)
		) AS touched GROUP BY id ORDER BY max(at) DESC, id LIMIT $1)`, own(dataset, ledgerTable), entries, own(dataset, statusTable), rows), query.Limit, query.Since).
		QueryRow(func(row pgx.Row) error { return row.Scan(&ids) })
	if err := e.briefly(ctx, dataset, &batch); err != nil {
		return nil, err
	}
	return e.states(ctx, dataset, ids)
}

func (e *Engine) states(ctx context.Context, dataset *catalog.Dataset, ids []string) ([]dialect.IDState, error) {
	found := map[string]dialect.IDState{}
	var batch pgx.Batch
	// A caller with a hook holds one of the scheduler's slots, which other datasets need.
	noWait := dialect.LockWaitHook(ctx) != nil
	if noWait {
		batch.Queue("SELECT set_config('lock_timeout', '1ms', true)")
	}
	// A commit trades the status row for the entry. Read in this order, one of the two is always seen.
	queueStatusRows(&batch, dataset, found, ids)
	queueEntries(&batch, dataset, found, ids)
	if err := e.briefly(ctx, dataset, &batch); noWait && hasCode(err, lockNotAvailable) {
		return nil, errLedgerLocked
	} else if err != nil {
		return nil, err
	}
	states := make([]dialect.IDState, len(ids))
	batch = pgx.Batch{}
	for i, id := range ids {
		states[i] = found[id]
		if states[i].Row != nil && !states[i].Row.Lapsed {
			queueBlockers(&batch, &states[i].Row.State.Progress)
		}
	}
	if batch.Len() == 0 {
		return states, nil
	}
	return states, e.briefly(ctx, dataset, &batch)
}

// queueBlockers finds the sessions for whose locks a running transaction waits.
func queueBlockers(batch *pgx.Batch, progress *txn.Progress) {
	backend, err := strconv.Atoi(progress.Query)
	if err != nil {
		return
	}
	batch.Queue(`SELECT format('Postgres session %s (%s)', pid, COALESCE(NULLIF(application_name, ''), usename, 'unknown'))
		FROM pg_stat_activity WHERE pid = ANY (pg_blocking_pids($1))`, backend).Query(func(rows pgx.Rows) error {
		blockers, err := pgx.CollectRows(rows, pgx.RowTo[string])
		slices.Sort(blockers)
		if len(blockers) > 0 {
			progress.WaitingFor = "a lock held by " + strings.Join(blockers, ", ")
		}
		return err
	})
}
