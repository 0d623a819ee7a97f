package planner

import "github.com/depot/depot/internal/catalog"

// Each write to an object with history also stores a commit. A table's commits have ordinals that rise in the order in
// which they become visible, since its writers run one at a time.

// HistoryRead is a relation that is worked out from an object's history.
type HistoryRead struct {
	Kind HistoryKind
	// Commits is those that Changes and Undo look at.
	Commits CommitQuery
	// Listed is true if each of those listed its rows when the plan was made.
	Listed bool

	// Everything makes Changes start at the beginning. UpTo is its last ordinal, unless Cursor names the one that has that.
	Everything bool
	UpTo       int64
	Cursor     string
	// WithoutDeleted leaves the deletions out of Changes, and WithoutErased those that have no values from which to make a key.
	WithoutDeleted, WithoutErased bool

	// Written is how many rows the transaction of an Undo wrote, and HasCommits is false if it is from before those were kept.
	Written    int64
	HasCommits bool
}

// HistoryKind is which rows a HistoryRead gives.
type HistoryKind uint8

// The kinds.
const (
	Changes     HistoryKind = iota // each changed id's last version
	Undo                           // each id that a transaction changed, as it was before, with ChangedField
	Erased                         // the deletions that an ERASE has left
	WithDeleted                    // the table's rows, and the last values of those that were deleted
)

// CommitQuery picks a schema's commits: the Transaction's, if that is set, or else those After an ordinal.
type CommitQuery struct {
	Schema      *catalog.Schema
	After       int64
	Transaction string
}

// CommitSummary describes the commits that a query picks.
type CommitSummary struct {
	Count, LastOrdinal int64
	// Unlisted counts those that do not list their rows, and Gaps those with which deploy says that history has rows of no commit.
	Unlisted, Gaps int64
}

// HistoryOf names an object's history table, which may not exist if it has none now.
func HistoryOf(schema *catalog.Schema) RelationID { return RelationID{schema, schema.HistoryName()} }
