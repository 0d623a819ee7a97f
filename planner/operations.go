package planner

import (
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
	rules  []Rule
}

// reading is how much of a source row an operation needs.
type reading uint8

const (
	wholeRow reading = iota
	givenValues
	keyOnly
)

func when(conditions ...Condition) []Condition { return conditions }

var operations = map[txn.Operation]semantics{
	txn.Upsert: {writes: isObject, wants: "an object", newIDs: true, rules: []Rule{
		{when(Absent), Insert},
		{when(Differs), Update},
		{Then: Keep},
	}},
	txn.InsertIgnore: {writes: isObject, wants: "an object", newIDs: true, rules: []Rule{
		{when(Absent), Insert},
		{Then: Keep},
	}},
	txn.Patch: {writes: isObject, wants: "an object", reads: givenValues, rules: []Rule{
		{when(Absent), NotFound},
		{when(Differs), Update},
		{Then: Keep},
	}},
	txn.Delete: {writes: isObject, wants: "an object", reads: keyOnly, mayRepeat: true, rules: []Rule{
		{when(Absent), NotFound},
		{Then: Delete},
	}},
	txn.Merge: {writes: isObject, wants: "an object", newIDs: true, rules: []Rule{
		{when(Marked, Absent), NotFound},
		{when(Marked), Delete},
		{when(Absent), Insert},
		{when(Differs), Update},
		{Then: Keep},
	}},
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

// semanticsOf allows for DMS files, which make an UPSERT or a MERGE a log of changes in which the last one wins.
func semanticsOf(action txn.Action) semantics {
	if action.Format != txn.DMS {
		return operations[action.Operation]
	}
	m := operations[txn.Merge]
	m.mayRepeat, m.repeats, m.newIDs = true, LastRow, false
	return m
}

func isWrite(operation txn.Operation) bool { return operations[operation].writes != nil }

func isObject(s *catalog.Schema) bool       { return s.Kind == catalog.Object }
func isRecord(s *catalog.Schema) bool       { return s.Kind == catalog.Record }
func isMaterialized(s *catalog.Schema) bool { return s.Materialized }
func hasHistory(s *catalog.Schema) bool     { return s.History != nil }
