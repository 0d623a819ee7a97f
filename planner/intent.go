package planner

import (
	"cmp"
	"slices"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// tablesBehind takes a procedure to write all that it uses. The order is the same for every dataset.
func tablesBehind(schemas []*catalog.Schema) []*catalog.Schema {
	var tables []*catalog.Schema
	for _, s := range schemas {
		if s.Kind != catalog.Procedure {
			tables = append(tables, s)
			continue
		}
		for _, used := range s.Uses {
			if used.HasTable() {
				tables = append(tables, used)
			}
		}
	}
	slices.SortFunc(tables, func(a, b *catalog.Schema) int { return cmp.Compare(a.Table.String(), b.Table.String()) })
	return slices.CompactFunc(tables, func(a, b *catalog.Schema) bool { return a.Table == b.Table })
}

// DescribeRequest is a relation whose columns the caller must look up.
type DescribeRequest struct {
	Action   int
	Relation RelationID
	Executor *catalog.Executor
	// Optional is true if the relation need not exist.
	Optional bool
}

// RelationsToDescribe lists the relations whose columns only the database knows, given the files that were found.
func (in *Intent) RelationsToDescribe(files map[int][]FileSet) []DescribeRequest {
	var requests []DescribeRequest
	add := func(action int, id RelationID, executor *catalog.Executor) {
		// Another dataset may not be deployed yet, which is best found out by asking.
		known := id.Schema != nil && id.Schema.Owned() && !id.IsQuery() && id.Schema.Dataset == in.Dataset
		if !known && !slices.ContainsFunc(requests, func(r DescribeRequest) bool { return r.Relation == id }) {
			requests = append(requests, DescribeRequest{Action: action, Relation: id, Executor: executor})
		}
	}
	for i, a := range in.Actions {
		if a.relation != nil {
			add(i, a.relation.RelationID, cmp.Or(a.remote, in.Executor))
		}
		for _, part := range in.parts(a, files[i]) {
			if part.target.Bound {
				add(i, RelationID{part.target, part.target.Table}, in.Executor)
			}
			if a.Operation == txn.Erase && part.target.Versioned() {
				requests = append(requests, DescribeRequest{i, HistoryOf(part.target), in.Executor, !hasHistory(part.target)})
			}
		}
	}
	return requests
}

// part is an action's work on one schema.
type part struct {
	target *catalog.Schema
	FileSet
}

func (in *Intent) parts(a Action, found []FileSet) []part {
	if len(found) == 0 && a.target != nil {
		return []part{{target: a.target}}
	}
	var parts []part
	for _, set := range found {
		if target, err := in.Dataset.Schema(set.Schema); err == nil {
			parts = append(parts, part{target, set})
		}
	}
	return parts
}

// Plan makes the plan. The error is a *txn.Error.
func (in *Intent) Plan(facts Facts) (*Plan, error) {
	plan := &Plan{Dataset: in.Dataset, DryRun: in.DryRun}
	var written, checked []*catalog.Schema
	for i, a := range in.Actions {
		a, cursor := plan.readChanges(a, facts.Cursors[i])
		steps, err := in.steps(i, a, facts)
		if err != nil {
			return nil, txn.InAction(i, err)
		}
		for _, step := range steps {
			step.Action, step.Operation, step.Cursor = i, a.Operation, cursor
			if step.Write != nil {
				step.Write.Preview = in.Preview
			}
			switch {
			case step.Write != nil || step.Call != nil:
				written = append(written, step.Subject())
			case a.remote != nil:
				plan.RemoteReads = append(plan.RemoteReads, step)
				continue
			case step.Assert != nil:
				checked = append(checked, tablesRead(step.Subject())...)
			}
			plan.Steps = append(plan.Steps, step)
		}
		plan.actions = append(plan.actions, a.Action)
	}
	plan.noteSplitWrites()
	plan.Written, plan.Locked = tablesBehind(written), tablesBehind(append(checked, written...))
	return plan, nil
}

func (in *Intent) steps(index int, a Action, facts Facts) ([]Step, error) {
	found := facts.Files[index]
	switch {
	case a.Operation == txn.Revert:
		steps, err := planRevert(a, facts.Reverts[index], facts)
		if err != nil {
			return nil, err
		}
		return steps, guardAction(a, steps)
	case a.Operation == txn.Call:
		return []Step{{Call: &Call{a.target, a.arguments}}}, nil
	case a.Operation == txn.Export:
		export, err := planExport(a, facts)
		return []Step{{Export: export}}, err
	case a.Operation == txn.Assert:
		assert, err := planAssert(a, facts)
		return []Step{{Assert: assert}}, err
	case a.Search != nil && len(found) == 0 && !a.AllowEmpty:
		return nil, noInput(a.LocationURI)
	}
	var steps []Step
	for _, part := range in.parts(a, found) {
		if err := checkReplicable(a.Operation, part.target); err != nil {
			return nil, err
		}
		for _, uri := range part.URIs {
			if err := checkFound(in.Dataset.Location, uri); err != nil {
				return nil, err
			}
		}
		if !KeepsFirstFile(a.Operation, part.target) || in.writers(part.target) > 1 {
			part.Later = nil // With another writer, history cannot tell which action a version is from.
		}
		write, err := planWrite(a, part, facts)
		if err != nil {
			return nil, err
		}
		steps = append(steps, Step{Write: write})
	}
	return steps, guardAction(a, steps)
}
