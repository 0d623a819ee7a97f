package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/worker/control"
)

const (
	checkTimeout = 30 * time.Second
	recheckEvery = 5 * time.Second
)

// supersededSet is the datasets for which a newer package than this worker's has been deployed.
type supersededSet struct {
	mutex    sync.Mutex
	datasets map[*catalog.Dataset]bool
	// blocking is those of them whose messages would run out of receives if the worker went on polling.
	blocking map[*catalog.Dataset]bool
}

func newSupersededSet() supersededSet {
	return supersededSet{datasets: map[*catalog.Dataset]bool{}, blocking: map[*catalog.Dataset]bool{}}
}

// set reports whether that is a change.
func (s *supersededSet) set(dataset *catalog.Dataset, superseded bool) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	was := s.datasets[dataset]
	if superseded {
		s.datasets[dataset] = true
	} else {
		delete(s.datasets, dataset)
		delete(s.blocking, dataset)
	}
	return was != superseded
}

func (s *supersededSet) has(dataset *catalog.Dataset) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.datasets[dataset]
}

// block reports whether that is a change. It makes none for a dataset that is not superseded.
func (s *supersededSet) block(dataset *catalog.Dataset) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.datasets[dataset] || s.blocking[dataset] {
		return false
	}
	s.blocking[dataset] = true
	return true
}

// stoppedPolling is true while every dataset is superseded, or one is whose messages cannot be passed on safely.
func (w *Worker) stoppedPolling() bool {
	s := &w.superseded
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.blocking) > 0 || len(s.datasets) > 0 && len(s.datasets) == len(w.Catalog.Datasets)
}

// stopPollingFor lasts for as long as the dataset is superseded.
func (w *Worker) stopPollingFor(dataset *catalog.Dataset) {
	if w.superseded.block(dataset) {
		w.Log.Warn("this worker takes no more messages, so as not to use up the receives of those that it cannot serve", "dataset", dataset.Name)
	}
}

func (w *Worker) setSuperseded(dataset *catalog.Dataset, superseded bool) {
	switch {
	case !w.superseded.set(dataset, superseded):
	case superseded:
		w.Log.Warn("a newer package has been deployed: this worker leaves the dataset's messages to others", "dataset", dataset.Name)
	default:
		w.Log.Info("no newer package is deployed: serving the dataset again", "dataset", dataset.Name)
	}
}

// deploy waits out outages, and leaves a newer package in place.
func (w *Worker) deploy(ctx context.Context) error {
	_, err := control.New(w.Runner).Deploy(ctx, dialect.DeployOptions{ForwardOnly: true})
	if !errors.Is(err, dialect.ErrSuperseded) {
		return err
	}
	w.checkPackages(ctx, func(*catalog.Dataset) bool { return true })
	// Otherwise each restart of an outdated worker would cost a message a receive.
	if w.queues.Requests.FIFO() && !w.hasSpareReceives(0) {
		for _, dataset := range w.Catalog.Datasets {
			w.stopPollingFor(dataset)
		}
	}
	return nil
}

// awaitRollback serves a dataset again once this worker's package is its deployed one.
// It starts a warehouse to ask only while there are messages to serve.
func (w *Worker) awaitRollback(ctx context.Context) {
	for retry.Sleep(ctx, recheckEvery) {
		w.checkPackages(ctx, func(dataset *catalog.Dataset) bool {
			if !w.superseded.has(dataset) {
				return false
			}
			_, awake := w.Runner.Engines.Awake(dataset)
			return awake || w.hasMessages(ctx)
		})
	}
}

func (w *Worker) hasMessages(ctx context.Context) bool {
	facts, err := w.queues.Requests.Describe(ctx)
	return err == nil && facts.Visible+facts.InFlight > 0
}

// checkPackages asks about the chosen datasets. An error says nothing of the package, and so changes nothing.
func (w *Worker) checkPackages(ctx context.Context, chosen func(*catalog.Dataset) bool) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var checks sync.WaitGroup
	defer checks.Wait()
	for _, dataset := range w.Catalog.Datasets {
		if !chosen(dataset) {
			continue
		}
		checks.Go(func() {
			engine, err := w.Runner.Engines.Any(dataset)
			if err == nil {
				err = engine.Check(ctx, dataset)
			}
			if superseded := errors.Is(err, dialect.ErrSuperseded); superseded || err == nil {
				w.setSuperseded(dataset, superseded)
			}
		})
	}
}
