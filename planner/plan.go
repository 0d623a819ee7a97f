// Package planner decides what a request means. Resolve checks it against the catalog; the caller then
// gathers the facts that the Intent asks for; and Intent.Plan gives plain data that a dialect renders as SQL.
// The package does no I/O and writes no SQL.
package planner

import (
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/partition"
	"github.com/depot/depot/internal/txn"
)

// Plan is one transaction's work.
type Plan struct {
	Dataset *catalog.Dataset
	// Steps run in order. An action has one, or one for each schema that it covers.
	Steps []Step
	// RemoteReads are the exports and checks that read another location, so the dataset's engine has no part in them.
	RemoteReads []Step
	// Written is the tables that the steps may write, and Locked is those and the ones that they check.
	// Both are in the one order in which every transaction locks tables.
	Written, Locked []*catalog.Schema
	// Cursors is those on objects' history, each once.
	Cursors []Cursor
	// DryRun rolls back in place of the commit.
	DryRun bool

	actions []txn.Action
	// origin is the plan that WithData has copied, if it has.
	origin *Plan
}

// WithData copies a plan that is one write of inline rows, and has not been run. The copy has other rows.
func (p *Plan) WithData(data jsontext.Value) *Plan {
	plan, step, write := *p, p.Steps[0], *p.Steps[0].Write
	write.Input.Data, write.Guards = data, slices.Clone(write.Guards)
	step.Write = &write
	plan.Steps, plan.origin = []Step{step}, p
	return &plan
}

// DiffersOnlyInRows reports whether the two plans do the same with the rows that came in their requests, and read no others.
func (p *Plan) DiffersOnlyInRows(other *Plan) bool {
	if slices.ContainsFunc(p.Steps, Step.hasOwnGuards) || slices.ContainsFunc(other.Steps, Step.hasOwnGuards) {
		return false
	}
	return p.origin != nil && p.origin == other.origin || p.Dataset == other.Dataset && slices.EqualFunc(p.actions, other.actions, func(a, b txn.Action) bool {
		inline := a.Data != nil && b.Data != nil
		a.Data, b.Data = nil, nil
		return inline && reflect.DeepEqual(a, b)
	})
}

// Step is exactly one of a write, a call, an export and a check.
type Step struct {
	Action    int
	Operation txn.Operation
	Write     *Write
	Call      *Call
	Export    *Export
	Assert    *Assert
	// Cursor, if set, is to be moved to its source's last commit just before the step, which reads up to there.
	Cursor *Cursor
}

// Write changes one table. Each row of the input gets a key and values, passes the guards,
// is matched to the target by its key, and takes the row action of the first rule that holds.
// Then come the deletes, the updates and the inserts, in that order.
type Write struct {
	Target Relation
	Input  Input
	// Key is empty for a target whose rows have no identity.
	Key    []Assignment
	Values []Assignment
	// Partial keeps the stored value wherever the row gives none.
	Partial bool
	// Repeats says which row counts where several have one key.
	Repeats Repeats
	// Applied, unless it is nil, says which of the input's files earlier transactions have written. The table must then end
	// as if all had been applied one after another: a later file's row outranks an earlier one's or, in a Partial write,
	// the values that it gives do. The rows of applied files are not written, counted or guarded.
	Applied []bool
	// Later is the transactions that have run, though they count as coming after this one.
	Later []string
	// Rules end with one that always holds.
	Rules []Rule
	// DeleteMissing deletes the target's rows that the input lacks.
	DeleteMissing *DeleteMissing
	// Clear first deletes the target's rows in ClearScope or, if that is nil, all of them.
	Clear      bool
	ClearScope *expr.Node
	// Order is those of the Values that rank a key's rows, if Repeats is HighestOrder.
	Order []Assignment
	// Erasure, if set, then removes what else holds the values of the input's keys.
	Erasure *Erasure
	// Guards fail the transaction. For each row, the first that is violated is the one reported.
	Guards []Guard
	// Rejects, if set, turns a row that violates a guard into a reject, where Guard.Rejects says so.
	Rejects *txn.RejectLimits
	// ActionWrites is set on an action's last write. It is how many there are, whose counts the guards on the action add up.
	ActionWrites int
	// Preview asks for some of the changed rows, before and after.
	Preview bool

	operation txn.Operation
	faults    faults
}

// Assignment is how one of the target's columns gets its value. Its expressions read the input's fields.
type Assignment struct {
	Property *catalog.Property
	// Column has the type that the table really has, which for a bound object may be narrower than the property's.
	Column Column
	Value  *expr.Node
	// Fallback, or else the next number of Sequence, is used where Value is null, unless the row deletes.
	Fallback *expr.Node
	Sequence *catalog.Schema
}

// Repeats is a way to choose among rows that have one key.
type Repeats uint8

// The ways.
const (
	FirstRow Repeats = iota // any other violates a RepeatedKey guard, if there is one
	LastRow
	HighestVersion // which also becomes the row's version
	HighestOrder   // and of those the last
)

// Rule gives a row its row action if all of the conditions hold.
type Rule struct {
	When []Condition
	Then RowAction
}

// Condition is a fact about an input row and the stored row that has its key.
type Condition uint8

// The conditions.
const (
	Marked       Condition = iota // the row's _deleted is true
	Absent                        // no stored row has the key
	Differs                       // writing the row would change a value
	Stale                         // the row's version is not above the last one stored, a deletion included
	Older                         // the row's Order is below the stored row's or, without one, below that of one of the key's deletions
	FromLater                     // one of the Later transactions wrote the stored row
	ChangedSince                  // the stored row is not as the transaction that is reverted left it
)

// RowAction is what becomes of a row.
type RowAction string

// The row actions. Three are for a key that the target lacks, and count as not found: Tombstone writes a deletion to
// history, NoteDeletion remembers its Order, and EraseOnly leaves the work to the Erasure.
const (
	Insert       RowAction = "insert"
	Update       RowAction = "update"
	Delete       RowAction = "delete"
	Tombstone    RowAction = "tombstone"
	Keep         RowAction = "keep"
	NotFound     RowAction = "not found"
	Reject       RowAction = "reject"
	NoteDeletion RowAction = "note deletion"
	EraseOnly    RowAction = "erase only"
)

// DeleteMissing is MERGE's option of that name.
type DeleteMissing struct {
	// Scope is a condition on the target's rows, or nil for all of them.
	Scope *expr.Node
	// It is too much to delete more than both FreeRows and MaxPercent of the rows in scope.
	FreeRows   int
	MaxPercent float64
}

// Can reports whether any row may get the row action.
func (w *Write) Can(action RowAction) bool {
	return action == Delete && w.DeleteMissing != nil || action == Reject && w.Rejects != nil || action == Keep && w.Applied != nil ||
		slices.ContainsFunc(w.Rules, func(r Rule) bool { return r.Then == action })
}

// AddsToHistory reports whether the write may give history rows of its transaction.
func (w *Write) AddsToHistory() bool {
	return w.Target.Schema.History != nil && slices.ContainsFunc([]RowAction{Insert, Update, Delete, Tombstone}, w.Can)
}

// IsPerKey reports whether the write changes only the rows that have the input's keys, each by what the input and the target
// have for that key alone, and reports only counts. Two such writes to disjoint keys do the same as one write of both inputs.
func (w *Write) IsPerKey() bool {
	makesUpKeys := slices.ContainsFunc(w.Key, func(a Assignment) bool { return a.Fallback != nil || a.Sequence != nil })
	checksWholeInput := w.Rejects != nil || w.ActionWrites > 0 || w.Undo() != nil || w.hasOwnGuards()
	writesMore := w.DeleteMissing != nil || w.Clear || w.Erasure != nil
	return len(w.Key) > 0 && w.Applied == nil && w.Later == nil && !w.Preview && !makesUpKeys && !checksWholeInput && !writesMore
}

// Tests reports whether one of the rules has the condition.
func (w *Write) Tests(condition Condition) bool {
	return slices.ContainsFunc(w.Rules, func(r Rule) bool { return slices.Contains(r.When, condition) })
}

// Assignments is the key and then the values.
func (w *Write) Assignments() []Assignment { return slices.Concat(w.Key, w.Values) }

// Call runs a procedure.
type Call struct {
	Procedure *catalog.Schema
	Arguments map[string]*expr.Node // literals
}

// Export writes rows to files.
type Export struct {
	Input   Input
	URI     string
	Format  txn.Format
	Options txn.ExportOptions
	// Keys is the partition columns, by which the rows must come sorted.
	Keys partition.Keys
}

// Results is an entry for each action, with zero counts for txn.Result.Count to fill.
func (p *Plan) Results() []txn.ActionResult {
	results := make([]txn.ActionResult, len(p.actions))
	for i, action := range p.actions {
		results[i].Operation = action.Operation
		if isWrite(action.Operation) {
			results[i].RowsAffected, results[i].Counts = new(int64), &txn.Counts{}
		}
	}
	for _, step := range slices.Concat(p.Steps, p.RemoteReads) {
		result := &results[step.Action]
		if step.Write != nil {
			result.Ignore(step.Write.Input.Ignored)
		}
		result.Targets = append(result.Targets, txn.TargetResult{Target: step.Subject().Name})
	}
	for i := range results {
		if result := &results[i]; len(result.Targets) == 1 {
			result.Target, result.Targets = &result.Targets[0].Target, nil
		}
	}
	return results
}

// hasOwnGuards is true if the step's rows have called for guards.
func (s Step) hasOwnGuards() bool { return s.Write != nil && s.Write.hasOwnGuards() }

func (w *Write) hasOwnGuards() bool {
	return slices.ContainsFunc(w.Guards, func(g Guard) bool { return g.Check == ClearedValue || g.Check == FaultyInput })
}

// LocalSource is the relation that the step reads in the transaction's own database, or nil.
func (s Step) LocalSource() *Relation {
	if input := s.Input(); input != nil && !input.Streamed() {
		return input.Relation
	}
	return nil
}

// Input is what the step reads. It is nil for a call.
func (s Step) Input() *Input {
	switch {
	case s.Write != nil:
		return &s.Write.Input
	case s.Export != nil:
		return &s.Export.Input
	case s.Assert != nil:
		return &s.Assert.Input
	}
	return nil
}

// OrderBy is the positions of the input's fields by which its rows must come sorted.
func (s Step) OrderBy() []int {
	if s.Export == nil {
		return nil
	}
	return s.Export.Keys.Positions()
}

// Subject is the schema that the step writes, calls, exports or checks.
func (s Step) Subject() *catalog.Schema {
	switch {
	case s.Call != nil:
		return s.Call.Procedure
	case s.Write == nil:
		return s.Input().Relation.Schema
	}
	return s.Write.Target.Schema
}
