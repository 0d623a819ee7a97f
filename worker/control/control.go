// Package control is what an operator does around transactions: deploy, submit, look up, cancel and prune.
package control

import (
	"context"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/worker/runner"
)

// Control acts on the datasets of a runner's config. Its methods take a dataset's id or its name.
type Control struct{ runner *runner.Runner }

// New shares the runner's connections.
func New(r *runner.Runner) Control { return Control{r} }

// open finds a dataset, and an engine that reaches its ledger.
func (c Control) open(ref string) (*catalog.Dataset, dialect.Engine, error) {
	dataset, err := c.runner.Catalog.Dataset(ref)
	if err != nil {
		return nil, nil, err
	}
	engine, err := c.runner.Engines.Any(dataset)
	return dataset, engine, err
}

// Prune removes from a tier's ledger what is older than the retention. It does nothing while the tier's warehouse sleeps.
func (c Control) Prune(ctx context.Context, tier *catalog.Dataset) (tried bool, err error) {
	engine, awake := c.runner.Engines.Awake(tier)
	if !awake {
		return false, nil
	}
	return true, engine.Prune(ctx, tier, c.runner.RetentionCutoff())
}

// PruneHistory applies a schema's history retention, and gives the time to leave before the next call.
// It does nothing, and gives zero, while the warehouse sleeps.
func (c Control) PruneHistory(ctx context.Context, schema *catalog.Schema) (pause time.Duration, err error) {
	engine, awake := c.runner.Engines.Awake(schema.Dataset)
	if !awake {
		return 0, nil
	}
	err = engine.PruneHistory(ctx, schema)
	pause = min(schema.Retain, 24*time.Hour)
	if err != nil {
		pause = min(pause, time.Hour)
	}
	return max(pause, time.Second, min(engine.Capabilities().PruneEvery, c.runner.Catalog.Worker.Retention.Duration)), err
}
