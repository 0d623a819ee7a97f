package worker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/trigger"
)

// reconcile lists a trigger's prefix now and at each of its intervals, until ctx ends. Transactions run until work ends.
func (w *Worker) reconcile(ctx, work context.Context, t *trigger.Trigger) {
	every := t.Reconcile.Duration
	afterFailure := retry.NewBackoff(min(time.Second, cmp.Or(every, time.Second)), cmp.Or(every, time.Hour))
	for ctx.Err() == nil {
		err := t.Start(ctx)
		if err == nil && every > 0 {
			err = t.ReconcileNow(ctx, work)
		}
		switch {
		case ctx.Err() != nil, err == nil && every == 0:
			return
		case err == nil, errors.Is(err, dialect.ErrSuperseded):
			afterFailure.Reset()
			retry.Sleep(ctx, cmp.Or(every, time.Hour))
		default:
			w.Metrics.ReconcileFailed(t.Name)
			w.Log.Warn("the trigger's prefix was not reconciled", "trigger", t.Name, "error", err)
			afterFailure.Wait(ctx)
		}
	}
}

// reportFound publishes the result of an upload that no message told of.
func (w *Worker) reportFound(ctx context.Context, trigger string, result txn.Result) error {
	w.Metrics.FileReconciled(trigger)
	if result.Status == txn.Succeeded {
		w.Metrics.TriggerSucceeded(trigger)
	}
	return w.publish(ctx, queue.Message{ID: uuid.NewString()}, txn.Request{}, result)
}
