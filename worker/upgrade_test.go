package worker

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/runner"
)

// checkedEngine gives a set answer about any package.
type checkedEngine struct {
	dialect.Engine
	answer error
}

func (e *checkedEngine) Check(context.Context, *catalog.Dataset) error { return e.answer }
func (e *checkedEngine) Close()                                        {}

func TestAnOutageIsNoRollback(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "p.yaml"), []byte("p.Item: {properties: {name: string}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := catalog.New(catalog.Config{
		Executors: map[string]*catalog.Executor{"main": {Type: catalog.Postgres, DSN: "unused"}},
		Locations: map[string]catalog.LocationConfig{"db": {Type: catalog.Postgres, Executor: "main"}},
		Datasets:  []catalog.DatasetConfig{{Name: "shop", Location: "db", Package: "p.yaml"}},
	}, folder)
	if err != nil {
		t.Fatal(err)
	}
	engine := &checkedEngine{}
	r := runner.New(c, runner.Options{Connect: func(*catalog.Executor) (dialect.Engine, error) { return engine, nil }})
	defer r.Close()
	w := New(Options{Catalog: c, Runner: r, Log: slog.New(slog.DiscardHandler)})

	down := txn.Transient(txn.DatabaseDown, errors.New("down"))
	for i, step := range []struct {
		answer  error
		stopped bool
	}{{down, false}, {dialect.ErrSuperseded, true}, {down, true}, {nil, false}} {
		engine.answer = step.answer
		w.checkPackages(t.Context(), func(*catalog.Dataset) bool { return true })
		if w.stoppedPolling() != step.stopped {
			t.Fatalf("step %d: after %v, stopped is %v", i, step.answer, !step.stopped)
		}
		w.stopPollingFor(c.Datasets[0])
	}
}
