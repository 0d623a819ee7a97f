package worker

import (
	"fmt"
	"runtime/debug"

	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/metrics"
	"github.com/depot/depot/worker/envelope"
	"github.com/depot/depot/worker/runner"
	"github.com/depot/depot/worker/trigger"
)

// job is one of the transactions that a message asks for.
type job struct {
	runner.Submission
	// trigger is empty unless an S3 event started it.
	trigger string
}

// open reads a message: a request or S3 events, bare or inside SNS. Anything else is a request that is refused.
func (w *Worker) open(message queue.Message) (jobs []job) {
	// A message that set off a bug would otherwise end each worker that received it.
	defer func() {
		if cause := recover(); cause != nil {
			w.Log.Error("panic", "message", message.ID, "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			bug := txn.Errorf(txn.Internal, "Depot has a bug, and the worker's log has the stack; please report it")
			jobs = []job{{Submission: runner.Submission{Request: txn.Request{ID: message.ID}, Message: message.ID, Refusal: bug}}}
		}
	}()
	content := envelope.Open(message)
	if len(content.Events) > 0 {
		return w.jobsFor(content.Events, message.ID)
	}
	return []job{{Submission: runner.Submission{Request: content.Request, Message: message.ID, Refusal: content.Refusal}}}
}

func (w *Worker) jobsFor(events []trigger.Event, messageID string) []job {
	var jobs []job
	for _, event := range events {
		switch match := w.triggers.Match(event.Bucket, event.Key); {
		case event.Kind == trigger.Test:
			w.Metrics.EventIgnored(metrics.TestEvent)
		case event.Kind != trigger.Created:
			w.Metrics.EventIgnored(metrics.NotCreated)
		case match == nil && w.triggers.IsHidden(event.Bucket, event.Key):
			w.Metrics.EventIgnored(metrics.Hidden)
		case match == nil:
			w.Metrics.EventIgnored(metrics.NoTrigger)
			w.Log.Warn("no trigger matches the object", "bucket", event.Bucket, "key", event.Key)
		default:
			submission := match.Submission(event)
			submission.Message = messageID
			jobs = append(jobs, job{submission, match.Name})
		}
	}
	return jobs
}
