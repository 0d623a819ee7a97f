package sqlgen

import (
	"fmt"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// IntoHistory starts the statement that adds to history. The query that follows it has the
// schema's Columns, then whether the row is a deletion, then the transaction's id.
func IntoHistory(schema *catalog.Schema) string {
	return fmt.Sprintf("INSERT INTO %s (%s)", Table(*schema.History), ColumnList(schema.HistoryColumns()))
}

// HistoryOfDeletes adds to history the rows that Delete is about to delete. transaction is SQL for its id.
func (w Writer) HistoryOfDeletes(changes, transaction string) string {
	return w.history(w.Deletion()+", TRUE, "+transaction, changes, planner.Delete)
}

// HistoryOfWrites adds to history the rows that Update and Insert have written.
func (w Writer) HistoryOfWrites(changes, transaction string) string {
	return w.history(w.Stored()+", FALSE, "+transaction, changes, planner.Insert, planner.Update)
}

func (w Writer) history(columns, changes string, actions ...planner.RowAction) string {
	return fmt.Sprintf("  %s\n  SELECT %s\n  FROM %s AS t JOIN %s AS c ON c.%s = t.%[5]s\n  WHERE c._row_action IN (%s)",
		IntoHistory(w.Target.Schema), columns, w.table(), changes, w.system(catalog.ID), actionList(actions...))
}

// Stored is the schema's Columns of t.
func (w Writer) Stored() string {
	return strings.Join(Each(w.Target.Schema.Columns(), func(p *catalog.Property) string { return "t." + Name(p.Column) }), ", ")
}

// InsertTombstones records in history the deletions of ids that the target does not have. transaction is SQL for its id.
func (w Writer) InsertTombstones(changes, transaction string) string {
	schema := w.Target.Schema
	return fmt.Sprintf("  INSERT INTO %s (%s, %s, %s)\n  SELECT c.%s, c._version, %s, %s, TRUE, %s\n  FROM %s AS c\n  WHERE c._row_action = %s",
		Table(*schema.History), ColumnList(schema.System), w.system(catalog.Deleted), w.system(catalog.Transaction),
		w.system(catalog.ID), w.Now(), w.Now(), transaction, changes, actionLiteral(planner.Tombstone))
}

// Deletion is the schema's Columns as history keeps them for a deleted row: the last values of t, at the version of c.
func (w Writer) Deletion() string {
	return strings.Join(Each(w.Target.Schema.Columns(), func(p *catalog.Property) string {
		switch p.Name {
		case catalog.Version:
			return "c._version AS " + Name(p.Column)
		case catalog.Updated:
			return w.Now() + " AS " + Name(p.Column)
		}
		return "t." + Name(p.Column)
	}), ", ")
}

// SeedHistory copies to history the current rows that it lacks. No transaction wrote them, so that id is empty.
func SeedHistory(schema *catalog.Schema) string {
	id, version := Name(schema.System[0].Column), Name(schema.System[1].Column)
	return fmt.Sprintf("%s\nSELECT %s, FALSE, '' FROM %s AS t\nWHERE NOT EXISTS (SELECT 1 FROM %s AS h WHERE h.%s = t.%s AND h.%s = t.%s)",
		IntoHistory(schema), ColumnList(schema.Columns()), Table(schema.Table), Table(*schema.History), id, id, version, version)
}
