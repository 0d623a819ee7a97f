package runner

import (
	"cmp"
	"slices"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// FeedActions is a trigger's actions. It tells what one that reads the feed's files must do about a file that comes late.
type FeedActions struct {
	Dataset *catalog.Dataset
	All     []txn.Action
}

// NeedOrder reports whether a table ends otherwise if two files reach the action the other way round.
func (f FeedActions) NeedOrder(a txn.Action) bool {
	return f.RereadLater(a) || f.anyTarget(a, func(s *catalog.Schema) bool { return planner.KeepsFirstFile(a.Operation, s) })
}

// RereadLater reports whether the action must read the later files too, to leave their ids alone in any of its targets.
func (f FeedActions) RereadLater(a txn.Action) bool {
	return f.anyTarget(a, func(s *catalog.Schema) bool { return f.lastFileWins(a, s) })
}

func (f FeedActions) anyTarget(a txn.Action, holds func(*catalog.Schema) bool) bool {
	return slices.ContainsFunc(f.Dataset.Schemas, func(s *catalog.Schema) bool { return mayWrite(a, s) && holds(s) })
}

func mayWrite(a txn.Action, s *catalog.Schema) bool {
	return s.Kind == catalog.Object && planner.LoadsRows(a) && (a.Target == "" || a.Target == s.Name)
}

// lastFileWins is false of a snapshot, DMS files and a target with orderBy, which have their own rules.
// Deletions can come in any order, unless another action puts rows back.
func (f FeedActions) lastFileWins(a txn.Action, target *catalog.Schema) bool {
	if deletes(a) {
		return slices.ContainsFunc(f.All, func(other txn.Action) bool { return mayWrite(other, target) && !deletes(other) })
	}
	return slices.Contains([]txn.Operation{txn.Upsert, txn.Merge, txn.Patch}, a.Operation) && !a.DeleteMissing && a.Format != txn.DMS && len(target.OrderBy) == 0
}

func deletes(a txn.Action) bool { return a.Operation == txn.Delete || a.Operation == txn.Erase }

// Obstacle says why the actions cannot put a late file in its place, or is empty. readsFiles is true of those that read the feed's.
func (f FeedActions) Obstacle(readsFiles func(txn.Action) bool) string {
	for _, target := range f.Dataset.Schemas {
		keepsOrder := func(a txn.Action) bool { return readsFiles(a) && mayWrite(a, target) && f.lastFileWins(a, target) }
		first := slices.IndexFunc(f.All, keepsOrder)
		if first < 0 {
			continue
		}
		// One action cannot tell which rows another has written from a later file.
		if slices.ContainsFunc(f.All, func(a txn.Action) bool { return keepsOrder(a) && !takeSameIDs(a, f.All[first], target) }) {
			return "take the ids of " + target.Name + " from different columns"
		}
		// The later files' rows would go, and not come back. In a staging table they have served their purpose.
		clears := func(a txn.Action) bool { return deletes(a) && !readsFiles(a) && a.Target == target.Name }
		isStaging := slices.ContainsFunc(f.All[first:], func(a txn.Action) bool { return a.Source == target.Name && planner.LoadsRows(a) && !deletes(a) })
		if slices.ContainsFunc(f.All[:first], clears) && !isStaging {
			return "delete other rows of " + target.Name + " before they load it"
		}
	}
	return ""
}

func takeSameIDs(a, b txn.Action, target *catalog.Schema) bool {
	return !slices.ContainsFunc(target.Columns(), func(p *catalog.Property) bool {
		identifies := slices.Contains(target.Key, p) || target.IDExpression.Reads(p.Name)
		return identifies && cmp.Or(a.ColumnMapping[p.Name], p.Name) != cmp.Or(b.ColumnMapping[p.Name], p.Name)
	})
}
