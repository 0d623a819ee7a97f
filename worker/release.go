package worker

import (
	"context"
	"time"

	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/metrics"
)

// leaveFor is how long a message that this worker cannot serve stays out of its way.
const leaveFor = 5 * time.Second

// release lets another worker have the message now, and not when its lease ends.
func (w *Worker) release(ctx context.Context, d *delivery) {
	// A poll that is still open would take the message straight back.
	w.polls.Lock()
	receipt := w.inFlight.drop(d)
	w.polls.Unlock()

	// On its last receive, SQS would move it to the dead letters.
	requests := w.queues.Requests
	if requests.MaxReceives > 0 && d.Receives >= requests.MaxReceives && w.requeue(ctx, d, receipt, 0) {
		return
	}
	if err := requests.Hide(ctx, receipt, 0); err != nil {
		w.Metrics.CallFailed(metrics.Release)
		w.Log.Warn("a message was not released, and will come again when its lease ends", d.attr(), "error", err)
	}
}

// requeue replaces a message with a copy, which has all of its receives. On a FIFO queue a copy would lose its place.
func (w *Worker) requeue(ctx context.Context, d *delivery, receipt string, delay time.Duration) (sent bool) {
	requests := w.queues.Requests
	duplicate := d.Copy(requests.MaxBytes, "")
	duplicate.Delay = delay
	if requests.FIFO() || requests.Send(ctx, duplicate) != nil {
		return false
	}
	if err := requests.Delete(ctx, receipt); err != nil {
		w.Metrics.CallFailed(metrics.Release)
		w.Log.Warn("a message that was sent again was not deleted, and will be replayed", d.attr(), "error", err)
	}
	return true
}

// leaveToOthers passes on a message that only another worker can serve, while this one goes on polling.
// It may come back any number of times, and that must not make it a dead letter.
func (w *Worker) leaveToOthers(ctx context.Context, d *delivery, canServe func() bool) {
	if w.requeue(ctx, d, w.inFlight.receiptToDelete(d), leaveFor) {
		return
	}
	// Each release uses a receive. So each is put off for longer, and half of the receives are kept for the other worker.
	maxReceives := w.queues.Requests.MaxReceives
	mayRelease := maxReceives == 0 || 2*d.Receives <= maxReceives
	releaseAt := time.Now().Add(leaveFor << min(max(d.Receives, 1)-1, 6))
	for !canServe() && !w.stopping.Load() && !w.servesNothing() && (!mayRelease || time.Now().Before(releaseAt)) {
		if !retry.Sleep(ctx, 100*time.Millisecond) {
			break
		}
	}
	// Pausing the polls gives the other workers the first chance.
	w.pausedUntil.Store(new(time.Now().Add(2 * pollWait)))
	w.release(ctx, d)
}
