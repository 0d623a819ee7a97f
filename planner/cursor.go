package planner

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// Cursor is a reader's position in an object's commits: the last ordinal that it has read, or "" before its first read.
type Cursor struct {
	// Name is the stored one, which has the source in it.
	Name   string
	Source *catalog.Schema
	// To is the same as From if a step moves the cursor.
	From, To string
	// After is the ordinal that it has read up to.
	After int64
	// SplitsWrites is true if the transaction writes the source both before and after the step that moves the cursor.
	// The time then goes on by a microsecond, since a commit's rows are known by their transaction and their time.
	SplitsWrites bool
}

// CursorFacts is a cursor's position, and the commits after it.
type CursorFacts struct {
	// Stored is under the cursor's name. Position is the same or, if that is empty, the one from before the source was renamed.
	Stored, Position string
	Commits          CommitSummary
}

// HistoryCursor is the stored name of the action's cursor, if that is on an object's history.
func (a Action) HistoryCursor() (name string, ok bool) {
	if a.Cursor == "" || a.relation == nil {
		return "", false
	}
	return a.cursorOn(a.relation.Schema.Name), true
}

// FormerCursor is the name that HistoryCursor had before its source was renamed, or "".
func (a Action) FormerCursor() string {
	if a.relation.Schema.RenamedFrom == "" {
		return ""
	}
	return a.cursorOn(a.relation.Schema.RenamedFrom)
}

// cursorOn gives a stored format.
func (a Action) cursorOn(schema string) string {
	return fmt.Sprintf("changes/%s/%s/%s", a.relation.Schema.Dataset.ID, schema, a.Cursor)
}

// CommitsAfter is the query for the action's CursorFacts.
func (a Action) CommitsAfter(position string) CommitQuery {
	after, _ := strconv.ParseInt(position, 10, 64) // The first read has none.
	return CommitQuery{Schema: a.relation.Schema, After: after}
}

func checkCursor(a txn.Action) error {
	switch {
	case a.Cursor == "":
	case !txn.ValidID(a.Cursor):
		return invalid("A cursor's name has at most %d characters, and no control character", txn.MaxIDLength)
	case a.Query != "" || a.DeleteMissing:
		return invalid("A cursor reads only what is new, so it cannot go with query or deleteMissing")
	case a.Operation == txn.Assert || a.Source == "" && a.Format == "" || a.Data != nil:
		return notForCursor()
	}
	return nil
}

func notForCursor() error {
	return invalid("A cursor goes with an action that loads or exports a folder of files, or an object with history")
}

// resolveCursor points the action at its source's history.
func (a *Action) resolveCursor() error {
	switch {
	case a.Cursor == "":
		return nil
	case a.relation == nil:
		a.AllowEmpty = true
		return nil
	case a.relation.Schema == nil || a.relation.Schema.History == nil:
		return notForCursor()
	}
	a.relation.RelationID = HistoryOf(a.relation.Schema)
	return nil
}

// readChanges gives a copy of the action that reads the changes after its cursor, and adds that to the plan.
// moveFirst is set if the step is to move it, which lets it see the transaction's earlier actions.
func (p *Plan) readChanges(a Action, facts CursorFacts) (_ Action, moveFirst *Cursor) {
	name, ok := a.HistoryCursor()
	if !ok {
		return a, nil
	}
	read := &HistoryRead{
		Kind: Changes, Commits: a.CommitsAfter(facts.Position), Listed: facts.Commits.Unlisted == 0,
		Everything: facts.Position == "" || facts.Commits.Gaps > 0,
	}
	read.UpTo = max(read.Commits.After, facts.Commits.LastOrdinal)
	cursor := Cursor{Name: name, Source: a.relation.Schema, From: facts.Stored, After: read.Commits.After, To: strconv.FormatInt(read.UpTo, 10)}
	if cursor.Source.Dataset == p.Dataset {
		read.Cursor, cursor.To, moveFirst = name, cursor.From, &cursor
	}
	a.relation = new(*a.relation)
	a.relation.FromHistory = read
	if slices.ContainsFunc(p.Cursors, func(other Cursor) bool { return other.Name == name }) {
		return a, nil
	}
	p.Cursors = append(p.Cursors, cursor)
	return a, moveFirst
}

// noteSplitWrites sets SplitsWrites, once the plan has all of its steps.
func (p *Plan) noteSplitWrites() {
	for i, step := range p.Steps {
		if cursor := step.Cursor; cursor != nil {
			writesSource := func(s Step) bool { return s.Write != nil && s.Write.Target.Schema == cursor.Source }
			cursor.SplitsWrites = slices.ContainsFunc(p.Steps[:i], writesSource) && slices.ContainsFunc(p.Steps[i:], writesSource)
		}
	}
}

// leaveOutDeletions keeps from a write the deletions that it would take for something else.
func (w *Write) leaveOutDeletions() {
	source, target := w.Input.Relation.Schema, w.Target.Schema
	readsProperty := func(f Field) bool {
		return f.Identifies && f.From != nil && slices.ContainsFunc(source.Properties, func(p *catalog.Property) bool { return p.Column == f.From.Name })
	}
	readsMarker := func(f Field) bool {
		return f.From != nil && f.From.Name == source.Dataset.Naming.Render(catalog.Deleted)
	}
	isRemapped := func(f Field) bool {
		isSame := func(p *catalog.Property) bool { return p.Name == f.Name && f.From != nil && p.Column == f.From.Name }
		return f.Identifies && f.Source != f.Name && !slices.ContainsFunc(source.Properties, isSame)
	}
	makesSameIDs := target.IDExpression.ReadsRow() && reflect.DeepEqual(target.IDExpression, source.IDExpression) && !slices.ContainsFunc(w.Input.Fields, isRemapped)
	read := *w.Input.Relation.FromHistory
	if isRecord(target) {
		read.WithoutDeleted = !slices.ContainsFunc(w.Input.Fields, readsMarker)
	} else {
		read.WithoutErased = slices.ContainsFunc(w.Input.Fields, readsProperty) && !makesSameIDs
	}
	w.Input.Relation.FromHistory = &read
}

func (in *Input) readsChanges() bool {
	return in.Relation != nil && in.Relation.FromHistory != nil && in.Relation.FromHistory.Kind == Changes
}

// copiesOrderedChanges is true if the source has already decided which row of each id wins, perhaps by a REVERT.
func (a Action) copiesOrderedChanges(target *catalog.Schema) bool {
	if _, ok := a.HistoryCursor(); !ok {
		return false
	}
	_, mapsID := a.ColumnMapping[catalog.ID]
	keepsIDs := target.Versioned() && !mapsID && (!target.IDExpression.ReadsRow() || target.Name == a.relation.Schema.Name)
	return keepsIDs && len(a.relation.Schema.OrderBy) > 0
}
