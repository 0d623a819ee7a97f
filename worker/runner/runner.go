// Package runner takes one transaction from request to result, for the worker, `depot run` and `depot test` alike.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// Options are a runner's parts. Observer and Log may be nil.
type Options struct {
	Store    *storage.Store
	Connect  func(*catalog.Executor) (dialect.Engine, error)
	Observer Observer
	Log      *slog.Logger
	// RetryForever waits out an outage however long it lasts. Otherwise Run gives up after a few seconds, with an error.
	RetryForever bool
}

// Observer hears what the runner does, from many goroutines.
type Observer interface {
	Phase(txn.Phase, time.Duration)
	Retry(txn.Reason)
	SourceBytes(dataset string, n int64)
	// Finished hears each result with all of its action results. Dataset.Name is set only for a dataset in the config.
	Finished(txn.Result)
}

type unobserved struct{}

func (unobserved) Phase(txn.Phase, time.Duration) {}
func (unobserved) Retry(txn.Reason)               {}
func (unobserved) SourceBytes(string, int64)      {}
func (unobserved) Finished(txn.Result)            {}

// Submission is one delivery of a request.
type Submission struct {
	// Request has its id.
	Request txn.Request
	// Message is the same only for deliveries of the same message.
	Message string
	// Refusal is txn.Parse's error, if it gave one. It becomes the result.
	Refusal error
	Reach   planner.Reach
	// Feed chooses the files of a transaction that an S3 event set off.
	Feed Feed
	// Meter, if set, hears how many bytes of an action's files have been read.
	Meter func(read, total int64)
}

// Feed supplies the files for the actions whose locationUri is its URI.
type Feed interface {
	URI() string
	// Cursor names the position that the feed keeps in the dataset, or is empty if it keeps none.
	Cursor() string
	// Open is called at each attempt. The position moves to next in the transaction that loads the objects.
	Open(ctx context.Context, position string) (objects []storage.Object, next string, err error)
}

// Skip is the error with which a Feed ends its transaction as SKIPPED.
type Skip struct{ Reason string }

func (s *Skip) Error() string { return "skipped: " + s.Reason }

// ErrDraining is what Run gives for a transaction that was waiting when Drain was called.
var ErrDraining = errors.New("the worker is stopping")

// Runner runs transactions, as many at once as the config's concurrency allows.
type Runner struct {
	catalog *catalog.Catalog
	options Options
	turns   *turns
	board   *reporter
	// name tells this process from the other workers.
	name string

	mutex   sync.Mutex
	engines map[*catalog.Executor]dialect.Engine
}

// New makes a runner, which must be closed.
func New(c *catalog.Catalog, options Options) *Runner {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if options.Observer == nil {
		options.Observer = unobserved{}
	}
	host, _ := os.Hostname()
	return &Runner{
		catalog: c, options: options, turns: newTurns(c.Worker.Concurrency), board: startReporter(),
		name: fmt.Sprintf("%s:%d", host, os.Getpid()), engines: map[*catalog.Executor]dialect.Engine{},
	}
}

// Run takes a submission to its outcome: it waits for a turn, retries what may pass, and finishes the work that follows
// the commit. A transaction that fails is a result, not an error.
//
// An error means that there is no result yet, and that the submission should be made again: ctx ended, the runner is
// draining, the package is superseded (dialect.ErrSuperseded), or an outage outlasted a runner that is not patient.
func (r *Runner) Run(ctx context.Context, submission Submission) (txn.Result, error) {
	t := r.begin(submission)
	result, err := t.run(ctx)
	t.enter("")
	if err != nil {
		return txn.Result{}, err
	}
	r.options.Observer.Finished(result)
	t.logOutcome(result)
	if !submission.Request.IncludeActionResults {
		result.ActionResults = nil
	}
	return result, nil
}

// Validate checks all that can be checked of a request without I/O. The error is a *txn.Error.
func (r *Runner) Validate(request txn.Request, reach planner.Reach) error {
	_, err := r.resolve(request, reach)
	return err
}

func (r *Runner) resolve(request txn.Request, reach planner.Reach) (*planner.Intent, error) {
	intent, err := planner.Resolve(r.catalog, request, reach)
	if err != nil {
		return nil, err
	}
	for i, action := range request.Actions {
		switch {
		case action.Operation == txn.Export && action.Format == txn.DMS:
			err = txn.Errorf(txn.InvalidRequest, "EXPORT writes JSON, CSV or PARQUET")
		case action.Format != "" || action.Data != nil:
			err = format.CheckOptions(cmp.Or(action.Format, txn.JSON), action.FormatOptions, action.ColumnOrder)
		}
		if err != nil {
			return nil, txn.InAction(i, err)
		}
	}
	return intent, nil
}

// Explain is the SQL that Run would execute. It changes nothing.
func (r *Runner) Explain(ctx context.Context, submission Submission) (string, error) {
	t := r.begin(submission)
	if t.refusal != nil {
		return "", t.refusal
	}
	job, err := t.prepare(ctx)
	if err != nil {
		return "", err
	}
	return t.engine.Explain(ctx, job)
}

// Room waits until a transaction could start at once.
func (r *Runner) Room(ctx context.Context) error { return r.turns.room(ctx) }

// Drain sends away the transactions that are waiting or backing off, now and later. Those that are running go on.
func (r *Runner) Drain() { r.turns.drain() }

// Engine is the executor's engine. It connects when it is first used.
func (r *Runner) Engine(executor *catalog.Executor) (dialect.Engine, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.engines[executor] == nil {
		engine, err := r.options.Connect(executor)
		if err != nil {
			return nil, err
		}
		r.engines[executor] = engine
	}
	return r.engines[executor], nil
}

func (r *Runner) engineFor(dataset *catalog.Dataset, purpose catalog.Purpose) (*catalog.Executor, dialect.Engine, error) {
	executor, err := dataset.Executor(purpose)
	if err != nil {
		return nil, nil, err
	}
	engine, err := r.Engine(executor)
	return executor, engine, err
}

// ledgerOf reaches a dataset's ledger through whichever executor it has.
func (r *Runner) ledgerOf(dataset *catalog.Dataset) (dialect.Engine, error) {
	executor, err := dataset.AnyExecutor()
	if err != nil {
		return nil, err
	}
	return r.Engine(executor)
}

func (r *Runner) horizon() time.Time { return time.Now().Add(-r.catalog.Worker.Retention.Duration) }

// Close ends the runner's connections. No Run may be under way.
func (r *Runner) Close() {
	r.board.close()
	for _, engine := range r.engines {
		engine.Close()
	}
}
