// Package deadletter lists dead letters as the transactions that they ask for, and moves or drops chosen ones.
package deadletter

import (
	"cmp"
	"errors"
	"time"

	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/envelope"
	"github.com/depot/depot/worker/runner"
	"github.com/depot/depot/worker/trigger"
)

// Queue is the dead-letter queue, as far as it concerns one dataset or all.
type Queue struct {
	queues   queue.Set
	runner   *runner.Runner
	triggers trigger.Set
	dataset  string
}

// New takes a dataset's name, which is empty for all. The set must have a dead-letter queue.
func New(queues queue.Set, r *runner.Runner, dataset string) Queue {
	return Queue{queues, r, trigger.NewSet(r, nil), dataset}
}

// Letter is one transaction of a dead letter. An S3 event with several files has several.
type Letter struct {
	ID      string   `json:"id"`
	Dataset string   `json:"dataset,omitzero"`
	Trigger string   `json:"trigger,omitzero"`
	Files   []string `json:"files,omitempty"`
	// Status is the id's as now stored, so it may be that of a later attempt.
	Status txn.Status `json:"status,omitzero"`
	Error  *txn.Error `json:"error,omitzero"`
	// MessageID is that of the first message, which copies keep.
	MessageID string    `json:"messageId"`
	SentAt    time.Time `json:"sentAt"`
}

// read gives at least one letter, from the message alone.
func (q Queue) read(message queue.Message) (letters []Letter) {
	base := Letter{ID: message.Origin(), MessageID: message.Origin(), SentAt: message.Sent.UTC()}
	if code := message.Failure(); code != "" {
		base.Error = txn.Errorf(txn.Code(code), "The error's message is not in the ledger")
	}
	content := envelope.Open(message)
	for _, event := range content.Events {
		if event.Kind != trigger.Created {
			continue
		}
		letter := base
		letter.Files = []string{event.URI()}
		if match := q.triggers.Match(event.Bucket, event.Key); match != nil {
			letter.ID, letter.Dataset, letter.Trigger = match.Submission(event).Request.ID, q.datasetName(match.Dataset), match.Name
		}
		letters = append(letters, letter)
	}
	if len(letters) > 0 {
		return letters
	}
	base.ID, base.Dataset = cmp.Or(content.Request.ID, base.ID), q.datasetName(content.Request.Dataset.ID)
	_, base.Files = content.Request.Subjects()
	if refusal, ok := errors.AsType[*txn.Error](content.Refusal); ok {
		base.Error = refusal.Printable()
	} else if _, err := q.runner.Catalog.Dataset(base.Dataset); err != nil && len(content.Events) == 0 {
		base.Error, _ = errors.AsType[*txn.Error](err)
	}
	return []Letter{base}
}

// datasetName leaves as it is a reference that the config does not know.
func (q Queue) datasetName(ref string) string {
	if dataset, err := q.runner.Catalog.Dataset(ref); err == nil {
		return dataset.Name
	}
	return ref
}

func (q Queue) covers(letter Letter) bool { return q.dataset == "" || letter.Dataset == q.dataset }
