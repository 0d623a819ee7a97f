package sqlgen

import (
	"fmt"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// matchedColumn is a column of the changes. sql is for a row of the source, and missing for a stored row that the source lacks.
type matchedColumn struct{ name, sql, missing string }

// matched joins each row to the stored one, and gives it its row action and its violation.
func (w Writer) matched(source string, computed computation) string {
	columns := w.matchedColumns(computed)
	if w.DeleteMissing != nil && w.joinsOnce() {
		return w.matchedAndMissing(source, columns)
	}
	query := selectList(Each(columns, func(c matchedColumn) string { return as(c.sql, c.name) })) + "\n  FROM " + source + " AS s"
	if len(w.Key) > 0 {
		query += "\n  LEFT JOIN " + w.table() + " AS t ON " + w.SameKey("s")
	}
	if w.Repeats == planner.HighestVersion {
		query += w.historyJoin(source)
	}
	query += w.deletionsJoin() + w.laterJoin()
	if w.DeleteMissing == nil {
		return query
	}
	if w.Prefilters() {
		source = "_computed" // which costs less to read again than a ranking does to keep
	}
	lacked := w.missingFrom(source)
	if w.inSequence() {
		lacked = w.missingFromLastFile(source)
	}
	missing := Each(columns, func(c matchedColumn) string { return c.missing })
	return fmt.Sprintf("%s\n  UNION ALL\n  SELECT %s\n  FROM %s", query, strings.Join(missing, ", "), lacked)
}

// matchedColumns starts with the row's place and its staged columns, in the order that Options.Normalized counts on.
func (w Writer) matchedColumns(computed computation) (columns []matchedColumn) {
	add := func(name, sql, missing string) { columns = append(columns, matchedColumn{name, sql, missing}) }
	add("_file", "s._file", "0")
	add("_line", "s._line", "0")
	for _, a := range w.Key {
		name := Name(a.Column.Name)
		add(name, "s."+name, "t."+name)
	}
	for _, a := range w.Values {
		add(Name(a.Column.Name), w.writtenValue(a), "NULL")
	}
	add("_row_action", w.rowAction(), actionLiteral(planner.Delete))
	add("_violation", w.unlessRejected("s", w.violations(computed), "NULL"), "NULL")
	if w.Repeats == planner.HighestVersion {
		add("_version", "s._version", "NULL")
	} else if w.Target.Schema.Versioned() {
		version := "t." + w.system(catalog.Version)
		if w.targetIsEmpty {
			version = "CAST(NULL AS BIGINT)"
		}
		add("_stored_version", version, version)
	}
	if TellsAbsent(w.Write) && w.inSequence() {
		add("_given", "s._sets", "NULL")
	} else if TellsAbsent(w.Write) {
		add("_given", "s._given", "NULL")
	}
	if w.Rejects != nil {
		add("_reject", "s._reject", "NULL")
		add("_detail", w.rejectDetail(computed.source), "NULL")
	}
	for _, column := range w.StoredColumns {
		add(column.Name, "t."+column.Of, "t."+column.Of)
	}
	if w.DeleteMissing != nil {
		add("_missing", "FALSE", "TRUE")
	}
	return columns
}

// as leaves out an alias that the column has anyway.
func as(sql, name string) string {
	if sql == "s."+name {
		return sql
	}
	return sql + " AS " + name
}

// joinsOnce is true if one join can both match the rows and find the missing ones. With a scope it would read the whole target.
func (w Writer) joinsOnce() bool {
	return w.FullJoinForMissing && w.Prefilters() && w.DeleteMissing.Scope == nil && w.Visible == "" && !w.targetIsEmpty
}

func (w Writer) matchedAndMissing(source string, columns []matchedColumn) string {
	list := Each(columns, func(c matchedColumn) string {
		if c.missing == c.sql || c.missing == "NULL" && c.sql == "s."+c.name {
			return as(c.sql, c.name)
		}
		return fmt.Sprintf("CASE WHEN s._marked IS NULL THEN %s ELSE %s END AS %s", c.missing, c.sql, c.name)
	})
	if !w.Normalized {
		source = fmt.Sprintf("(SELECT * FROM %s %s)", source, w.Syntax.Fence())
	}
	return fmt.Sprintf("%s\n  FROM %s AS s\n  FULL JOIN %s AS t ON %s\n  WHERE s._marked IS NOT NULL OR %s",
		selectList(list), source, w.table(), w.SameKey("s"), w.hasKey())
}

// hasKey is false of a stored row that no source could name.
func (w Writer) hasKey() string {
	return strings.Join(Each(columnsOf("t", w.Key), func(column string) string { return column + " IS NOT NULL" }), " AND ")
}

// missingFrom is the target's rows in scope that the source lacks.
func (w Writer) missingFrom(source string) string {
	if !w.FullJoinForMissing {
		return fmt.Sprintf("%s\n    AND NOT EXISTS (SELECT 1 FROM %s AS s WHERE %s)", w.inScope(), source, w.SameKey("s"))
	}
	stored := w.KeyOf("t")
	if w.Target.Schema.Versioned() {
		stored += ", t." + w.system(catalog.Version)
	}
	for _, column := range w.StoredColumns {
		stored += ", t." + column.Of
	}
	return fmt.Sprintf("(SELECT %s FROM %s) AS t\n  FULL JOIN (SELECT %s, s._marked FROM %s AS s %s) AS s ON %s\n  WHERE s._marked IS NULL",
		stored, w.inScope(), w.KeyOf("s"), source, w.Syntax.Fence(), w.SameKey("s"))
}

// inScope is the target's rows that deleteMissing looks at.
func (w Writer) inScope() string {
	conditions := []string{w.hasKey()}
	if w.DeleteMissing.Scope != nil {
		conditions = append(conditions, filter(w.Syntax, &w.Target, "t", w.DeleteMissing.Scope))
	}
	if w.Visible != "" {
		conditions = append(conditions, w.Visible)
	}
	return w.table() + " AS t WHERE " + strings.Join(conditions, " AND ")
}
