package runner

import (
	"context"
	"errors"
	"fmt"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// Deployment is what Deploy did to one dataset on one location.
type Deployment struct {
	Dataset  string `json:"dataset"`
	Location string `json:"location"`
	// Statements is empty if the tables were up to date.
	Statements []string `json:"statements"`
}

// Deploy creates or migrates every dataset, each after those that it uses. It stops at the first that fails,
// and gives what it had done by then. With ForwardOnly, it passes over superseded packages and then says so.
func (r *Runner) Deploy(ctx context.Context, options dialect.DeployOptions) ([]Deployment, error) {
	var done []Deployment
	var superseded error
	for _, dataset := range r.catalog.Datasets {
		deployments, err := r.deploy(ctx, dataset, options)
		done = append(done, deployments...)
		if errors.Is(err, dialect.ErrSuperseded) {
			superseded = fmt.Errorf("dataset %s: %w", dataset.Name, err)
		} else if err != nil {
			return done, fmt.Errorf("dataset %s: %w", dataset.Name, err)
		}
	}
	return done, superseded
}

// deploy does the primary first. Were it refused after the secondary, running workers could carry nothing over.
func (r *Runner) deploy(ctx context.Context, dataset *catalog.Dataset, options dialect.DeployOptions) (done []Deployment, err error) {
	// It is retried, and logged, as a transaction is.
	t := &transaction{runner: r, dataset: dataset, Submission: Submission{Request: txn.Request{ID: "deploy"}}}
	t.draft.Result.Dataset = dataset.Names()
	var number int64
	for _, tier := range dataset.Tiers() {
		executor, engine, err := r.engineFor(tier, catalog.ForDeployment)
		if err != nil {
			return done, err
		}
		var deployment dialect.Deployment
		if err := t.retry(ctx, tenAttempts, func(ctx context.Context) (err error) {
			deployment, err = engine.Deploy(ctx, tier, options)
			return err
		}); err != nil {
			return done, err
		}
		done = append(done, Deployment{dataset.Name, tier.Location.Name, deployment.Statements})
		if tier == dataset {
			t.executor, number = executor, deployment.Number
		}
	}
	if dataset.Secondary == nil || options.DryRun {
		return done, nil
	}
	return done, t.retry(ctx, tenAttempts, func(ctx context.Context) error { return t.fill(ctx, number) })
}
