package planner

import (
	"slices"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// checkSequence refuses the sequences of files whose outcome one write cannot give.
func (w *Write) checkSequence(operation txn.Operation) error {
	var reason string
	switch {
	case w.Applied == nil:
		return nil
	case len(w.Applied) != len(w.Input.Files) || len(w.Applied) == 0:
		reason = "it is not known which of them were applied"
	case !slices.Contains([]txn.Operation{txn.Upsert, txn.Merge, txn.Patch, txn.Delete, txn.Erase}, operation):
		reason = "only UPSERT, MERGE, PATCH, DELETE and ERASE can"
	case w.Partial && (w.Applied[0] || slices.Contains(w.Applied[1:], false)):
		reason = "the first must be the only one that is yet to be applied"
	case w.DeleteMissing != nil && w.DeleteMissing.Scope != nil:
		reason = "deleteMissing has a scope"
	default:
		return nil
	}
	return txn.Errorf(txn.InvalidRequest, "%s cannot apply these files in sequence: %s", operation, reason)
}

// KeepsFirstFile reports whether the operation, given a file that comes late, replaces the rows that later files inserted.
// Only history can tell which those are. It replaces equal values too, so that history shows whose the row now is.
func KeepsFirstFile(operation txn.Operation, target *catalog.Schema) bool {
	return operation == txn.InsertIgnore && hasHistory(target)
}

// writers counts the actions that may write the schema.
func (in *Intent) writers(schema *catalog.Schema) (n int) {
	for _, a := range in.Actions {
		if isWrite(a.Operation) && (a.target == nil || a.target == schema) {
			n++
		}
	}
	return n
}
