package worker

import (
	"context"
	"time"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/metrics"
)

const (
	// leaveFor is how long a message that this worker cannot serve stays out of its way.
	leaveFor = 5 * time.Second
	// keptReceives is the fewest receives to leave a message. Each of the other outdated workers may use one before it stops polling.
	keptReceives = 10
)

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
	w.showAfter(ctx, d, receipt, 0)
}

func (w *Worker) showAfter(ctx context.Context, d *delivery, receipt string, delay time.Duration) {
	if err := w.queues.Requests.Hide(ctx, receipt, delay); err != nil {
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

// leaveToOthers passes on a message for a superseded dataset. While this worker polls, the message may come back
// any number of times, and that must not make it a dead letter.
func (w *Worker) leaveToOthers(ctx context.Context, d *delivery, dataset *catalog.Dataset) {
	switch {
	case w.requeue(ctx, d, w.inFlight.receiptToDelete(d), leaveFor):
	case w.hasSpareReceives(d.Receives):
		// Each return uses a receive, so each is put off for longer.
		w.showAfter(ctx, d, w.inFlight.drop(d), leaveFor<<min(max(d.Receives, 1)-1, 3))
	default:
		w.stopPollingFor(dataset)
		w.release(ctx, d)
	}
}

// hasSpareReceives reports whether a message that was received so many times can afford to come to this worker again.
func (w *Worker) hasSpareReceives(receives int) bool {
	limit := w.queues.Requests.MaxReceives
	return limit == 0 || limit-receives > max(keptReceives, limit/2)
}
