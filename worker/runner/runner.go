// Package runner takes one transaction from request to result, for the worker, `depot run` and `depot test` alike.
// pipeline.go has the steps.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/engines"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/scheduler"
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

// Runner runs transactions, as many at once as the config's concurrency allows.
type Runner struct {
	Options
	Catalog *catalog.Catalog
	Engines *engines.Pool

	scheduler  *scheduler.Scheduler
	reporter   *reporter
	describer  describer
	prepared   preparedRequests
	backlog    backlog
	unrecorded unrecorded
	// name tells this process from the other workers.
	name string
}

// New makes a runner, which must be closed.
func New(c *catalog.Catalog, options Options) *Runner {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if options.Observer == nil {
		options.Observer = unobserved{}
	}
	host, _ := os.Hostname()
	return &Runner{
		Options: options, Catalog: c, Engines: engines.NewPool(options.Connect),
		scheduler: scheduler.New(c.Worker.Concurrency), reporter: startReporter(options.Log), name: fmt.Sprintf("%s:%d", host, os.Getpid()),
	}
}

// AwaitFreeSlot returns when a transaction could start at once.
func (r *Runner) AwaitFreeSlot(ctx context.Context) error { return r.scheduler.AwaitFreeSlot(ctx) }

// Drain ends the transactions that are waiting or backing off, now and later, with scheduler.ErrDraining. Those that are running go on.
func (r *Runner) Drain() { r.scheduler.Drain() }

// RetentionCutoff is the time before which ledger entries no longer count.
func (r *Runner) RetentionCutoff() time.Time {
	return time.Now().Add(-r.Catalog.Worker.Retention.Duration)
}

// Close ends the runner's connections. No Run may be under way.
func (r *Runner) Close() {
	r.reporter.close()
	r.Engines.Close()
}
