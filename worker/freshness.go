package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/control"
)

const (
	// freshnessEvery is how soon the gauges show a load by another process, where reading costs nothing.
	freshnessEvery = time.Minute
	// freshnessReads keeps many datasets from taking every connection at once.
	freshnessReads = 4
)

// measureFreshness sets the freshness gauges from the databases, so that they survive a restart.
func (w *Worker) measureFreshness(ctx context.Context) {
	var readers sync.WaitGroup
	slots := make(chan struct{}, freshnessReads)
	for _, dataset := range w.Catalog.Datasets {
		readers.Go(func() {
			for again := true; again; again = w.awaitFreeRead(ctx, dataset) {
				w.readFreshness(ctx, slots, slog.String("dataset", dataset.Name), func() error {
					tables, err := control.New(w.Runner).Tables(ctx, dataset.Name)
					for _, table := range tables {
						w.Metrics.TableLoaded(table.Dataset, table.Target, table.LastSuccess)
					}
					return err
				})
			}
		})
	}
	for _, t := range w.triggers {
		readers.Go(func() {
			w.readFreshness(ctx, slots, slog.String("trigger", t.Name), func() error {
				at, err := t.LastSuccess(ctx)
				w.Metrics.TriggerSucceeded(t.Name, at)
				return err
			})
		})
	}
	readers.Wait()
}

// awaitFreeRead waits for the next interval at which a query would start no warehouse. It is false once ctx ends.
func (w *Worker) awaitFreeRead(ctx context.Context, dataset *catalog.Dataset) bool {
	for retry.Sleep(ctx, freshnessEvery) {
		if engine, err := w.Runner.Engines.Any(dataset); err == nil && engine.IsAwake(dataset) {
			return true
		}
	}
	return false
}

// readFreshness repeats read through an outage. It gives up on what waiting would not fix, such as a dataset that is not deployed.
func (w *Worker) readFreshness(ctx context.Context, slots chan struct{}, about slog.Attr, read func() error) {
	backoff := retry.NewBackoff(time.Second, 5*time.Minute)
	for again := true; again; again = backoff.Wait(ctx) {
		slots <- struct{}{}
		err := read()
		<-slots
		if err == nil || ctx.Err() != nil {
			return
		}
		w.Log.Info("the last successful load was not read", about, "error", err)
		if _, final := errors.AsType[*txn.Error](err); final || errors.Is(err, dialect.ErrSuperseded) {
			return
		}
	}
}
