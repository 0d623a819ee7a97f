package runner

import (
	"context"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/export"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// AlreadySucceeded is the reason for skipping a dry run whose id has succeeded.
const AlreadySucceeded = "This is a dry run of a transaction that has already succeeded, so a real one would be a replay"

// isRecorded is false of a dry run that no one polls for. It leaves neither an entry nor a status row.
func (t *transaction) isRecorded() bool { return !t.Request.DryRun || !t.Local }

// endDryRun gives the result of a dry run whose attempts ended in the entry that ran or, if it is not nil, the outcome.
// Since only a success uses up an id, storing the result changes no later run.
func (t *transaction) endDryRun(ctx context.Context, ran *dialect.Entry, outcome error) (_ txn.Result, err error) {
	var entry dialect.Entry
	if outcome != nil {
		entry = t.entryFor(outcome)
	} else if entry = *ran; !entry.Result.Replayed {
		entry.Result.Status, entry.Result.Reason, entry.PostCommit = txn.Skipped, "This is a dry run, so nothing was written", nil
	}
	if t.isRecorded() && !entry.Result.Replayed {
		entry, err = t.record(ctx, entry)
	}
	result := entry.Result
	if t.conflictsWith(entry) {
		result = t.entryFor(IDConflict()).Result
	} else if result.Status == txn.Succeeded {
		result.Status, result.Reason = txn.Skipped, AlreadySucceeded
	}
	result.DryRun, result.Context = true, t.Request.Context
	return result, err
}

// discardedExports is the dialect.ExportSink of a dry run.
type discardedExports struct{}

func (discardedExports) Write(_ context.Context, entry dialect.Entry, step planner.Step, rows value.Rows) (_ dialect.Entry, err error) {
	entry.Result.ActionResults[step.Action].Export, err = export.DryRun(pendingExportOf(step).spec(), rows)
	return entry, err
}
