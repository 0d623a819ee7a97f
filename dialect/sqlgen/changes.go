// Package sqlgen writes the SQL that the engines share. An engine gives it a Syntax, and chooses its Options.
package sqlgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/dialect"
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
	// Visible, if set, is a condition on t. DeleteMissing skips the rows that fail it.
	Visible string

	// targetIsEmpty leaves no use for the stored row, so the query planner drops the join to the target.
	targetIsEmpty bool
}

// Options suit the SQL to an engine's query planner. None changes what a write does.
type Options struct {
	// JoinsHistory looks up last versions with a join, for an engine that has correlated subqueries only in WHERE.
	JoinsHistory bool
	// FullJoinForMissing finds the rows that the input lacks with a FULL JOIN, which no planner can make a nested loop.
	FullJoinForMissing bool
	// CorrelatesLimit is for an engine whose LIMIT can read a column of the query around it.
	CorrelatesLimit bool
	// Prefilter, if set, drops unchanged rows before sorting. It pays only for a large input.
	Prefilter *Prefilter
	// Normalized says that the staged rows have an IDField that is never empty, and no null for an implied marker. Both are then read
	// as they stand. If a query names a table's bare columns in their own order, Postgres sorts each row without taking it apart.
	Normalized bool
	// DistinctKeys says that no two rows have one key, so none need be ranked.
	DistinctKeys bool
	// HasSnapshot says that the engine itself refuses to write a row that another transaction has changed since it was read.
	HasSnapshot bool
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
	if w.isRanked() {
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
	// A user's SQL may be costly to work out twice, and so is a conversion that can fail.
	isCostly := dialect.RunsUserSQL(w.Input.Relation)
	had := w.newFlags()
	for i, field := range w.Input.Fields {
		r := read(w.Syntax, field)
		readings[field.Name] = r
		columns = append(columns, r.value+" AS "+Name(field.Name))
		had[i] = r.had
		isCostly = isCostly || r.had != ""
		if w.Rejects != nil && r.had != "" {
			columns = append(columns, fmt.Sprintf("%s AS _source_%d", r.text, i))
		}
	}
	columns = slices.Concat(columns, had.columns(), []string{"0 AS _file", "0 AS _line"})
	sql := selectList(columns) + "\n  FROM " + cmp.Or(w.Source, Source(w.Syntax, w.Input.Relation))
	if isCostly {
		sql += w.fence()
	}
	return sql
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
