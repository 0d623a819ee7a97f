// Package worker is Depot's daemon. It receives messages, keeps their leases, hands their transactions
// to the runner, publishes the results, and only then deletes the messages.
//
// Nothing here has to happen only once. The ledger sees to that, so whatever the worker is unsure of
// it leaves to another delivery.
package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/pool"
	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/stepfn"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/metrics"
	"github.com/depot/depot/worker/runner"
	"github.com/depot/depot/worker/trigger"
)

const (
	// fallbackLease is for a queue whose visibility timeout is 0, on which every worker would get every message.
	fallbackLease = 30 * time.Second
	// lastCalls is the time after shutdownGrace in which to publish what has committed and release the rest.
	lastCalls = 4 * time.Second
)

// Options are the parts of a worker. The runner must have RetryForever.
type Options struct {
	Catalog *catalog.Catalog
	AWS     aws.Config
	Store   *storage.Store
	Runner  *runner.Runner
	Metrics *metrics.Metrics
	Log     *slog.Logger
	// Deploy brings the datasets' tables up to date before the first message.
	Deploy bool
}

// Worker serves one queue.
type Worker struct {
	Options
	tasks    *stepfn.Client
	triggers trigger.Set
	// queues and lease are set before the first receive.
	queues queue.Set
	lease  time.Duration

	inFlight inFlightSet
	// polls is read-locked during each receive, so that taking it waits for those under way.
	polls sync.RWMutex

	superseded          supersededSet
	stopping, receiving atomic.Bool
}

// New makes no call.
func New(options Options) *Worker {
	w := &Worker{Options: options, tasks: stepfn.New(options.AWS), inFlight: newInFlightSet(), superseded: newSupersededSet()}
	w.triggers = trigger.NewSet(options.Runner, w.reportFound)
	return w
}

// Ready says why the worker is taking no messages, if it is not. A database that is down does not count,
// since the worker goes on serving the others.
func (w *Worker) Ready() error {
	switch {
	case w.stopping.Load():
		return errors.New("stopping")
	case w.stoppedPolling():
		return errors.New("a newer package has been deployed")
	case !w.receiving.Load():
		return errors.New("not receiving from the queue")
	}
	return nil
}

// Run serves the queue until ctx ends, and then stops within shutdownGrace and a few seconds.
// It waits out outages. It fails only at the start, for something that waiting would not fix.
func (w *Worker) Run(ctx context.Context) error {
	if err := w.start(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	defer holdBallast()()
	// Transactions outlive ctx by the grace, and calls to AWS outlive transactions.
	calls, endCalls := context.WithCancel(context.WithoutCancel(ctx))
	defer endCalls()
	work, endWork := context.WithCancel(calls)
	defer endWork()

	var maintenance, pollers sync.WaitGroup
	maintenance.Go(func() { w.keepLeases(calls) })
	maintenance.Go(func() { w.measureQueues(ctx) })
	maintenance.Go(func() { w.measureFreshness(ctx) })
	maintenance.Go(func() { w.pruneLedgers(ctx) })
	maintenance.Go(func() { w.pruneHistories(ctx) })
	maintenance.Go(func() { w.awaitRollback(ctx) })
	reconcilers := w.startReconciling(ctx, work)
	w.receiving.Store(true)
	p := poller{Worker: w, pollers: &pollers, work: work, calls: calls, handlers: pool.New()}
	pollers.Go(func() { p.run(ctx) })
	w.Log.Info("worker started", "queue", w.queues.Requests.Name(), "concurrency", w.Catalog.Worker.Concurrency, "lease", w.lease.String())

	<-ctx.Done()
	grace := w.Catalog.Worker.ShutdownGrace.Duration
	w.Log.Info("worker stopping", "grace", grace.String())
	w.stopping.Store(true)
	w.Runner.Drain()
	defer time.AfterFunc(grace, endWork).Stop()
	defer time.AfterFunc(grace+lastCalls, endCalls).Stop()
	pollers.Wait()
	p.handlers.Wait()
	reconcilers.Wait()
	endCalls()
	maintenance.Wait()
	w.Log.Info("worker stopped")
	return nil
}

func (w *Worker) start(ctx context.Context) error {
	err := w.retryCall(ctx, slog.String("queue", w.Catalog.Queue.URL), metrics.Describe, func() (err error) {
		w.queues, err = queue.Open(ctx, w.AWS, w.Catalog.Queue)
		return err
	}, queue.ErrNoQueue, queue.ErrDenied)
	if err == nil && w.Deploy {
		err = w.deploy(ctx)
	}
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	for _, warning := range w.queues.Warnings() {
		w.Log.Warn(warning.Text, "queue", warning.Queue)
	}
	for _, t := range w.triggers {
		if t.Validate() != nil {
			w.Log.Warn("a trigger's transactions will fail: depot check says why", "trigger", t.Name)
		}
	}
	w.lease = cmp.Or(w.queues.Requests.Visibility, fallbackLease)
	w.inFlight.sizeFor(w.Catalog.Worker.Concurrency, w.lease)
	return nil
}
