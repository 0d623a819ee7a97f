// Package dialect is what the worker asks of a database. Packages postgres and snowflake implement it,
// with the SQL that package sqlgen writes for both.
package dialect

import (
	"context"
	"errors"
	"time"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/planner/migrate"
)

// Engine is one executor. It connects when it is first used, and is safe for concurrent use.
//
// Its errors are a *txn.Error if another attempt would fail alike, and a *txn.TransientError if it may not.
// An error from one of a Job's parts comes back unchanged. Cancelling a context stops the query in the database.
type Engine interface {
	Applier
	Ledger
	StatusStore
	Migrator
	Inspector
	Capabilities() Capabilities
	// IsAwake is false while a statement about the dataset could start a warehouse that is billed. Maintenance waits until it is true.
	IsAwake(dataset *catalog.Dataset) bool
	Close()
}

// Capabilities is how an engine wants its work scheduled.
type Capabilities struct {
	// GroupCommit is true if small jobs cost less in one call to Apply than each in its own.
	GroupCommit bool
	Batch       BatchLimits
	// LocksDataset is true if a dataset has one writer at a time, whichever tables it writes.
	LocksDataset bool
	// ReportEvery is the least time between two calls of Report for a dataset.
	ReportEvery time.Duration
	// PruneEvery is the least time between two calls of PruneHistory for a schema, where each is billed.
	PruneEvery time.Duration
}

// Applier runs plans.
type Applier interface {
	// Apply runs the jobs, which are for one dataset and have different ids, and gives each one's ledger entry.
	// For a replay that is the stored one, with Replayed set, and nothing runs.
	//
	// An engine may commit several jobs together. An error then says nothing of which failed, or which took
	// effect, so the caller tries fewer. After an error that is not a *txn.Error, even a single job
	// may have committed; the next attempt finds that out.
	Apply(ctx context.Context, jobs ...*Job) ([]Entry, error)
	// Explain is the SQL that Apply would run. It changes nothing.
	Explain(ctx context.Context, job *Job) (string, error)
}

// Inspector reads a database outside of a transaction.
type Inspector interface {
	// Version is the database's name and release.
	Version(ctx context.Context) (string, error)
	// Describe lists a relation's columns.
	Describe(ctx context.Context, relation planner.RelationID) ([]planner.Column, error)
	// Read streams the rows of an input's relation, with the types of its fields, sorted by those at the positions orderBy.
	Read(ctx context.Context, input *planner.Input, orderBy ...int) value.Rows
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
	Read func(input *planner.Input, orderBy ...int) value.Rows
}

// ExportBuffer is an Engine that cannot hand over an export's rows before it commits, and so never uses a job's
// ExportSink. It keeps the rows with the entry instead, until an amendment clears the entry's PostCommit.
type ExportBuffer interface {
	// BufferedRows streams the rows that the entry's action exported, sorted by the columns at the positions orderBy.
	BufferedRows(ctx context.Context, dataset *catalog.Dataset, entry Entry, action int, columns []value.Column, orderBy ...int) value.Rows
}

var (
	// ErrSuperseded means that a later deployment has replaced this process's package. Nothing was written.
	ErrSuperseded = migrate.ErrSuperseded
	// ErrCancelled means that Apply found a request to cancel the id, and wrote nothing.
	ErrCancelled = errors.New("the transaction was cancelled")
)

// NotDeployed is the failure for a package that the database has never had.
func NotDeployed(dataset *catalog.Dataset) error {
	return txn.Errorf(txn.NotDeployed, "The tables of dataset %s lag behind its package: run depot deploy", dataset.Name)
}
