package dialect

import (
	"context"
	"time"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// Job is one attempt at a plan.
type Job struct {
	Plan *planner.Plan
	// Entry is what to store on success, once the engine has added the counts and the finishing time.
	Entry Entry
	// Cutoff is the time before which stored entries no longer count.
	Cutoff time.Time
	// SkipReplayCheck runs the plan even if the ledger has its id.
	SkipReplayCheck bool
	// Cursors move in the same transaction.
	Cursors []CursorMove
	// UploadCheck, if set, must hold at the commit. Jobs of one batch may share one, and it counts none of their uploads.
	UploadCheck *UploadCheck
	// IsRetry is true after the first attempt.
	IsRetry bool
	// Conflicts is how many earlier attempts lost to another writer.
	Conflicts int
	// Pinned is true if the files are an event's. Only Source can then read them, since it knows which versions are meant.
	Pinned bool
	// BatchLimits are those of the job's engine, or narrower ones after a batch has failed.
	BatchLimits BatchLimits

	Source   RowSource
	Exports  ExportSink
	Locks    TableLocker
	Progress ProgressSink
}

// IsReplayOf reports whether the stored entry, which may be nil, already answers for the job.
func (j *Job) IsReplayOf(stored *Entry) bool {
	return !j.SkipReplayCheck && stored != nil && stored.IsFinalFor(j.Entry.Message, j.Cutoff)
}

// NoteDrift takes what reading all of a step's input has shown, into the result and the step's guards.
// An engine must therefore render a step, and encode the entry, only once the rows are staged.
func (j *Job) NoteDrift(step planner.Step, drift binding.Drift) {
	j.Entry.Result.ActionResults[step.Action].Ignore(drift.Ignored)
	step.Write.GuardRenames(drift.Renames)
}

// RowSource has the rows that pass through the worker.
type RowSource interface {
	// Rows streams the input of a step, if it is Streamed. Each call starts from the first row.
	Rows(ctx context.Context, step planner.Step) value.Rows
}

// ExportSink takes the rows of export steps before the commit.
type ExportSink interface {
	// Write stages the step's files, and gives the entry with those files noted in it.
	Write(ctx context.Context, entry Entry, step planner.Step, rows value.Rows) (Entry, error)
}

// TableLocker keeps a process's writers of one table in line. The database's own locks keep processes apart.
type TableLocker interface {
	// LockTables waits for the plan's tables. An engine calls it once the rows are staged. It is safe to repeat.
	LockTables(ctx context.Context) error
}

// ProgressSink hears how far a job is.
type ProgressSink interface {
	// Reached has each phase, with the database's name for the work: a backend's pid, or a query id.
	Reached(phase txn.Phase, query string)
}

// CursorMove changes a stored position. If the position is no longer From, the attempt is txn.Overtaken.
type CursorMove struct {
	Name, From, To string
}

type lockWaitKey struct{}

// WithLockWaitHook has an engine call hook when work under the context starts and stops waiting for a lock in the database.
func WithLockWaitHook(ctx context.Context, hook func(waiting bool)) context.Context {
	return context.WithValue(ctx, lockWaitKey{}, hook)
}

// LockWaitHook is the context's hook, or nil.
func LockWaitHook(ctx context.Context) func(waiting bool) {
	hook, _ := ctx.Value(lockWaitKey{}).(func(bool))
	return hook
}
