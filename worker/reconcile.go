package worker

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/trigger"
)

// firstListings is how long a starting worker lets its triggers catch up before it takes messages.
// New events would otherwise make the missed files late, and race the listing for their own.
const firstListings = 2 * time.Second

func (w *Worker) startReconciling(ctx, work context.Context) *sync.WaitGroup {
	var reconcilers sync.WaitGroup
	waiting, stop := context.WithTimeout(ctx, firstListings)
	defer stop()
	tried := make(chan struct{}, len(w.triggers))
	for _, t := range w.triggers {
		reconcilers.Go(func() { w.reconcile(ctx, work, t, sync.OnceFunc(func() { tried <- struct{}{} })) })
	}
	for range w.triggers {
		select {
		case <-tried:
		case <-waiting.Done():
		}
	}
	return &reconcilers
}

// reconcile lists a trigger's prefix now and at each of its intervals, until ctx ends. Transactions run until work ends.
func (w *Worker) reconcile(ctx, work context.Context, t *trigger.Trigger, tried func()) {
	every := t.Reconcile.Duration
	afterFailure := retry.NewBackoff(min(time.Second, cmp.Or(every, time.Second)), cmp.Or(every, time.Hour))
	for ctx.Err() == nil {
		err := t.Start(ctx)
		if err == nil && every > 0 {
			err = t.ReconcileNow(ctx, work)
		}
		tried()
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
		w.Metrics.TriggerSucceeded(trigger, result.FinishedAt)
	}
	return w.publish(ctx, queue.Message{ID: uuid.NewString()}, txn.Request{}, result)
}
