package postgres

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// Outline is what it takes to bind an object to a table.
type Outline struct {
	// Name is in full.
	Name    catalog.TableName
	Columns []planner.Column
	// IsView is true of a materialized one too.
	IsView, IsPartitioned, InExtension bool
	// Key is the primary key or else the shortest unique index. It is empty if there is neither.
	Key []string
	// Generated is the columns that the table fills, and refuses values for.
	Generated []string
	// Defaults is SQL, by column.
	Defaults map[string]string
	Triggers []RowTrigger
}

// RowTrigger runs before a row is inserted or updated, so it can change the row.
type RowTrigger struct {
	Name, Function, Source, FirstArgument string
	OnInsert                              bool
}

const outlineQuery = `SELECT relkind IN ('v', 'm'), relkind = 'p',
  EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'),
  COALESCE((
    SELECT ARRAY(
      SELECT attname::text FROM unnest(indkey[0:indnkeyatts - 1]) WITH ORDINALITY AS part (number, position)
      JOIN pg_attribute ON attrelid = indrelid AND attnum = number ORDER BY position)
    FROM ` + keyIndexes + `
    ORDER BY indisprimary DESC, indnkeyatts, indexrelid LIMIT 1
  ), '{}'),
  ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND (attgenerated <> '' OR attidentity = 'a')),
  (SELECT COALESCE(jsonb_object_agg(attname, pg_get_expr(adbin, adrelid)), '{}')
    FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum WHERE adrelid = c.oid)
FROM pg_class AS c WHERE c.oid = to_regclass($1)`

// The bits of tgtype are 1 for each row, 2 before, 4 insert and 16 update. A zero byte ends each argument.
const rowTriggersQuery = `SELECT tgname::text, proname::text, prosrc,
  convert_from(substring(tgargs FOR greatest(position('\x00'::bytea IN tgargs) - 1, 0)), getdatabaseencoding()), tgtype & 4 <> 0
FROM pg_trigger JOIN pg_proc AS p ON p.oid = tgfoid
WHERE tgrelid = to_regclass($1) AND tgtype & 3 = 3 AND tgtype & 20 <> 0 AND tgenabled IN ('O', 'A') ORDER BY tgname`

// Outline looks a table up, for depot init.
func (e *Engine) Outline(ctx context.Context, name catalog.TableName) (outline Outline, err error) {
	var batch pgx.Batch
	table := queueLookUp(&batch, name)
	batch.Queue(outlineQuery, sqlgen.Table(name)).QueryRow(func(row pgx.Row) error {
		return unlessNoRows(row.Scan(&outline.IsView, &outline.IsPartitioned, &outline.InExtension, &outline.Key, &outline.Generated, &outline.Defaults))
	})
	batch.Queue(rowTriggersQuery, sqlgen.Table(name)).Query(func(rows pgx.Rows) (err error) {
		outline.Triggers, err = pgx.CollectRows(rows, pgx.RowToStructByPos[RowTrigger])
		return err
	})
	if err := e.briefly(ctx, nil, &batch); err != nil {
		return outline, err
	}
	outline.Name, outline.Columns = table.name, table.Columns
	for i, column := range outline.Columns {
		// As any, an element such as 1e3 or null would be read as JSON.
		if element, known := natives[strings.TrimSuffix(column.Native, "[]")]; isArray(column) && (!known || element.kind == value.String) {
			outline.Columns[i].Type.Element = new(value.Of(value.String))
		}
	}
	return outline, checkFound(planner.RelationID{Table: name}, table)
}

// TablesIn lists the tables and views of a Postgres schema, without partitions.
func (e *Engine) TablesIn(ctx context.Context, schema string) (names []string, err error) {
	var batch pgx.Batch
	batch.Queue(`SELECT relname::text FROM pg_class JOIN pg_namespace AS n ON n.oid = relnamespace
		WHERE nspname = $1 AND relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition ORDER BY relname`, schema).Query(func(rows pgx.Rows) (err error) {
		names, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	})
	err = e.briefly(ctx, nil, &batch)
	return names, err
}
