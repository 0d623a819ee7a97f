package dialect

import (
	"context"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner/migrate"
)

// Migrator keeps a dataset's tables in step with its package.
type Migrator interface {
	// Deploy creates or migrates the dataset's tables. It is safe to repeat, and to run twice at once.
	Deploy(ctx context.Context, dataset *catalog.Dataset, options DeployOptions) (Deployment, error)
	// Check reaches the database and, given a dataset, makes sure that its package is the deployed one.
	Check(ctx context.Context, dataset *catalog.Dataset) error
	// Drift says how the tables differ from what was deployed. It is for a dataset that passes Check.
	Drift(ctx context.Context, dataset *catalog.Dataset) ([]migrate.Drift, error)
	// Drop removes the dataset with all of its data. It is for throwaway datasets.
	Drop(ctx context.Context, dataset *catalog.Dataset) error
}

// DeployOptions are the choices of a deployment.
type DeployOptions struct {
	// DryRun makes the checks, lists the statements and runs none.
	DryRun bool
	// ForwardOnly gives ErrSuperseded for a package that has been deployed and replaced, where otherwise it would be
	// deployed again. An old worker that restarts in the middle of an upgrade must not undo it.
	ForwardOnly bool
}

// Deployment is what Deploy did, or would do.
type Deployment struct {
	// Number counts the dataset's deployments. It stays the same if the package was already the deployed one.
	Number int64
	// Summary has a line for each change.
	Summary    []string
	Statements []string
}
