// Package control is what an operator does around transactions: deploy, submit, look up, cancel and prune.
package control

import (
	"context"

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
