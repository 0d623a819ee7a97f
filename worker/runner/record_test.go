package runner_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/engines"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/worker/runner"
)

// slowLedger holds up its first Record, and gives batchError after each batch has committed.
type slowLedger struct {
	dialect.Engine
	first        sync.Once
	held, resume chan struct{}
	batchError   error
}

func (l *slowLedger) Record(ctx context.Context, dataset *catalog.Dataset, entry dialect.Entry, cutoff time.Time) (dialect.Entry, error) {
	l.first.Do(func() {
		close(l.held)
		<-l.resume
	})
	return l.Engine.Record(ctx, dataset, entry, cutoff)
}

func (l *slowLedger) RecordAll(ctx context.Context, dataset *catalog.Dataset, entries []dialect.Entry, cutoff time.Time) ([]dialect.Entry, error) {
	stored, err := l.Engine.(dialect.BatchRecorder).RecordAll(ctx, dataset, entries, cutoff)
	return stored, errors.Join(err, l.batchError)
}

func TestOutcomesThatWriteNothingShareACommit(t *testing.T) {
	for name, batchError := range map[string]error{"answered": nil, "reply lost": txn.Transient(txn.DatabaseDown, errors.New("the connection broke"))} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, postgres, postgres)
			p := w.start(nil, catalog.DatasetConfig{Name: w.name, Location: "near", Package: dogs})
			const bad = `{"operation": "UPSERT", "target": "pet.Cat", "data": []}`
			repeat := p.message(w.name, bad)
			<-p.background(repeat)

			ledger := &slowLedger{held: make(chan struct{}), resume: make(chan struct{}), batchError: batchError}
			p.Runner = runner.New(p.catalog, runner.Options{Connect: func(e *catalog.Executor) (_ dialect.Engine, err error) {
				ledger.Engine, err = engines.Connector(2, nil)(e)
				return ledger, err
			}})
			defer p.Runner.Close()
			fresh := []<-chan txn.Result{p.background(p.message(w.name, bad))}
			<-ledger.held
			for range 5 {
				fresh = append(fresh, p.background(p.message(w.name, bad)))
			}
			repeats := []<-chan txn.Result{p.background(repeat), p.background(repeat)}
			for p.Unrecorded() < 7 {
				time.Sleep(time.Millisecond)
			}
			close(ledger.resume)

			for replayed, results := range map[bool][]<-chan txn.Result{false: fresh, true: repeats} {
				for _, done := range results {
					if result := <-done; result.Status != txn.Failed || result.Replayed != replayed {
						t.Errorf("got %s with replayed %t, want FAILED with %t", result.Status, result.Replayed, replayed)
					}
				}
			}
			got := harness.Query(t, string(w.near.DSN), "SELECT count(*) || ' in ' || count(DISTINCT xmin::text) FROM "+w.name+"._depot_ledger")[0][0]
			if got != "7 in 3" {
				t.Errorf("the ledger has %s commits, want 7 in 3", got)
			}
		})
	}
}
