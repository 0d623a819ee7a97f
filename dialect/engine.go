// Package dialect is what the runner asks of a database, and the SQL that every engine spells alike.
package dialect

import (
	"context"
	"errors"
	"time"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// Engine is one executor. It connects when it is first used, and is safe for concurrent use.
//
// Its errors are a *txn.Error if another attempt would fail alike, and a *txn.TransientError if it may not.
// An error from one of a Job's functions comes back unchanged. Cancelling a context stops the query in the database.
type Engine interface {
	Ledger
	Board

	// Deploy creates or migrates the dataset's tables. It is safe to repeat, and to run twice at once.
	Deploy(ctx context.Context, dataset *catalog.Dataset, options DeployOptions) (Deployment, error)
	// Drop removes the dataset with all of its data. It is for throwaway datasets.
	Drop(ctx context.Context, dataset *catalog.Dataset) error

	// Describe lists a relation's columns.
	Describe(ctx context.Context, relation planner.RelationID) ([]planner.Column, error)
	// Read streams the rows of an input's relation, with the types of its fields.
	Read(ctx context.Context, input *planner.Input) value.Rows

	// Apply runs the jobs, which are for one dataset and have different ids, and gives the entry that now stands
	// for each. For a job that the ledger settles, that is the stored one, marked as replayed, and nothing runs.
	//
	// An engine may commit several jobs together. An error then says nothing of which failed, or which took
	// effect, so the caller tries them one by one. After an error that is not a *txn.Error, even a single job
	// may have committed; the next attempt finds that out.
	Apply(ctx context.Context, jobs ...*Job) ([]Entry, error)
	// Explain is the SQL that Apply would run. It changes nothing.
	Explain(ctx context.Context, job *Job) (string, error)

	// Check reaches the database and, given a dataset, makes sure that its package is the deployed one.
	Check(ctx context.Context, dataset *catalog.Dataset) error
	Close()
}

// Holder is an Engine that cannot hand over an export's rows before it commits. It never calls Job.Export. It keeps
// the rows with the entry instead, until an amendment clears the entry's FollowUp.
type Holder interface {
	// Held streams the rows that the entry's action exported.
	Held(ctx context.Context, dataset *catalog.Dataset, entry Entry, action int, columns []value.Column) value.Rows
}

// Snapshotter is an Engine that can show several reads the same moment.
type Snapshotter interface {
	// Snapshot calls use with a view of the inputs' relations, and gives its error unchanged.
	// shared is empty, or the ID of another executor's open snapshot of the same location.
	Snapshot(ctx context.Context, inputs []*planner.Input, shared string, use func(Snapshot) error) error
}

// Snapshot is a database at one moment.
type Snapshot struct {
	ID string
	// Read streams one input at a time.
	Read func(*planner.Input) value.Rows
}

var (
	// ErrSuperseded means that a later deployment has replaced this process's package. Nothing was written.
	ErrSuperseded = errors.New("a newer package has been deployed since this one")
	// ErrCancelled means that Apply found a cancel mark on the id, and wrote nothing.
	ErrCancelled = errors.New("the transaction was cancelled")
)

// NotDeployed is the failure for a package that the database has never had.
func NotDeployed(dataset *catalog.Dataset) error {
	return txn.Errorf(txn.NotDeployed, "The tables of dataset %s lag behind its package: run depot deploy", dataset.Name)
}

// Job is one attempt at a plan.
type Job struct {
	Plan *planner.Plan
	// Entry is what to store on success, once the engine has added the counts and the finishing time.
	Entry Entry
	// Horizon is the time before which stored entries are forgotten.
	Horizon time.Time
	// Cursor, if set, moves in the same transaction.
	Cursor *CursorMove
	// Conflicts is how many earlier attempts lost to another writer.
	Conflicts int
	// Pinned is true if the files are an event's. Only Rows can then read them, since it knows which versions are meant.
	Pinned bool

	// Rows streams the input of a step, if it is Streamed. Each call starts from the first row.
	Rows func(step int) value.Rows
	// Export takes the rows of an export step before the commit. It may change Entry.
	Export func(step int, rows value.Rows) error
	// Progress hears of each phase, with the database's name for the work: a backend's pid, or a query id.
	Progress func(phase txn.Phase, query string)
}

// CursorMove changes a trigger's position. If the position is no longer From, the attempt is txn.Overtaken.
type CursorMove struct {
	Name, From, To string
}

// DeployOptions are the choices of a deployment.
type DeployOptions struct {
	// DryRun lists the statements and runs none.
	DryRun bool
	// ForwardOnly gives ErrSuperseded for a package that has been deployed and replaced, where otherwise it would be
	// deployed again. An old worker that restarts in the middle of an upgrade must not undo it.
	ForwardOnly bool
}

// Deployment is what Deploy did, or would do.
type Deployment struct {
	// Number counts the dataset's deployments. It stays the same if the package was already the deployed one.
	Number     int64
	Statements []string
}
