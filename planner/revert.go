package planner

import (
	"slices"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// ChangedField is true in the rows of an Undo that cannot be restored, or have changed since.
const ChangedField = "_changed"

// RevertFacts is what a transaction wrote to each schema.
type RevertFacts []Written

// Written is a number of rows of a schema. The caller adds the Commits.
type Written struct {
	Query   CommitQuery
	Rows    int64
	Commits CommitSummary
}

// WrittenBy lists what reverting a transaction has to restore. result is nil if the ledger does not have the id.
func WrittenBy(dataset *catalog.Dataset, id string, result *txn.Result) (facts RevertFacts, err error) {
	refuse := func(reason string, args ...any) error {
		return invalid("The transaction %s cannot be reverted: "+reason, append([]any{txn.Quote(id)}, args...)...)
	}
	if result == nil {
		return nil, refuse("the ledger of %s does not have it. It may be running, or older than worker.retention", dataset.Name)
	} else if result.Status != txn.Succeeded {
		return nil, refuse("it is %s, and so wrote nothing", result.Status)
	}
	for _, action := range result.ActionResults {
		switch action.Operation { //nolint:exhaustive // The others have counts, or write no rows.
		case txn.Call:
			return nil, refuse("it calls a procedure, whose writes have no history")
		case txn.Erase:
			return nil, refuse("it has an ERASE, whose values are gone")
		}
		for _, target := range targetsOf(action) {
			schema, err := dataset.Schema(presentName(dataset, target.Target))
			switch {
			case target.RowsAffected == 0 && (err != nil || schema.History == nil || len(schema.OrderBy) == 0):
				continue // With orderBy, it may still have noted deletions.
			case err != nil:
				return nil, refuse("it wrote to %s, which is no longer in the package", target.Target)
			case schema.History == nil:
				return nil, refuse("it wrote to %s, which has no history", schema.Name)
			}
			at := slices.IndexFunc(facts, func(w Written) bool { return w.Query.Schema == schema })
			if at < 0 {
				at, facts = len(facts), append(facts, Written{Query: CommitQuery{Schema: schema, Transaction: id}})
			}
			facts[at].Rows += target.RowsAffected
		}
	}
	return facts, nil
}

func presentName(dataset *catalog.Dataset, name string) string {
	if i := slices.IndexFunc(dataset.Schemas, func(s *catalog.Schema) bool { return s.RenamedFrom == name }); i >= 0 {
		return dataset.Schemas[i].Name
	}
	return name
}

func targetsOf(action txn.ActionResult) []txn.TargetResult {
	if action.Target != nil && action.Counts != nil {
		return []txn.TargetResult{{Target: *action.Target, RowsAffected: action.Counts.Affected()}}
	}
	return action.Targets
}

func planRevert(a Action, found RevertFacts, facts Facts) (steps []Step, err error) {
	for _, written := range found {
		schema := written.Query.Schema
		a.relation = &Relation{RelationID: HistoryOf(schema), FromHistory: &HistoryRead{
			Kind: Undo, Commits: written.Query, Listed: written.Commits.Unlisted == 0, Written: written.Rows, HasCommits: written.Commits.Count > 0,
		}}
		write, err := planWrite(a, part{target: schema}, facts)
		if err != nil {
			return nil, err
		}
		steps = append(steps, Step{Write: write})
	}
	return steps, nil
}

// Undo is what the write reverts, or nil.
func (w *Write) Undo() *HistoryRead {
	if r := w.Input.Relation; r != nil && r.FromHistory != nil && r.FromHistory.Kind == Undo {
		return r.FromHistory
	}
	return nil
}

func changedField() Field {
	boolean := value.Of(value.Boolean)
	return Field{Name: ChangedField, Source: ChangedField, Type: boolean, From: &Column{Name: ChangedField, Type: boolean, Size: -1}}
}
