package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/txn"
)

// Violation is a database's report of a violated guard.
type Violation struct {
	Guard int // an index into Guards
	// File and Line are the row's place, if the input is streamed.
	File int
	Line int64
	// Detail is the row's key or, for TooManyDeletes, "n of m".
	Detail string
}

// Failure words a violation for the user.
func (s Step) Failure(violation Violation) *txn.Error {
	w := s.Write
	guard := w.Guards[violation.Guard]
	failure := s.explain(guard, violation.Detail)
	failure.Action, failure.Column = &s.Action, guard.Subject
	if w.Input.Relation == nil && violation.Line > 0 {
		failure.Line = violation.Line
		if len(w.Input.Files) > 0 {
			failure.File = w.Input.Files[violation.File]
		}
	}
	return failure
}

func (s Step) explain(guard Guard, detail string) *txn.Error {
	w, subject, id := s.Write, guard.Subject, txn.Quote(detail)
	target, row := w.Target.Schema.Name, "a row"
	if detail != "" {
		row = "the row with id " + id
	}
	//exhaustive:ignore // The default is TooManyDeletes.
	switch guard.Check {
	case FieldCastFailure:
		return w.Input.CastFailure(slices.IndexFunc(w.Input.Fields, func(f Field) bool { return f.Name == subject }), row)
	case ValueCastFailure:
		return txn.Errorf(txn.InvalidValue, "In %s, %s does not fit %s exactly: change the value, or widen the type",
			row, subject, describeColumn(w.Target.Columns[subject]))
	case NoKey:
		if w.Target.Schema.IDExpression.ReadsRow() {
			return txn.Errorf(txn.NullID, "Null ID: a row for %s has no id, and lacks a value that the id expression needs", target)
		}
		return txn.Errorf(txn.NullID, "Null ID: a row for %s has no %s; every row needs one", target, subject)
	case NoVersion:
		return txn.Errorf(txn.InvalidValue, "ROLLUP needs a version in every row, and %s has none", row)
	case MarkedRow:
		return txn.Errorf(txn.InvalidValue, "%s cannot delete, and %s has _deleted true: use MERGE", s.Operation, row)
	case MissingValue:
		return txn.Errorf(txn.InvalidValue, "%s requires %s, and %s has no value for it", target, subject, row)
	case RepeatedKey:
		return txn.Errorf(txn.DuplicateID, "Duplicate ID %s in the source for %s: keep one row for each id", id, target)
	case VersionClash:
		return txn.Errorf(txn.DuplicateID, "Duplicate ID %s in the source for %s: two different rows have the same version", id, target)
	case TakenKey:
		return txn.Errorf(txn.DuplicateID, "Duplicate ID %s: it was generated for a new row, but %s already has it", id, target)
	case ClearedValue:
		return binding.Renamed(subject, subject, "so "+row+" would lose its stored value", guard.Rename.Unknown)
	case NoRows:
		return txn.Errorf(txn.NoInput, "The source has no rows, so deleteMissing would empty %s: set allowEmpty if that can be right", target)
	default:
		return txn.Errorf(txn.TooManyDeletes, "deleteMissing would delete %s rows of %s, which is more than %g%%: "+
			"check that the source is complete, or raise maxDeletePercent", detail, target, w.DeleteMissing.MaxPercent)
	}
}

// CastFailure is the failure for a relation's value that cannot become the type of the field at the index.
// row says which row, as in "a row".
func (in *Input) CastFailure(index int, row string) *txn.Error {
	field := in.Fields[index]
	return txn.Errorf(txn.InvalidValue, "In %s of %s, the column %s holds a value that is not exactly a valid %s: convert it in a view, or widen the type",
		row, in.Relation, field.From.Name, field.Type).InColumn(field.Name)
}

func describeColumn(c Column) string {
	switch {
	case c.Native == "":
		return c.Type.String()
	case c.Constrained:
		return "the domain of the column " + c.Name
	case c.Sized != "":
		return c.Sized
	case c.Type.Precision > 0:
		return fmt.Sprintf("%s(%d,%d)", c.Native, c.Type.Precision, c.Type.Scale)
	case c.Size >= 0:
		return fmt.Sprintf("%s(%d)", c.Native, c.Size)
	}
	return strings.ReplaceAll(c.Native, `"`, "")
}
