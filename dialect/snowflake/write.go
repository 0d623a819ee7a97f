package snowflake

import (
	"fmt"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/planner"
)

// write keeps a step's changes in a temporary table, so that its guards, its counts and its statements see the same rows.
type write struct {
	sqlgen.Writer
	changes string
}

type definition struct{ name, typeName string }

func (d definition) String() string { return d.name + " " + d.typeName }

func createTemporary(table string, columns []definition) string {
	return "CREATE TEMPORARY TABLE " + table + " (" + strings.Join(sqlgen.Each(columns, definition.String), ", ") + ")"
}

// columns is those of Writer.Changes that later statements read.
func (w write) columns() []definition {
	columns := sqlgen.Each(w.Assignments(), func(a planner.Assignment) definition {
		return definition{sqlgen.Name(a.Column.Name), nativeType(a.Column)}
	})
	columns = append(columns, definition{"_row_action", "VARCHAR"}, definition{"_violation", "INTEGER"}, definition{"_file", "INTEGER"}, definition{"_line", "INTEGER"})
	if w.Target.Schema.Versioned() {
		columns = append(columns, definition{"_version", "NUMBER(19,0)"})
	}
	if w.DeleteMissing != nil {
		columns = append(columns, definition{"_missing", "BOOLEAN"})
	}
	if len(sqlgen.StagedColumns(w.Write)) > len(w.Input.Fields) {
		columns = append(columns, definition{"_given", "VARCHAR"})
	}
	return columns
}

func (w write) createChanges() string { return createTemporary(w.changes, w.columns()) + ";\n" }

// sql skips each statement that has no rows, since even that takes Snowflake a good part of a second.
func (w write) sql(staged, transaction string) string {
	var sql strings.Builder
	names := strings.Join(sqlgen.Each(w.columns(), func(d definition) string { return d.name }), ", ")
	fmt.Fprintf(&sql, "INSERT INTO %s (%s)\n%s\nSELECT %[2]s FROM _changes;\n", w.changes, names, sqlgen.With(w.Changes(staged)...))
	fmt.Fprintf(&sql, "SELECT inserted, updated, deleted, unchanged, not_found, violation\n"+
		"INTO :inserted, :updated, :deleted, :unchanged, :not_found, :detail\nFROM (\n%s\n) AS counts;\n%s", w.Counts(w.changes), haltOnDetail)
	unlessZero := func(count string, statements ...string) {
		fmt.Fprintf(&sql, "IF (%s > 0) THEN\n%s;\nEND IF;\n", count, strings.Join(statements, ";\n"))
	}
	schema := w.Target.Schema
	if w.Clear {
		sql.WriteString("DELETE FROM " + sqlgen.Table(schema.Table) + ";\ndeleted := SQLROWCOUNT;\n")
	}
	if w.Can(planner.Delete) && schema.History != nil {
		unlessZero("deleted", w.HistoryOfDeletes(w.changes, transaction), w.Delete(w.changes))
	} else if w.Can(planner.Delete) {
		unlessZero("deleted", w.Delete(w.changes))
	}
	if w.Can(planner.Update) {
		unlessZero("updated", w.Update(w.changes))
	}
	if w.Can(planner.Insert) {
		unlessZero("inserted", w.Insert(w.changes, ""))
	}
	if schema.History != nil && (w.Can(planner.Insert) || w.Can(planner.Update)) {
		unlessZero("inserted + updated", w.HistoryOfWrites(w.changes, transaction))
	}
	if w.Can(planner.Tombstone) {
		unlessZero("not_found", w.InsertTombstones(w.changes, transaction))
	}
	sql.WriteString("counts := counts || inserted || ' ' || updated || ' ' || deleted || ' ' || unchanged || ' ' || not_found || ' ';\n")
	return sql.String()
}
