package planner

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// Erasure removes the rejects of a write's keys, and leaves of their history one deletion with no values.
// If the input has versions, that deletion is at the row's version, and later ones stay.
type Erasure struct {
	// HasHistory is true if the target has a history table, though it may no longer be kept.
	HasHistory bool
	// Columns is those of that table that hold values, of removed properties too.
	Columns []string
}

func planErasure(target *catalog.Schema, facts Facts) *Erasure {
	columns := facts.Columns[HistoryOf(target)]
	erasure := &Erasure{HasHistory: target.Versioned() && len(columns) > 0}
	for _, column := range columns {
		isOwn := func(p *catalog.Property) bool {
			return p.Column == column.Name && !slices.Contains(target.Properties, p)
		}
		if !slices.ContainsFunc(target.HistoryColumns(), isOwn) {
			erasure.Columns = append(erasure.Columns, column.Name)
		}
	}
	return erasure
}

func (a Action) deletesByScope() bool { return deletesByScope(a.Action) }

func deletesByScope(a txn.Action) bool {
	return a.Scope != nil && (a.Operation == txn.Delete || a.Operation == txn.Erase)
}

// scopeSource makes the target's named query the action's source. A record's rows have no key, so its scope is cleared instead.
func (r resolver) scopeSource(a *Action) error {
	if isRecord(a.target) {
		a.Data = jsontext.Value("[]")
		return nil
	}
	own := Action{Action: txn.Action{Source: a.Target, Query: a.Scope.Query, Arguments: a.Scope.Arguments}}
	if err := r.schemaSource(&own); err != nil {
		return err
	}
	a.relation = own.relation
	if a.Operation == txn.Erase && hasHistory(a.target) {
		a.relation.FromHistory = &HistoryRead{Kind: WithDeleted}
	}
	return nil
}

// Erased names the schemas whose history the plan erases from.
func (p *Plan) Erased() (names []string) {
	for _, step := range p.Steps {
		if w := step.Write; w != nil && w.Erasure != nil && !slices.Contains(names, w.Target.Schema.Name) {
			names = append(names, w.Target.Schema.Name)
		}
	}
	return names
}
