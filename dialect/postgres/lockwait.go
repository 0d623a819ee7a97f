package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/internal/retry"
)

const lockWaitPoll = 250 * time.Millisecond

// reportLockWaits tells hook when the session starts and stops waiting for a lock, until ctx ends.
// It asks the server only about a statement that has outlasted a whole poll.
func (e *Engine) reportLockWaits(ctx context.Context, s *session, hook func(waiting bool)) {
	var reported bool
	for last := int64(0); retry.Sleep(ctx, lockWaitPoll); {
		now := s.waits.Load()
		waiting := now == last && now%2 == 1 && e.waitsForLock(ctx, s)
		if waiting != reported {
			hook(waiting)
		}
		last, reported = now, waiting
	}
	if reported {
		hook(false)
	}
}

func (e *Engine) waitsForLock(ctx context.Context, s *session) (waiting bool) {
	var batch pgx.Batch
	batch.Queue("SELECT wait_event_type IS NOT DISTINCT FROM 'Lock' FROM pg_stat_get_activity($1)", s.backend.Load()).
		QueryRow(func(row pgx.Row) error { return row.Scan(&waiting) })
	return e.briefly(ctx, nil, &batch) == nil && waiting
}
