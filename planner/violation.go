package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// Violation is a database's report of a violated guard.
type Violation struct {
	Guard int // an index into Guards
	// File and Line are the row's place, if the input is streamed.
	File int
	Line int64
	// Detail is the row's key or, for a guard of the whole input, a count or "n of m".
	Detail string
}

// Failure words for the user a write's violations: those of rows, or else one of the whole input, followed by any rejects.
func (s Step) Failure(violations []Violation) *txn.Error {
	w := s.Write
	var ofInput *Violation
	if len(violations) > 0 && !w.Guards[violations[0].Guard].isOnRows() {
		ofInput, violations = &violations[0], violations[1:]
	}
	var failure *txn.Error
	switch {
	case ofInput == nil:
		failure = w.badRows(violations, w.faults.fatal)
	case len(w.faults.fatal) > 0:
		failure = w.badRows(nil, w.faults.fatal)
	case len(violations) > 0:
		isFault := func(v Violation) bool { return w.Guards[v.Guard].Check == FaultyRow }
		failure = w.badRows(slices.DeleteFunc(violations, isFault), w.faults.rejected)
		failure.Code, failure.Message = txn.TooManyRejects, w.Explain(w.Guards[ofInput.Guard], ofInput.Detail).Message+". The first: "+failure.Message
	default:
		failure = w.Explain(w.Guards[ofInput.Guard], ofInput.Detail)
	}
	lacksID := len(w.faults.fatal) > 0 || ofInput == nil && !slices.ContainsFunc(violations, func(v Violation) bool { return !w.Guards[v.Guard].Rejects() })
	if lacksID && w.Rejects != nil {
		failure.Message += ". With deleteMissing, a row whose id cannot be read cannot be set aside"
	}
	failure.Action = &s.Action
	return failure
}

func (g Guard) isOnRows() bool {
	return !slices.Contains([]Check{NoRows, TooManyDeletes, FaultyInput, TooManyRejects, UnexpectedCount, LostVersions}, g.Check)
}

// badRows is the first bad row's error, with the next ones in it.
func (w *Write) badRows(violations []Violation, faults []placedError) *txn.Error {
	slices.SortFunc(violations, func(a, b Violation) int {
		return cmp.Or(cmp.Compare(a.Guard, b.Guard), cmp.Compare(a.Detail, b.Detail))
	})
	rows := slices.Clone(faults)
	for _, violation := range violations {
		rows = append(rows, placedError{w.explainRow(violation), violation.File, violation.Line})
	}
	slices.SortStableFunc(rows, func(a, b placedError) int { return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line)) })
	first := *rows[0].Error
	for _, row := range rows[1:min(len(rows), txn.MaxRowErrors)] {
		first.More = append(first.More, row.Row())
	}
	return &first
}

func (w *Write) explainRow(violation Violation) *txn.Error {
	failure := w.Explain(w.Guards[violation.Guard], violation.Detail)
	if w.Input.Relation == nil && violation.Line > 0 {
		failure.Line = violation.Line
		if len(w.Input.Files) > 0 {
			failure.File = w.Input.Files[violation.File]
		}
	}
	return failure
}

// Explain says what is wrong where the guard is violated. detail is as in Violation, and may be empty for a row.
func (w *Write) Explain(guard Guard, detail string) *txn.Error {
	return w.explain(guard, detail).InColumn(guard.Subject)
}

func (w *Write) explain(guard Guard, detail string) *txn.Error {
	subject, id := guard.Subject, txn.Quote(detail)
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
			row, subject, w.Target.Columns[subject].Describe())
	case ZeroDivisor:
		return txn.Errorf(txn.InvalidValue, "In %s, the expression for %s has a division by zero", row, subject)
	case NoKey, FaultyRow: // Only the lack of an id keeps a staged fault from being set aside.
		if w.Target.Schema.IDExpression.ReadsRow() {
			return txn.Errorf(txn.NullID, "Null ID: a row for %s has no id, and lacks a value that the id expression needs", target)
		}
		return txn.Errorf(txn.NullID, "Null ID: a row for %s has no %s; every row needs one", target, cmp.Or(subject, catalog.ID))
	case NoVersion:
		return txn.Errorf(txn.InvalidValue, "ROLLUP needs a version in every row, and %s has none", row)
	case MarkedRow:
		return txn.Errorf(txn.InvalidValue, "%s cannot delete, and %s has _deleted true: use MERGE", w.operation, row)
	case MissingValue:
		return txn.Errorf(txn.InvalidValue, "%s requires %s, and %s has no value for it", target, subject, row)
	case RepeatedKey:
		return txn.Errorf(txn.DuplicateID, "Duplicate ID %s in the source for %s: keep one row for each id%s", id, target, w.otherWaysToRepeat())
	case NoOrder, DeletionWithoutOrder:
		return txn.Errorf(txn.InvalidValue, "%s is ordered by %s, so every row needs it, deletions too, and %s has no value for it", target, subject, row)
	case ChangedRow:
		return txn.Errorf(txn.RevertConflict, "In %s, %s has changed since the transaction, or its earlier version is no longer in history: "+
			"revert the later transaction first, or set skipChanged to leave such rows", target, row)
	case LostVersions:
		return txn.Errorf(txn.RevertConflict, "The history of %s has %s rows that the transaction wrote, and the rest were erased or pruned: "+
			"set skipChanged to leave those", target, detail)
	case VersionClash:
		if w.Repeats == HighestOrder {
			return txn.Errorf(txn.DuplicateID, "Duplicate ID %s in the source for %s: two different rows have the same orderBy values", id, target)
		}
		return txn.Errorf(txn.DuplicateID, "Duplicate ID %s in the source for %s: two different rows have the same version", id, target)
	case TakenKey:
		return txn.Errorf(txn.DuplicateID, "Duplicate ID %s: it was generated for a new row, but another row of %s has it", id, target)
	case ClearedValue:
		return binding.Renamed(binding.Field{Name: subject, Source: subject}, "so "+row+" would lose its stored value", guard.Rename.Unknown)
	case TooManyRejects:
		return w.tooManyRejects(guard, detail)
	case UnexpectedCount:
		return unexpectedCount(*guard.Range, detail)
	case NoRows:
		return txn.Errorf(txn.NoInput, "The source has no rows, so deleteMissing would empty %s: set allowEmpty if that can be right", target)
	default:
		return txn.Errorf(txn.TooManyDeletes, "deleteMissing would delete %s rows of %s, which is more than %g%%: "+
			"check that the source is complete, or raise maxDeletePercent", detail, target, w.DeleteMissing.MaxPercent)
	}
}

func (w *Write) otherWaysToRepeat() string {
	if w.Input.Relation != nil {
		return ""
	}
	return ", or set duplicates to LAST"
}

func (w *Write) tooManyRejects(guard Guard, count string) *txn.Error {
	var limits []string
	if w.Rejects.Max != nil {
		limits = append(limits, fmt.Sprint("max ", *w.Rejects.Max))
	}
	if w.Rejects.MaxPercent != nil && guard.Range == nil {
		limits = append(limits, fmt.Sprint("maxPercent ", *w.Rejects.MaxPercent))
	}
	if w.faults.stoppedEarly {
		count = strings.Replace(count, " of ", " of the first ", 1)
	}
	return txn.Errorf(txn.TooManyRejects, "%s rows are bad, which is past the limit of rejects (%s)", count, strings.Join(limits, ", "))
}

// CastFailure is the failure for a relation's value that cannot become the type of the field at the index.
// row says which row, as in "a row".
func (in *Input) CastFailure(index int, row string) *txn.Error {
	field := in.Fields[index]
	return txn.Errorf(txn.InvalidValue, "In %s of %s, the column %s holds a value that is not exactly a valid %s: convert it in a view, or widen the type",
		row, in.Relation, field.From.Name, field.Type).InColumn(field.Name)
}

// Describe names the column's type for a message.
func (c Column) Describe() string {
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
