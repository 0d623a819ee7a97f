// Package sqlgen writes the SQL that the engines share. An engine gives it a Syntax, and chooses its Options.
package sqlgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/planner"
)

// Writer renders one write. Changes works out, once, the action for each row; Counts adds those up and finds
// the first violation of a guard; and the statements then apply it. The engine decides where the changes are kept in between.
//
// Throughout, t is the target. Columns that start with _ are bookkeeping.
type Writer struct {
	Syntax Syntax
	*planner.Write
	Options

	// Source, if set, stands for the Source of the input's relation.
	Source string
	// Visible, if set, is a condition on t. DeleteMissing passes over the rows that fail it.
	Visible string

	// targetIsEmpty spares the look-ups in the target.
	targetIsEmpty bool
}

// Options suit the SQL to an engine's query planner. None changes what a write does.
type Options struct {
	// JoinsHistory looks up last versions with a join, for an engine that has correlated subqueries only in WHERE.
	JoinsHistory bool
	// FullJoinForMissing finds the rows that the input lacks with a FULL JOIN, which no planner can make a nested loop.
	FullJoinForMissing bool
	// Prefilter, if set, drops unchanged rows before sorting. It pays only for a large input.
	Prefilter *Prefilter
	// SkipEmptyHistory checks once whether history has rows, before looking up each id in it.
	SkipEmptyHistory bool
	// StoredColumns are more columns for the changes to carry.
	StoredColumns []StoredColumn
	// IsLastVersion, if set, is a condition on the change s under which history has no later version than the stored row's.
	IsLastVersion string
}

// StoredColumn gives a Name among the changes to the column Of the stored row.
type StoredColumn struct{ Name, Of string }

// CTE is one named query of a WITH clause.
type CTE struct {
	Name, SQL string
	// NotMaterialized asks Postgres to run the query at each use, and keep no copy.
	NotMaterialized bool
}

// With renders CTEs as a WITH clause.
func With(ctes ...CTE) string {
	return "WITH " + strings.Join(Each(ctes, func(s CTE) string {
		as := " AS "
		if s.NotMaterialized {
			as += "NOT MATERIALIZED "
		}
		return s.Name + as + "(\n" + s.SQL + "\n)"
	}), ", ")
}

// Changes is the CTEs that end in the one named _changes. That has the target's key and values, and:
//
//	_row_action   a planner.RowAction, or null for a row that another with its key outranks
//	_violation    the index of the guard that the row violates, or null
//	_file, _line  the row's place
//	_version      the version to write, if the target has versions
//	_missing      whether it is a stored row that the input lacks, under deleteMissing
//	_given        as it was staged, if it was
//	_reject       with rejects, the index of the guard for which the row is set aside, or null
//	_detail       and then its txn.RejectDetail
//
// staged selects a streamed input: its StagedColumns, _file and _line.
func (w Writer) Changes(staged string) []CTE {
	input := CTE{Name: "_input", SQL: staged}
	readings := map[string]reading{}
	if !w.Input.Streamed() {
		input.SQL = w.relationInput(readings)
	}
	computed := w.computed(readings)
	ctes := append([]CTE{input}, computed.ctes...)
	if w.Prefilters() {
		return append(ctes, w.prefilteredChanges(computed)...)
	}
	source := "_computed"
	if len(w.Key) > 0 {
		ctes, source = append(ctes, w.ranking()...), "_ranked"
	}
	matched := w.matched(source, computed)
	if !w.Target.Schema.Versioned() || w.Repeats == planner.HighestVersion {
		return append(ctes, CTE{Name: "_changes", SQL: matched})
	}
	return append(ctes, CTE{Name: "_matched", SQL: matched + w.fence()}, CTE{Name: "_changes", SQL: w.versioned("_matched")})
}

func (w Writer) fence() string {
	if fence := w.Syntax.Fence(); fence != "" {
		return "\n  " + fence
	}
	return ""
}

func (w Writer) fieldIndex(name string) int {
	return slices.IndexFunc(w.Input.Fields, func(f planner.Field) bool { return f.Name == name })
}

// relationInput gives each field its type, and notes in readings which may not fit.
func (w Writer) relationInput(readings map[string]reading) string {
	var columns []string
	had := w.newFlags()
	for i, field := range w.Input.Fields {
		r := read(w.Syntax, field)
		readings[field.Name] = r
		columns = append(columns, r.value+" AS "+Name(field.Name))
		had[i] = r.had
		if w.Rejects != nil && r.had != "" {
			columns = append(columns, fmt.Sprintf("%s AS _source_%d", r.text, i))
		}
	}
	columns = slices.Concat(columns, had.columns(), []string{"0 AS _file", "0 AS _line"})
	return selectList(columns) + "\n  FROM " + cmp.Or(w.Source, Source(w.Syntax, w.Input.Relation)) + w.fence()
}

// computation is the CTEs from _input to _computed, and what later ones need to know of them.
type computation struct {
	ctes []CTE
	// mayFailCast has the properties whose values may not fit.
	mayFailCast map[string]bool
	// source shows a rejected row s.
	source []member
}

// computed gives each of the target's columns its value.
func (w Writer) computed(readings map[string]reading) computation {
	row := expressions{syntax: w.Syntax, property: func(n *expr.Node) string { return "i." + Name(n.Name) }}
	lenient := row
	lenient.nullOnZeroDivisor = true
	marked := isMarked(w.Syntax, &w.Input, func(field planner.Field) string { return "i." + Name(field.Name) })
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
	if w.Rejects == nil {
		return computation{ctes: []CTE{{Name: "_computed", SQL: sql}}, mayFailCast: mayFailCast}
	}
	return computation{[]CTE{{Name: "_assigned", SQL: sql}, {Name: "_computed", SQL: w.judged(mayFailCast)}}, mayFailCast, source}
}

// assigned renders an assignment. If its value may not fit, wanted is true where there was one.
func (w Writer) assigned(a planner.Assignment, row expressions, marked string) (sql, wanted string) {
	given := row.sql(a.Value)
	sql, wanted = given, given+" IS NOT NULL"
	var canFail bool
	var fallbacks []string
	if a.Fallback != nil {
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

// rankedBy is the values of the row c of which the highest count.
func (w Writer) rankedBy() []string {
	if w.Repeats == planner.HighestVersion {
		return []string{"c._version"}
	}
	return w.orderOf("c")
}

// rankOrder puts first the row that counts.
func (w Writer) rankOrder() string {
	order := Each(w.rankedBy(), func(sql string) string { return sql + " DESC" })
	switch {
	case TellsPosition(w.Write):
		order = append(order, "c._file DESC, c._position DESC")
	case takesLastRow(w.Write):
		order = append(order, "c._file DESC, c._line DESC")
	default:
		order = append(order, "c._file, c._line")
	}
	return strings.Join(order, ", ")
}

func takesLastRow(w *planner.Write) bool {
	return w.Repeats == planner.LastRow || w.Repeats == planner.HighestOrder
}

// ranking is the CTEs from _computed to _ranked.
func (w Writer) ranking() []CTE {
	if w.inSequence() {
		return w.rankedInSequence()
	}
	return []CTE{{Name: "_ranked", SQL: w.ranked()}}
}

// ranked numbers the rows of each key, 1 being the one that counts.
func (w Writer) ranked() string {
	window := fmt.Sprintf("OVER (PARTITION BY %s ORDER BY %s)", w.sameRows(), w.rankOrder())
	columns := []string{"c.*", w.unlessRejected("c", "ROW_NUMBER() "+window, "1") + " AS _rank"}
	if w.ChecksTies() {
		before := func(column string) string { return "LAG(" + column + ") " + window }
		differences := Each(w.Values, func(a planner.Assignment) string {
			column := "c." + Name(a.Column.Name)
			return w.Syntax.Differs(column, before(column), a.Column)
		})
		ties := Each(w.rankedBy(), func(sql string) string { return sql + " = " + before(sql) })
		columns = append(columns, fmt.Sprintf("%s AND (c._marked <> %s OR NOT c._marked AND %s) AS _clash",
			strings.Join(ties, " AND "), before("c._marked"), anyOf(differences)))
	}
	return selectList(columns) + "\n  FROM _computed AS c"
}

func (w Writer) table() string { return Table(w.Target.Table) }

func (w Writer) system(name string) string { return SystemColumn(w.Target.Schema, name) }

// SameKey matches the target to the rows that have the alias.
func (w Writer) SameKey(alias string) string {
	return strings.Join(Each(w.Key, func(a planner.Assignment) string {
		stored := "t." + Name(a.Column.Name)
		if a.Column.Constrained {
			stored = "CAST(" + stored + " AS " + a.Column.Native + ")" // A domain over an enum has no equality of its own.
		}
		return stored + " = " + alias + "." + Name(a.Column.Name)
	}), " AND ")
}

func columnsOf(alias string, assignments []planner.Assignment) []string {
	return Each(assignments, func(a planner.Assignment) string { return alias + "." + Name(a.Column.Name) })
}

func anyOf(conditions []string) string {
	if len(conditions) == 0 {
		return "FALSE"
	}
	return "(" + strings.Join(conditions, "\n        OR ") + ")"
}
