package control

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/worker/trigger"
)

// Deployment is what Deploy did to one dataset on one location.
type Deployment struct {
	Dataset  string `json:"dataset"`
	Location string `json:"location"`
	// Changes has a line for each change to a schema.
	Changes []string `json:"changes"`
	// Statements is empty if the tables were up to date.
	Statements []string `json:"statements"`
}

// Deploy creates or migrates the named datasets, or else all, each after those that it uses. It checks them all before it
// changes any. If one fails even so, it gives what it had done by then. With ForwardOnly, it skips superseded packages and then says so.
func (c Control) Deploy(ctx context.Context, options dialect.DeployOptions, names ...string) ([]Deployment, error) {
	datasets, err := c.choose(names)
	if err != nil {
		return nil, err
	}
	// An engine makes the checks for one tier itself.
	if !options.DryRun && (len(datasets) > 1 || datasets[0].Secondary != nil) {
		_, err := c.deployAll(ctx, datasets, dialect.DeployOptions{DryRun: true, ForwardOnly: options.ForwardOnly})
		if err != nil && !errors.Is(err, dialect.ErrSuperseded) {
			return nil, err
		}
	}
	return c.deployAll(ctx, datasets, options)
}

// choose gives the named datasets, or else all, in the catalog's order.
func (c Control) choose(names []string) ([]*catalog.Dataset, error) {
	var chosen []*catalog.Dataset
	for _, name := range names {
		dataset, err := c.runner.Catalog.Dataset(name)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, dataset)
	}
	return slices.DeleteFunc(slices.Clone(c.runner.Catalog.Datasets), func(d *catalog.Dataset) bool { return len(names) > 0 && !slices.Contains(chosen, d) }), nil
}

func (c Control) deployAll(ctx context.Context, datasets []*catalog.Dataset, options dialect.DeployOptions) ([]Deployment, error) {
	var done []Deployment
	var superseded error
	for _, dataset := range datasets {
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
		done = append(done, Deployment{dataset.Name, tier.Location.Name, deployment.Summary, deployment.Statements})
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
