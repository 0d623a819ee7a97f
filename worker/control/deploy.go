package control

import (
	"context"
	"errors"
	"fmt"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/worker/trigger"
)

// Deployment is what Deploy did to one dataset on one location.
type Deployment struct {
	Dataset  string `json:"dataset"`
	Location string `json:"location"`
	// Statements is empty if the tables were up to date.
	Statements []string `json:"statements"`
}

// Deploy creates or migrates every dataset, each after those that it uses. It stops at the first that fails,
// and gives what it had done by then. With ForwardOnly, it skips superseded packages and then says so.
func (c Control) Deploy(ctx context.Context, options dialect.DeployOptions) ([]Deployment, error) {
	var done []Deployment
	var superseded error
	for _, dataset := range c.runner.Catalog.Datasets {
		deployments, err := c.deploy(ctx, dataset, options)
		done = append(done, deployments...)
		if errors.Is(err, dialect.ErrSuperseded) {
			superseded = fmt.Errorf("dataset %s: %w", dataset.Name, err)
		} else if err != nil {
			return done, fmt.Errorf("dataset %s: %w", dataset.Name, err)
		}
	}
	return done, superseded
}

// deploy does the primary first. Were it refused after the secondary, running workers could replicate nothing.
func (c Control) deploy(ctx context.Context, dataset *catalog.Dataset, options dialect.DeployOptions) (done []Deployment, err error) {
	policy := c.runner.RetryPolicy(c.runner.Log.With("transaction", "deploy", "dataset", dataset.Name))
	var number int64
	for _, tier := range dataset.Tiers() {
		_, engine, err := c.runner.Engines.For(tier, catalog.ForDeployment)
		if err != nil {
			return done, err
		}
		var deployment dialect.Deployment
		err = policy.Do(ctx, func(ctx context.Context) (err error) {
			deployment, err = engine.Deploy(ctx, tier, options)
			return err
		})
		if err != nil {
			return done, err
		}
		done = append(done, Deployment{dataset.Name, tier.Location.Name, deployment.Statements})
		if tier == dataset {
			number = deployment.Number
		}
		if tier == dataset && !options.DryRun {
			triggers := trigger.NewSet(c.runner, nil)
			if err := policy.Do(ctx, func(ctx context.Context) error { return triggers.Deployed(ctx, engine, dataset, number) }); err != nil {
				return done, err
			}
		}
	}
	if dataset.Secondary == nil || options.DryRun {
		return done, nil
	}
	return done, policy.Do(ctx, func(ctx context.Context) error { return c.runner.FillSecondary(ctx, dataset, number) })
}
