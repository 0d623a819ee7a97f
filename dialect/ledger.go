package dialect

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// Ledger is the outcome of each of a dataset's transactions.
type Ledger interface {
	// Record stores an outcome that wrote no data, unless the message is a replay, and gives the ledger's
	// entry. Like Apply, it gives way to an attempt that runs elsewhere, refuses a package that has been
	// superseded, and clears the id's status row. Unlike Apply, it serves a package that was never deployed,
	// if the ledger is there.
	Record(ctx context.Context, dataset *catalog.Dataset, entry Entry, cutoff time.Time) (Entry, error)
	// Amend stores the entry's Result and PostCommit under the next revision, unless someone else has amended it
	// since it was read. Either way it gives the ledger's entry.
	Amend(ctx context.Context, dataset *catalog.Dataset, entry Entry) (Entry, error)
	// Cursor is a stored position, or "" before its first move.
	Cursor(ctx context.Context, dataset *catalog.Dataset, name string) (string, error)
	// MoveCursor changes a position outside of any transaction. If it is no longer From, it stays as it is.
	MoveCursor(ctx context.Context, dataset *catalog.Dataset, move CursorMove) error
	// Uploads reads a feed's record, in no order.
	Uploads(ctx context.Context, dataset *catalog.Dataset, query UploadQuery) ([]Upload, error)
	// Commits answers the queries, which are about the dataset's schemas, as of one moment.
	Commits(ctx context.Context, dataset *catalog.Dataset, queries []planner.CommitQuery) ([]planner.CommitSummary, error)
	// Rejects streams the rows that the id's transaction set aside, by action, file and line. It stops at yield's first error, and gives it.
	Rejects(ctx context.Context, dataset *catalog.Dataset, id string, yield func(txn.Reject) error) error
	// Unfinished lists the ids whose entries have post-commit work left.
	Unfinished(ctx context.Context, dataset *catalog.Dataset) ([]string, error)
	// Prune removes the entries that have no post-commit work, with their rejects, and the status rows, from before the cutoff.
	// Status rows that nobody updates go sooner: see AbandonedAfter.
	Prune(ctx context.Context, dataset *catalog.Dataset, cutoff time.Time) error
	// PruneHistory removes the versions that were replaced longer ago than the schema's Retain, which must be set, unless their
	// transaction has post-commit work left. Old commits that have no version left go too. It refuses a package that is not the deployed one.
	PruneHistory(ctx context.Context, schema *catalog.Schema) error
}

// BatchRecorder is a Ledger that can store several outcomes in one commit.
type BatchRecorder interface {
	// RecordAll is Record for entries that have different ids. An error does not say which of them caused it.
	RecordAll(ctx context.Context, dataset *catalog.Dataset, entries []Entry, cutoff time.Time) ([]Entry, error)
}

// Entry is a row of the ledger.
type Entry struct {
	// Message is the queue message, or the run of a command, that brought the request.
	Message string
	// Fingerprint stands for the request's actions.
	Fingerprint string
	// Result has the action results whether or not the request asked for them.
	Result txn.Result
	// Brief is true if the request did not ask for them, so that a poll does not show them.
	Brief bool
	// PostCommit is the runner's note of the work to do after the commit, or nil if there is none left.
	PostCommit jsontext.Value
	Revision   int
	// Uploads go into their feed's record when the entry is first stored. They are not read back with it.
	Uploads []Upload
}

// IsFinalFor reports whether a stored entry is the outcome of the message, which is then a replay.
func (e Entry) IsFinalFor(message string, cutoff time.Time) bool {
	retained := !e.Result.FinishedAt.Before(cutoff) || e.PostCommit != nil
	return retained && (e.Result.Status == txn.Succeeded || e.Message == message)
}
