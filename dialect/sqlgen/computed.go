package sqlgen

import (
	"fmt"
	"slices"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// computation is the CTEs from _input to _computed, and what later ones need to know of them.
type computation struct {
	ctes []CTE
	// mayFailCast has the properties whose values may not fit.
	mayFailCast map[string]bool
	// mayViolate is false if no row has a _violation yet.
	mayViolate bool
	// source shows a rejected row s.
	source []member
}

// computed gives each of the target's columns its value.
func (w Writer) computed(readings map[string]reading) computation {
	row := expressions{syntax: w.Syntax, property: func(n *expr.Node) string { return "i." + Name(n.Name) }}
	lenient := row
	lenient.nullOnZeroDivisor = true
	marked := isMarked(w.Syntax, &w.Input, w.Normalized, func(field planner.Field) string { return "i." + Name(field.Name) })
	unwritten := marked
	if w.inSequence() {
		// An id made up for a row that was written long ago would be another one, and could outrank a row that has it.
		unwritten = "(" + marked + " OR NOT " + w.isPending("i._file") + ")"
	}
	var columns []string
	mayFailCast, plain := map[string]bool{}, map[string]string{}
	had := w.newFlags()
	for n, a := range w.Assignments() {
		render, unfilled := row, unwritten
		if w.Rejects != nil && n >= len(w.Key) {
			// An applied row outranks others only if it was not rejected, which takes its values to tell.
			render, unfilled = lenient, marked
		}
		if w.Input.Fields[w.fieldIndex(a.Property.Name)].Orders {
			unfilled = "FALSE"
		}
		if n == 0 && w.Normalized {
			a.Value = expr.Read(a.Property.Name, a.Property.Type)
		}
		if n >= len(w.Key) {
			a.Column.Nondeterministic = false // Only keys are compared under their column's collation.
		}
		assigned, wanted := w.assigned(a, render, unfilled)
		columns = append(columns, assigned+" AS "+Name(a.Column.Name))
		if assigned == "i."+Name(a.Property.Name) {
			plain[a.Property.Name] = Name(a.Column.Name)
		}
		if wanted != "" {
			mayFailCast[a.Property.Name] = true
			had[w.fieldIndex(a.Property.Name)] = wanted
		}
	}
	columns = append(columns, had.columns()...)
	var violations cases
	for index, guard := range w.Guards {
		switch i := w.fieldIndex(guard.Subject); {
		case guard.Check == planner.FieldCastFailure && readings[guard.Subject].had != "":
			castFailure := w.had("i", i) + " AND i." + Name(guard.Subject) + " IS NULL"
			if !w.Input.Fields[i].IsReadInDeletions() {
				castFailure += " AND NOT " + marked
			}
			violations.add(castFailure, fmt.Sprint(index))
		case guard.Check == planner.FaultyRow:
			violations.add("i."+Name(faultColumn)+" IS NOT NULL", fmt.Sprint(index))
			columns = append(columns, "i."+Name(faultColumn)+" AS _fault")
		case guard.Check == planner.ZeroDivisor:
			a := w.Values[slices.IndexFunc(w.Values, func(a planner.Assignment) bool { return a.Property.Name == guard.Subject })]
			violations.add(fmt.Sprintf("%s IS NULL AND NOT %s AND %s", row.sql(a.Value), marked, lenient.dividesByZero(a.Fallback)), fmt.Sprint(index))
		case guard.Check == planner.TakenKey:
			columns = append(columns, row.sql(w.Key[0].Value)+" IS NULL AS _generated")
		}
	}
	if w.Repeats == planner.HighestVersion {
		columns = append(columns, "i."+Name(catalog.Version)+" AS _version")
	}
	if TellsAbsent(w.Write) {
		columns = append(columns, "i."+Name(givenColumn)+" AS _given")
	}
	if TellsPosition(w.Write) {
		columns = append(columns, "i."+Name(positionColumn)+" AS _position")
	}
	if w.Undo() != nil {
		columns = append(columns, "i."+Name(planner.ChangedField)+" AS _changed")
	}
	var source []member
	if w.Rejects != nil {
		var carried []string
		source, carried = w.sourceValues(readings, plain)
		columns = append(columns, carried...)
	}
	sql := selectList(append(columns, marked+" AS _marked", violations.number()+" AS _violation", "i._file", "i._line")) + "\n  FROM _input AS i"
	if len(mayFailCast) > 0 {
		sql += w.fence()
	}
	ctes := []CTE{{Name: "_computed", SQL: sql}}
	if w.Rejects != nil {
		ctes = []CTE{{Name: "_assigned", SQL: sql}, {Name: "_computed", SQL: w.withRejects(mayFailCast)}}
	}
	return computation{ctes: ctes, mayFailCast: mayFailCast, mayViolate: len(violations) > 0, source: source}
}

// assigned renders an assignment. If its value may not fit, wanted is true where there was one.
func (w Writer) assigned(a planner.Assignment, row expressions, marked string) (sql, wanted string) {
	given := row.sql(a.Value)
	sql, wanted = given, given+" IS NOT NULL"
	var canFail bool
	var fallbacks []string
	if a.Fallback != nil {
		row.exact = a.Property.Type.Kind == value.Integer || a.Property.Type.Kind == value.Decimal
		raw := row.sql(a.Fallback)
		var converted string
		converted, canFail = w.Syntax.Convert(raw, a.Fallback.Type, a.Property.Type)
		fallbacks = append(fallbacks, converted)
		wanted = fmt.Sprintf("CASE WHEN %s THEN TRUE WHEN %s THEN FALSE ELSE %s IS NOT NULL END", wanted, marked, raw)
	}
	if a.Sequence != nil {
		fallbacks = append(fallbacks, w.Syntax.NextValue(a.Sequence.Table))
	}
	for _, fallback := range fallbacks {
		sql = fmt.Sprintf("COALESCE(%s, CASE WHEN NOT %s THEN %s END)", sql, marked, fallback)
	}
	if target := w.Target.Schema; target.Bound {
		converted, narrows := w.Syntax.Convert(sql, a.Property.Type, a.Column.Type)
		stored, refuses := w.Syntax.Store(converted, target.Table, a.Column)
		sql, canFail = stored, canFail || narrows || refuses
	} else if a.Property.Name == catalog.ID && target.Versioned() {
		sql = w.Syntax.Bytewise(sql)
	}
	if !canFail {
		wanted = ""
	}
	return sql, wanted
}
