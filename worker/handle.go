package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/metrics"
	"github.com/depot/depot/worker/runner"
)

var errOutOfTurn = errors.New("an earlier message of the group was given back")

// handle takes a message from its receipt to its deletion, or gives it back.
// Transactions run until work ends, and calls to AWS until calls ends.
func (w *Worker) handle(work, calls context.Context, d *delivery) {
	defer w.Metrics.Settled()
	defer w.held.finish(d)
	err := w.process(work, calls, d)
	switch {
	case err == nil:
		w.acknowledge(calls, d)
	case errors.Is(err, queue.ErrUnfit):
		// Deleting it would lose it. It comes again, as a replay, until the redrive policy moves it.
		w.Log.Error("the dead-letter queue refuses a message, which stays on the request queue", d.attr(), "error", err)
	default:
		if errors.Is(err, dialect.ErrSuperseded) {
			w.pause()
		}
		w.giveBack(calls, d)
	}
}

// process does all that must be done before the message may be deleted.
func (w *Worker) process(work, calls context.Context, d *delivery) error {
	jobs := w.open(d.Message)
	if len(jobs) > 0 && jobs[0].Request.TaskToken != "" {
		defer w.sendHeartbeats(calls, jobs[0].Request)()
	}
	if before := d.after; before != nil {
		d.after = nil // or a busy group would keep every message that it ever had in memory
		if <-before.done; !before.ended {
			return errOutOfTurn
		}
	}
	var failure txn.Code
	for _, job := range jobs {
		if w.stopping.Load() {
			return runner.ErrDraining
		}
		result, err := w.Runner.Run(work, job.Submission)
		if err != nil {
			return err
		}
		if job.trigger != "" && result.Status == txn.Succeeded && !result.Replayed {
			w.Metrics.TriggerSucceeded(job.trigger)
		}
		if err := w.publish(calls, d, job.Request, result); err != nil {
			return err
		}
		// A state machine has its own way with failures, and its token must not lie in a queue.
		if result.Status == txn.Failed && job.Request.TaskToken == "" {
			failure = cmp.Or(failure, result.Error.Code)
		}
	}
	if letters := w.queues.DeadLetters; failure != "" && letters != nil {
		letter := d.Copy(letters.MaxBytes, string(failure))
		return w.persist(calls, d.attr(), metrics.DeadLetter, func() error { return letters.Send(calls, letter) }, queue.ErrUnfit)
	}
	return nil
}

func (w *Worker) acknowledge(ctx context.Context, d *delivery) {
	d.ended = true
	// A message that is not deleted comes again, and is replayed.
	_ = w.persist(ctx, d.attr(), metrics.Delete, func() error {
		return w.queues.Requests.Delete(ctx, w.held.receiptToDelete(d))
	}, queue.ErrNotHeld)
}

// giveBack lets another worker have the message now, and not when its lease ends.
func (w *Worker) giveBack(ctx context.Context, d *delivery) {
	// By now the worker starts no polls. One that is still open would take the message straight back.
	w.polls.Lock()
	receipt := w.held.drop(d)
	w.polls.Unlock()

	requests := w.queues.Requests
	// On its last receive, SQS would move it to the dead letters. A copy has all its receives, but on
	// a FIFO queue it would lose its place.
	spent := requests.MaxReceives > 0 && d.Receives >= requests.MaxReceives && !requests.FIFO()
	var err error
	if spent && requests.Send(ctx, d.Copy(requests.MaxBytes, "")) == nil {
		err = requests.Delete(ctx, receipt)
	} else {
		err = requests.Hide(ctx, receipt, 0)
	}
	if err != nil {
		w.Metrics.CallFailed(metrics.Release)
		w.Log.Warn("a message was not given back, and will come again when its lease ends", d.attr(), "error", err)
	}
}

func (d *delivery) attr() slog.Attr { return slog.String("message", d.ID) }
