package control

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/worker/runner"
)

// statusTimeout bounds the wait for a database that may be down.
const statusTimeout = 3 * time.Second

// Sender puts requests on the queue.
type Sender struct {
	Catalog *catalog.Catalog
	Runner  *runner.Runner
	Queue   *queue.Queue
	Log     *slog.Logger
}

// Receipt says that a request is on the queue.
type Receipt struct {
	ID     string     `json:"id"`
	Status txn.Status `json:"status"`
}

// Prepare reads a request, checks all that a worker would before any I/O, and gives it an id if it has none.
// The error is a *txn.Error.
func (s *Sender) Prepare(body []byte) (txn.Request, error) {
	request, err := txn.Parse(body)
	if err == nil {
		err = s.Runner.Validate(request, planner.S3Only)
	}
	request.ID = cmp.Or(request.ID, uuid.NewString())
	return request, err
}

// CheckID fails with ID_CONFLICT if other actions have succeeded, or are still to run, under a prepared request's id.
// If the ledger cannot be read the request passes, and the worker that runs it finds any conflict.
func (s *Sender) CheckID(ctx context.Context, request txn.Request) error {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	err := New(s.Runner).CheckID(ctx, request)
	if txn.HasCode(err, txn.IDConflict) {
		return err
	}
	if err != nil {
		s.Log.Warn("the id was not checked against the ledger", "transaction", request.ID, "error", err)
	}
	return nil
}

// Send shows a prepared request as PENDING and queues it. On a FIFO queue its group defaults to its dataset's id.
func (s *Sender) Send(ctx context.Context, request txn.Request, group string) (Receipt, error) {
	dataset, err := s.Catalog.Dataset(request.Dataset.ID)
	if err != nil {
		return Receipt{}, err
	}
	body, err := request.Encode()
	if err != nil {
		return Receipt{}, err
	}
	if len(body) > queue.MaxBytes {
		return Receipt{}, tooLarge(len(body))
	}
	s.setStatus(ctx, New(s.Runner).Announce, request)
	// SQS must not drop a second sending of an id: after a failure, that is how it is tried again.
	err = s.Queue.Send(ctx, queue.Outgoing{Body: body, Group: cmp.Or(group, dataset.ID), Deduplication: uuid.NewString()})
	if err == nil {
		return Receipt{request.ID, txn.Pending}, nil
	}
	s.setStatus(context.WithoutCancel(ctx), New(s.Runner).Withdraw, request)
	if errors.Is(err, queue.ErrUnfit) {
		err = tooLarge(len(body))
	}
	return Receipt{}, err
}

// setStatus never fails a sending, since the queue is there to take requests while a database is down.
func (s *Sender) setStatus(ctx context.Context, change func(context.Context, txn.Request) error, request txn.Request) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	if err := change(ctx, request); err != nil {
		s.Log.Warn("polls will not show the transaction's state until a worker has it", "transaction", request.ID, "error", err)
	}
}

func tooLarge(bytes int) error {
	return txn.Errorf(txn.LimitExceeded, "The request has %d bytes, more than the queue takes: put the rows in a file on S3", bytes)
}
