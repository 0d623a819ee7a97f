package worker

import (
	"cmp"
	"context"
	"time"

	"github.com/depot/depot/internal/catalog"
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
				w.Log.Warn("a queue's depth could not be read", "queue", name, "error", err)
			}
		}
	}
}

// pruneLedgers only frees space: the ledger ignores an entry that is past its retention.
// It looks often, to catch a warehouse that a transaction has just used.
func (w *Worker) pruneLedgers(ctx context.Context) {
	every := min(w.Catalog.Worker.Retention.Duration, time.Hour)
	first, next := time.Now().Add(min(every, time.Minute)), map[*catalog.Dataset]time.Time{}
	for retry.Sleep(ctx, min(every, time.Second)) {
		for _, dataset := range w.Catalog.Datasets {
			for _, tier := range dataset.Tiers() {
				if time.Now().Before(cmp.Or(next[tier], first)) {
					continue
				}
				tried, err := control.New(w.Runner).Prune(ctx, tier)
				if tried {
					next[tier] = time.Now().Add(every)
				}
				if err != nil && ctx.Err() == nil {
					w.Log.Warn("old transaction ids were not removed", "dataset", tier.Name, "error", err)
				}
			}
		}
	}
}
