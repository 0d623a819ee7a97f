package planner

import (
	"slices"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

func checkReplicable(operation txn.Operation, target *catalog.Schema) error {
	if target.Dataset.Secondary == nil || hasHistory(target) {
		return nil
	}
	return invalid("%s on %s cannot be replicated to the secondary: a composite location takes only writes to objects with history",
		operation, target.Name)
}

// Replicate is the plan that brings a composite dataset's secondary up to date: for each named schema, a ROLLUP of
// the history that the transaction wrote or, if transaction is empty, of all history. reader reads the primary.
//
// Those that are also in erased then lose what the primary has erased. facts has the columns of their history on the secondary.
//
// Since a ROLLUP gives the same rows in any order, workers need not agree on which replicates first.
func Replicate(primary *catalog.Dataset, reader *catalog.Executor, schemas, erased []string, transaction string, facts Facts) (*Plan, error) {
	intent := Intent{Dataset: primary.Secondary}
	for _, name := range schemas {
		source, err := primary.Schema(name)
		if err != nil || source.History == nil {
			continue // The package has changed since the transaction committed.
		}
		target, err := primary.Secondary.Schema(name)
		if err != nil {
			return nil, err
		}
		history := &Relation{RelationID: RelationID{source, *source.History}}
		if transaction != "" {
			text := value.Of(value.String)
			history.Filter = expr.Apply(expr.Equal, value.Of(value.Boolean),
				expr.Read(catalog.Transaction, text), expr.Constant(text, value.Value{State: value.Present, Bytes: []byte(transaction)}))
		}
		intent.Actions = append(intent.Actions, Action{Action: txn.Action{Operation: txn.Rollup}, target: target, relation: history, remote: reader})
		if slices.Contains(erased, name) {
			deletions := *history
			deletions.FromHistory = &HistoryRead{Kind: Erased}
			intent.Actions = append(intent.Actions, Action{Action: txn.Action{Operation: txn.Erase}, target: target, relation: &deletions, remote: reader, erasesReplica: true})
		}
	}
	return intent.Plan(facts)
}
