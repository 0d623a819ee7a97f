package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/metrics"
	"github.com/depot/depot/worker/runner"
	"github.com/depot/depot/worker/scheduler"
)

var errPredecessorReleased = errors.New("an earlier message of the group was released")

// handle takes a message from its receipt to its deletion, or releases it.
// Transactions run until work ends, and calls to AWS until calls ends.
func (w *Worker) handle(work, calls context.Context, d *delivery) {
	defer w.Metrics.Released()
	defer w.inFlight.finish(d)
	err := w.process(work, calls, d)
	superseded, isSuperseded := errors.AsType[supersededError](err)
	switch {
	case err == nil:
		w.acknowledge(calls, d)
	case errors.Is(err, queue.ErrUnfit):
		// Deleting it would lose it. It comes again, as a replay, until the redrive policy moves it.
		w.Log.Error("the dead-letter queue refuses a message, which stays on the request queue", d.attr(), "error", err)
	case isSuperseded && !w.stoppedPolling():
		w.leaveToOthers(calls, d, superseded.dataset)
	default:
		w.release(calls, d)
	}
}

// supersededError is a transaction on a dataset that this worker no longer serves.
type supersededError struct{ dataset *catalog.Dataset }

func (supersededError) Error() string { return dialect.ErrSuperseded.Error() }

// runTransaction asks the database only if the dataset is not already known to be superseded.
func (w *Worker) runTransaction(ctx context.Context, submission runner.Submission) (txn.Result, error) {
	dataset, _ := w.Catalog.Dataset(submission.Request.Dataset.ID)
	if w.superseded.has(dataset) {
		return txn.Result{}, supersededError{dataset}
	}
	result, err := w.Runner.Run(ctx, submission)
	if errors.Is(err, dialect.ErrSuperseded) {
		w.setSuperseded(dataset, true)
		err = supersededError{dataset}
	}
	return result, err
}

// process does all that must be done before the message may be deleted.
func (w *Worker) process(work, calls context.Context, d *delivery) error {
	jobs := w.open(d.Message)
	if len(jobs) > 0 && jobs[0].Request.TaskToken != "" {
		defer w.sendHeartbeats(calls, jobs[0].Request)()
	}
	if before := d.after; before != nil {
		d.after = nil // or a busy group would keep every message that it ever had in memory
		<-before.done
		if !before.ended {
			return errPredecessorReleased
		}
	}
	var failure txn.Code
	for i := range jobs {
		job := &jobs[i]
		if w.stopping.Load() {
			return scheduler.ErrDraining
		}
		result, err := w.runTransaction(work, job.Submission)
		if err != nil {
			return err
		}
		if job.trigger != "" && result.Status == txn.Succeeded && !result.Replayed {
			w.Metrics.TriggerSucceeded(job.trigger, result.FinishedAt)
		}
		if err := w.publish(calls, d.Message, job.Request, result); err != nil {
			return err
		}
		// A state machine handles failures itself, and its token must not lie in a queue.
		// A dry run that finds a failure has done its job.
		if result.Status == txn.Failed && job.Request.TaskToken == "" && !job.Request.DryRun {
			failure = cmp.Or(failure, result.Error.Code)
		}
	}
	if letters := w.queues.DeadLetters; failure != "" && letters != nil {
		letter := d.Copy(letters.MaxBytes, string(failure))
		return w.retryCall(calls, d.attr(), metrics.DeadLetter, func() error { return letters.Send(calls, letter) }, queue.ErrUnfit)
	}
	return nil
}

func (w *Worker) acknowledge(ctx context.Context, d *delivery) {
	d.ended = true
	// A message that is not deleted comes again, and is replayed.
	_ = w.retryCall(ctx, d.attr(), metrics.Delete, func() error {
		return w.queues.Requests.Delete(ctx, w.inFlight.receiptToDelete(d))
	}, queue.ErrNotHeld)
}

func (d *delivery) attr() slog.Attr { return slog.String("message", d.ID) }
