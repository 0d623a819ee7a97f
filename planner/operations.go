package planner

import (
	"slices"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// semantics is all that sets one writing operation apart from another.
type semantics struct {
	// writes picks the schemas that the operation can have as its target; wants says which, for an error.
	writes func(*catalog.Schema) bool
	wants  string
	reads  reading
	// mayRepeat lets a key occur twice; repeats then picks the row.
	mayRepeat bool
	repeats   Repeats
	// newIDs lets a sequence, or an expression that does not read the row, make up ids.
	newIDs bool
	// exact takes rows as Depot once stored them, and so uses none of the target's expressions.
	exact bool
	rules []Rule
	// ordered come before rules if the target has orderBy. An operation without them takes no notice of it.
	ordered []Rule
}

// reading is how much of a source row an operation needs.
type reading uint8

const (
	wholeRow reading = iota
	givenValues
	keyOnly
)

func when(conditions ...Condition) []Condition { return conditions }

var mergeRules = []Rule{
	{when(Marked, Absent), NotFound},
	{when(Marked), Delete},
	{when(Absent), Insert},
	{when(Differs), Update},
	{Then: Keep},
}

var operations = map[txn.Operation]semantics{
	txn.Upsert: {writes: isObject, wants: "an object", newIDs: true, rules: []Rule{
		{when(Absent), Insert},
		{when(Differs), Update},
		{Then: Keep},
	}, ordered: []Rule{
		{when(Older), Keep},
	}},
	txn.InsertIgnore: {writes: isObject, wants: "an object", newIDs: true, rules: []Rule{
		{when(Absent), Insert},
		{Then: Keep},
	}},
	txn.Patch: {writes: isObject, wants: "an object", reads: givenValues, rules: []Rule{
		{when(Absent), NotFound},
		{when(Differs), Update},
		{Then: Keep},
	}, ordered: []Rule{
		{when(Absent), NotFound},
		{when(Older), Keep},
	}},
	txn.Delete: {writes: isObject, wants: "an object", reads: keyOnly, mayRepeat: true, rules: []Rule{
		{when(Absent), NotFound},
		{Then: Delete},
	}},
	txn.Erase: {writes: isObject, wants: "an object", reads: keyOnly, mayRepeat: true, rules: []Rule{
		{when(Absent), EraseOnly},
		{Then: Delete},
	}},
	txn.Merge: {writes: isObject, wants: "an object", newIDs: true, rules: mergeRules, ordered: []Rule{
		{when(Marked, Absent, Older), NotFound},
		{when(Marked, Absent), NoteDeletion},
		{when(Older), Keep},
	}},
	txn.Revert: {writes: hasHistory, wants: "an object with history", exact: true, mayRepeat: true, rules: slices.Concat([]Rule{
		{when(ChangedSince), Keep},
	}, mergeRules)},
	txn.Rollup: {writes: hasHistory, wants: "an object with history", mayRepeat: true, repeats: HighestVersion, rules: []Rule{
		{when(Marked, Absent, Stale), NotFound},
		{when(Marked, Absent), Tombstone},
		{when(Stale), Keep},
		{when(Marked), Delete},
		{when(Absent), Insert},
		{Then: Update},
	}},
	txn.InsertRecord: {writes: isRecord, wants: "a record", rules: []Rule{{Then: Insert}}},
	txn.Refresh:      {writes: isMaterialized, wants: "a materialized view", rules: []Rule{{Then: Insert}}},
}

// semanticsOf adapts an operation to its action and its target.
func semanticsOf(a Action, target *catalog.Schema) semantics {
	m := operations[a.Operation]
	switch {
	case a.Format == txn.DMS: // a log of changes, in which the last one wins
		m = operations[txn.Merge]
		m.mayRepeat, m.repeats, m.newIDs = true, LastRow, false
	case a.erasesReplica:
		m.exact, m.repeats, m.rules = true, HighestVersion, []Rule{{Then: EraseOnly}}
	case a.deletesByScope() && isRecord(target): // It clears the scope, and has no rows to insert.
		m = operations[txn.InsertRecord]
	case a.deletesByScope():
		m.exact = true
	case m.ordered != nil && len(target.OrderBy) > 0 && !a.copiesOrderedChanges(target):
		m.mayRepeat, m.repeats, m.rules = true, HighestOrder, slices.Concat(m.ordered, m.rules)
	case a.Duplicates == txn.LastDuplicate:
		m.mayRepeat, m.repeats = true, LastRow
	}
	return m
}

func isWrite(operation txn.Operation) bool { return operations[operation].writes != nil }

func isObject(s *catalog.Schema) bool       { return s.Kind == catalog.Object }
func isRecord(s *catalog.Schema) bool       { return s.Kind == catalog.Record }
func isMaterialized(s *catalog.Schema) bool { return s.Materialized }
func hasHistory(s *catalog.Schema) bool     { return s.History != nil }
