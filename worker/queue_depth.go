package worker

import (
	"context"
	"time"

	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/metrics"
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
