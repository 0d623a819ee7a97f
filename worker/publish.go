package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"regexp"
	"time"

	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/internal/stepfn"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/metrics"
)

const (
	firstHeartbeat   = time.Second
	longestHeartbeat = 10 * time.Second
)

var plainName = regexp.MustCompile(`^[ -~]{1,128}$`)

// publish tells the results queue, and the task that waits, if there is one. It fails only when ctx ends.
func (w *Worker) publish(ctx context.Context, message queue.Message, request txn.Request, result txn.Result) error {
	defer func(start time.Time) { w.Metrics.Phase(txn.PhasePublish, time.Since(start)) }(time.Now())
	about := transaction(result.ID)
	if results := w.queues.Results; results != nil {
		limit := results.MaxBytes
		err := w.retryCall(ctx, about, metrics.Publish, func() error {
			err := results.Send(ctx, resultMessage(message, result, limit))
			if errors.Is(err, queue.ErrUnfit) {
				limit /= 4 // The queue takes less than it did, or than Depot could find out.
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if request.TaskToken == "" {
		return nil
	}
	err := w.retryCall(ctx, about, metrics.AnswerTask, func() error { return w.tasks.Answer(ctx, request.TaskToken, result) }, stepfn.ErrClosed)
	if errors.Is(err, stepfn.ErrClosed) {
		w.Log.Warn("the task did not get its result", about, "error", err)
		return nil
	}
	return err
}

func resultMessage(request queue.Message, result txn.Result, maxBytes int) queue.Outgoing {
	dataset := result.Dataset.Name
	if dataset == "" && plainName.MatchString(result.Dataset.ID) {
		dataset = result.Dataset.ID
	}
	dataset = cmp.Or(dataset, "unknown") // SQS takes no empty attribute
	message := queue.Outgoing{Group: cmp.Or(request.Group, dataset), Deduplication: request.ID + result.ID}
	message.Set("status", string(result.Status))
	message.Set("dataset", dataset)
	message.Body = result.Encode(maxBytes - message.Size())
	return message
}

// sendHeartbeats keeps the request's task alive until the returned function is called, or the task is closed.
func (w *Worker) sendHeartbeats(ctx context.Context, request txn.Request) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		interval := min(w.lease/3, longestHeartbeat)
		for wait := min(firstHeartbeat, interval); retry.Sleep(ctx, wait); wait = interval {
			err := w.tasks.Heartbeat(ctx, request.TaskToken)
			if errors.Is(err, stepfn.ErrClosed) {
				return
			}
			if err != nil && ctx.Err() == nil {
				w.Metrics.CallFailed(metrics.AnswerTask)
				w.Log.Warn("a task heartbeat failed", transaction(request.ID), "error", err)
			}
		}
	}()
	return func() { cancel(); <-stopped }
}

// transaction names a transaction in the log. The id of a refused request may be of any length.
func transaction(id string) slog.Attr {
	return slog.String("transaction", id[:min(len(id), 4*txn.MaxIDLength)])
}
