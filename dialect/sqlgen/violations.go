package sqlgen

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// violations renders the guards on single rows, for the source row s.
func (w Writer) violations(computed computation) string {
	var arms cases
	if computed.mayViolate {
		arms.add("s._violation IS NOT NULL", "s._violation")
	}
	for index, guard := range w.Guards {
		if condition := w.violatedWhen(guard, computed.mayFailCast); condition != "" {
			arms.add(condition, strconv.Itoa(index))
		}
	}
	return arms.number()
}

// violatedWhen is empty for a guard that is checked in another CTE, or that cannot be violated.
func (w Writer) violatedWhen(guard planner.Guard, mayFailCast map[string]bool) string {
	assignments := w.Assignments()
	at := slices.IndexFunc(assignments, func(a planner.Assignment) bool { return a.Property.Name == guard.Subject })
	var isNull string
	if at >= 0 {
		isNull = "s." + Name(assignments[at].Column.Name) + " IS NULL"
	}
	if at >= len(w.Key) {
		isNull += " AND NOT s._marked"
	}
	//exhaustive:ignore // The others are checked in another CTE.
	switch guard.Check {
	case planner.ValueCastFailure:
		if mayFailCast[guard.Subject] {
			return w.had("s", w.fieldIndex(guard.Subject)) + " AND " + isNull
		}
	case planner.NoKey, planner.NoOrder:
		return isNull
	case planner.MissingValue:
		if w.Partial {
			return isNull + " AND " + w.gives("s", assignments[at])
		}
		return isNull
	case planner.ClearedValue:
		column := assignments[at].Column
		stored := "t." + Name(column.Name)
		return fmt.Sprintf("s._file IN (%s) AND %s IS NOT NULL AND %s AND %s = %s", strings.Join(Each(guard.Rename.Files, strconv.Itoa), ", "),
			stored, w.Syntax.Differs("s."+Name(column.Name), stored, column), w.rowAction(), actionLiteral(planner.Update))
	case planner.NoVersion:
		return "s._version IS NULL"
	case planner.DeletionWithoutOrder:
		return "s." + Name(assignments[at].Column.Name) + " IS NULL"
	case planner.ChangedRow:
		return w.condition(planner.ChangedSince)
	case planner.MarkedRow:
		return "s._marked"
	case planner.RepeatedKey:
		if w.isRanked() && !w.Prefilters() {
			return "s._rank > 1"
		}
	case planner.VersionClash:
		if w.isRanked() {
			return "s._clash"
		}
	case planner.TakenKey:
		if w.inSequence() {
			return "s._generated AND (s._first_file < s._file OR NOT " + w.condition(planner.Absent) + ")"
		}
		if w.ranksGeneratedLast() {
			return "s._generated AND (s._rank > 1 OR NOT " + w.condition(planner.Absent) + ")"
		}
		return "s._generated AND NOT " + w.condition(planner.Absent)
	}
	return ""
}

// Failure reads the report with which a write or a check has stopped its block.
func Failure(step planner.Step, report string) error {
	if step.Assert != nil {
		return txn.InAction(step.Action, assertFailure(step.Assert, report))
	}
	var violations []planner.Violation
	for _, record := range Records(report) {
		var v planner.Violation
		if _, err := fmt.Sscan(record, &v.Guard, &v.File, &v.Line); err != nil || v.Guard < 0 || v.Guard >= len(step.Write.Guards) {
			return dialect.Unreadable(errors.New("a guard's report is malformed"))
		}
		if parts := strings.SplitN(record, " ", 4); len(parts) == 4 {
			v.Detail = parts[3]
		}
		violations = append(violations, v)
	}
	if len(violations) == 0 {
		return dialect.Unreadable(errors.New("a guard's report is empty"))
	}
	return step.Failure(violations)
}
