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
	return s.Kind == catalog.Object && planner.LoadsRows(a) && a.Operation != txn.InsertRecord && (a.Target == "" || a.Target == s.Name)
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
		for i, load := range f.All {
			appends := load.Operation == txn.InsertRecord && load.Target == target.Name
			if !readsFiles(load) || !mayWrite(load, target) && !appends || deletes(load) {
				continue
			}
			for j, other := range f.All {
				if obstacle := f.obstacleTo(i, j, target, readsFiles(other)); obstacle != "" {
					return obstacle
				}
			}
		}
	}
	return ""
}

// obstacleTo is Obstacle for the i-th action, which loads the target from the files, beside the j-th.
func (f FeedActions) obstacleTo(i, j int, target *catalog.Schema, readsFiles bool) string {
	load, other := f.All[i], f.All[j]
	switch {
	case !readsFiles:
		// The later files' rows would go, and not come back. In a staging table they have served their purpose.
		isStaging := slices.ContainsFunc(f.All[i:], func(a txn.Action) bool { return a.Source == target.Name && planner.LoadsRows(a) && !deletes(a) })
		// Beside a load that keeps no order, a list of ids from elsewhere does no harm. A choice among the table's own rows does.
		isHarmful := f.lastFileWins(load, target) || other.Scope != nil || other.Source == target.Name && other.SourceDatasetID == ""
		if j < i && deletes(other) && other.Target == target.Name && isHarmful && !isStaging {
			return "delete other rows of " + target.Name + " before they load it"
		}
	case !mayWrite(other, target) || !deletes(other) && !(f.lastFileWins(load, target) && f.lastFileWins(other, target)):
	case !takeSameIDs(load, other, target): // One cannot tell which rows the other has written from a later file.
		return "take the ids of " + target.Name + " from different columns"
	case deletes(other) && (j > i || len(target.OrderBy) > 0 || load.Operation == txn.Rollup || load.Rejects != nil):
		// The deletion can leave an id to a later file only if the load is sure to do the same.
		return "both delete and load the ids of " + target.Name
	}
	return ""
}

func takeSameIDs(a, b txn.Action, target *catalog.Schema) bool {
	return !slices.ContainsFunc(target.Columns(), func(p *catalog.Property) bool {
		identifies := slices.Contains(target.Key, p) || target.IDExpression.Reads(p.Name)
		return identifies && cmp.Or(a.ColumnMapping[p.Name], p.Name) != cmp.Or(b.ColumnMapping[p.Name], p.Name)
	})
}
