package worker

import (
	"context"
	"time"

	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/metrics"
	"github.com/depot/depot/worker/control"
)

const measureEvery = 10 * time.Second

func (w *Worker) measureQueues(ctx context.Context) {
	named := map[string]*queue.Described{"requests": w.queues.Requests, "results": w.queues.Results, "dead_letters": w.queues.DeadLetters}
	for again := true; again; again = retry.Sleep(ctx, measureEvery) {
		for name, q := range named {
			if q == nil {
				continue
			}
			if facts, err := q.Describe(ctx); err == nil {
				w.Metrics.QueueDepth(name, facts.Visible, facts.InFlight, facts.Delayed)
			} else if ctx.Err() == nil {
				w.Metrics.CallFailed(metrics.Describe)
			}
		}
	}
}

// pruneLedgers only frees space: the ledger ignores an entry that is past its retention.
func (w *Worker) pruneLedgers(ctx context.Context) {
	every := min(w.Catalog.Worker.Retention.Duration, time.Hour)
	for wait := min(every, time.Minute); retry.Sleep(ctx, wait); wait = every {
		if err := control.New(w.Runner).Prune(ctx); err != nil && ctx.Err() == nil {
			w.Log.Warn("old transaction ids were not removed", "error", err)
		}
	}
}
