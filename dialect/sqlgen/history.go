package sqlgen

import (
	"fmt"
	"slices"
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
// It has the Order of c, if that gives one, so that a change feed ranks the deletion as its source did.
func (w Writer) Deletion() string {
	return strings.Join(Each(w.Target.Schema.Columns(), func(p *catalog.Property) string {
		switch p.Name {
		case catalog.Version:
			return "c._version AS " + Name(p.Column)
		case catalog.Updated:
			return w.Now() + " AS " + Name(p.Column)
		}
		if w.Can(planner.NoteDeletion) && slices.Contains(w.Target.Schema.OrderBy, p) {
			return fmt.Sprintf("COALESCE(c.%s, t.%[1]s) AS %[1]s", Name(p.Column))
		}
		return "t." + Name(p.Column)
	}), ", ")
}

// SeedHistory makes each id's last version in history agree with the table, which may have been written with history off.
// No transaction wrote these versions, so that id is empty. now is SQL for the time.
func SeedHistory(schema *catalog.Schema, now string) []string {
	deletion := Each(schema.Columns(), func(p *catalog.Property) string {
		switch p.Name {
		case catalog.Version:
			return "h.{version} + 1"
		case catalog.Updated:
			return now
		}
		return "h." + Name(p.Column)
	})
	names := strings.NewReplacer(
		"{table}", Table(schema.Table), "{history}", Table(*schema.History), "{id}", SystemColumn(schema, catalog.ID), "{version}", SystemColumn(schema, catalog.Version),
		"{updated}", SystemColumn(schema, catalog.Updated), "{deleted}", SystemColumn(schema, catalog.Deleted),
	)
	const isLast = "NOT EXISTS (SELECT 1 FROM {history} AS o WHERE o.{id} = h.{id} AND o.{version} > h.{version})"
	return Each([]string{
		// An id that was deleted and created again has started from 1.
		"UPDATE {table} AS t SET {version} = l.{version} + 1\nFROM (SELECT h.{id}, h.{version}, h.{updated} FROM {history} AS h WHERE " + isLast + ") AS l\n" +
			"WHERE l.{id} = t.{id} AND (l.{version} > t.{version} OR l.{version} = t.{version} AND l.{updated} <> t.{updated})",
		IntoHistory(schema) + "\nSELECT " + ColumnList(schema.Columns()) + ", FALSE, '' FROM {table} AS t\n" +
			"WHERE NOT EXISTS (SELECT 1 FROM {history} AS h WHERE h.{id} = t.{id} AND h.{version} = t.{version})",
		IntoHistory(schema) + "\nSELECT " + strings.Join(deletion, ", ") + ", TRUE, '' FROM {history} AS h\n" +
			"WHERE NOT h.{deleted} AND NOT EXISTS (SELECT 1 FROM {table} AS t WHERE t.{id} = h.{id})\n  AND " + isLast,
	}, names.Replace)
}

// RestoreHistory is for a property that is declared again. Its column kept its values, but the versions written meanwhile lack them.
// Those are the ones after an id's last version that has a value.
func RestoreHistory(schema *catalog.Schema, p *catalog.Property) string {
	return strings.NewReplacer(
		"{table}", Table(schema.Table), "{history}", Table(*schema.History), "{column}", Name(p.Column),
		"{id}", SystemColumn(schema, catalog.ID), "{version}", SystemColumn(schema, catalog.Version), "{created}", SystemColumn(schema, catalog.Created),
	).Replace(`UPDATE {history} AS h SET {column} = l.{column}
FROM (SELECT t.{id}, t.{created}, t.{column}, o._last FROM {table} AS t
  LEFT JOIN (SELECT {id}, MAX({version}) AS _last FROM {history} WHERE {column} IS NOT NULL GROUP BY {id}) AS o ON o.{id} = t.{id}
  WHERE t.{column} IS NOT NULL) AS l
WHERE h.{id} = l.{id} AND h.{created} = l.{created} AND h.{version} > COALESCE(l._last, 0)`)
}
