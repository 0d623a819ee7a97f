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
	}
	return was != superseded
}

func (s *supersededSet) has(dataset *catalog.Dataset) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.datasets[dataset]
}

// servesNothing is true once every dataset is superseded. The worker then stops polling.
func (w *Worker) servesNothing() bool {
	w.superseded.mutex.Lock()
	defer w.superseded.mutex.Unlock()
	return len(w.superseded.datasets) > 0 && len(w.superseded.datasets) == len(w.Catalog.Datasets)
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
	if errors.Is(err, dialect.ErrSuperseded) {
		w.checkPackages(ctx, func(*catalog.Dataset) bool { return true })
		return nil
	}
	return err
}

// awaitRollback serves a dataset again once this worker's package is its deployed one.
func (w *Worker) awaitRollback(ctx context.Context) {
	for retry.Sleep(ctx, recheckEvery) {
		w.checkPackages(ctx, w.superseded.has)
	}
}

// checkPackages asks about the chosen datasets. A database that does not answer is taken to have no newer package.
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
			w.setSuperseded(dataset, errors.Is(err, dialect.ErrSuperseded))
		})
	}
}
