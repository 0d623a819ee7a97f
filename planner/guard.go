package planner

import (
	"slices"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// Guard is a check that the database makes before a write changes anything.
type Guard struct {
	Check Check
	// Subject is the field or the property that is checked, if it is one.
	Subject string
	// Rename is set for ClearedValue.
	Rename *binding.Rename
	// Range is set for the guards on an action's counts.
	Range *txn.CountRange
}

// Rejects reports whether a row that violates the guard can be set aside.
func (g Guard) Rejects() bool {
	return slices.Contains([]Check{FaultyRow, FieldCastFailure, ZeroDivisor, ValueCastFailure, NoKey, NoVersion, NoOrder, DeletionWithoutOrder, MarkedRow, MissingValue}, g.Check)
}

// Check is what violates a guard.
type Check uint8

// A row that deletes passes the checks of fields and values that do not identify it.
const (
	FieldCastFailure     Check = iota // the relation's value cannot become the field's type exactly
	ValueCastFailure                  // the assignment's value cannot become its property's, or its column's, type exactly
	NoKey                             // the key's part is null
	NoVersion                         // the row's version is null
	MarkedRow                         // the row deletes, in an operation that cannot
	MissingValue                      // a value that the row would write is null
	RepeatedKey                       // an earlier row has the key
	VersionClash                      // an earlier row has the key and the version or the Order, and other values
	TakenKey                          // the key was made up, and the target or another row has it
	NoRows                            // the input is empty or, in a sequence, a file that is yet to be applied is
	TooManyDeletes                    // deleteMissing would delete too much
	ClearedValue                      // a row of a file that may have the property under another name would replace its stored value
	FaultyRow                         // the row was staged with a fault
	FaultyInput                       // the input has a fault that cannot be set aside, so this is always violated
	TooManyRejects                    // the write's rejects or, with a Range, the action's are past a limit
	UnexpectedCount                   // one of the action's counts is out of its Range
	NoOrder                           // the row's value for a part of its Order is null
	DeletionWithoutOrder              // the same in a row that deletes
	ChangedRow                        // the row has changed since the transaction that is reverted
	LostVersions                      // history no longer has all that the transaction wrote
	ZeroDivisor                       // the property's expression divides by zero; without rejects, the database's own error says so
)

func (w *Write) guard(a Action, m semantics) {
	add := func(check Check, subject string) { w.Guards = append(w.Guards, Guard{Check: check, Subject: subject}) }
	if w.Rejects != nil && w.Input.Streamed() {
		add(FaultyRow, "")
	}
	if !w.Input.Streamed() {
		for _, field := range w.fieldsInGuardOrder() {
			if field.From != nil {
				add(FieldCastFailure, field.Name)
			}
		}
	}
	for _, assignment := range w.Values {
		if w.Rejects != nil && assignment.Fallback.Divides() {
			add(ZeroDivisor, assignment.Property.Name)
		}
	}
	for _, assignment := range w.Assignments() {
		if assignment.Fallback != nil || w.Target.Schema.Bound {
			add(ValueCastFailure, assignment.Property.Name)
		}
	}
	for _, key := range w.Key {
		add(NoKey, key.Property.Name)
	}
	if w.Repeats == HighestVersion {
		add(NoVersion, catalog.Version)
	}
	if w.Input.Has(catalog.Deleted) && len(w.Key) > 0 && !slices.ContainsFunc(w.Rules, obeysMarker) {
		add(MarkedRow, catalog.Deleted)
	}
	for _, assignment := range w.Order {
		add(NoOrder, assignment.Property.Name)
		// History keeps no values of an erased row, whose deletion must get through all the same.
		if w.Can(NoteDeletion) && !w.Input.readsChanges() {
			add(DeletionWithoutOrder, assignment.Property.Name)
		}
	}
	if w.Undo() != nil && !a.SkipChanged {
		add(ChangedRow, "")
		add(LostVersions, "")
	}
	for _, assignment := range w.Values {
		if assignment.Property.Required || assignment.Column.NotNull {
			add(MissingValue, assignment.Property.Name)
		}
	}
	if len(w.Key) > 0 && !m.mayRepeat {
		add(RepeatedKey, "")
	}
	if w.ChecksTies() {
		add(VersionClash, "")
	}
	if w.Target.Schema.Versioned() && (w.Key[0].Fallback != nil || w.Key[0].Sequence != nil) {
		add(TakenKey, "")
	}
	if w.Rejects != nil {
		add(TooManyRejects, "")
	}
	if w.DeleteMissing != nil && !a.AllowEmpty {
		add(NoRows, "")
	}
	if w.DeleteMissing != nil {
		add(TooManyDeletes, "")
	}
}

// ChecksTies reports whether rows that tie for a key must be equal. A table's have no place that could decide.
func (w *Write) ChecksTies() bool {
	return w.Repeats == HighestVersion || w.Repeats == HighestOrder && w.Input.Relation != nil
}

// fieldsInGuardOrder puts first the fields that keep a row from being set aside, since a row reports only its first violation.
func (w *Write) fieldsInGuardOrder() []Field {
	var first, rest []Field
	for _, field := range w.Input.Fields {
		if w.NeedsToRead(field) {
			first = append(first, field)
		} else {
			rest = append(rest, field)
		}
	}
	return append(first, rest...)
}

// NeedsToRead reports whether a row cannot be set aside without the field. deleteMissing would take its id for missing.
func (w *Write) NeedsToRead(field Field) bool {
	return w.Rejects != nil && w.DeleteMissing != nil && field.Identifies && field.Name != catalog.Deleted
}

// GuardRenames adds the guards that only reading the whole input can call for. It replaces those of an earlier reading.
func (w *Write) GuardRenames(renames []binding.Rename) {
	w.Guards = slices.DeleteFunc(w.Guards, func(g Guard) bool { return g.Check == ClearedValue })
	if w.Partial || !w.Can(Update) || w.Later != nil { // In order, it would have inserted the rows that it replaces.
		return
	}
	for _, rename := range renames {
		if slices.ContainsFunc(w.Values, func(a Assignment) bool { return a.Property.Name == rename.Field && a.Fallback == nil }) {
			w.Guards = append(w.Guards, Guard{Check: ClearedValue, Subject: rename.Field, Rename: &rename})
		}
	}
}

func obeysMarker(r Rule) bool { return slices.Contains(r.When, Marked) }
