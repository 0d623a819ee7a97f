package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// Outline is what it takes to bind an object to a table.
type Outline struct {
	// Name is in full.
	Name    catalog.TableName
	Columns []planner.Column
	// Key is the primary key or else the shortest unique index. It is empty if there is neither.
	Key []string
	// Generated is the columns that the table fills, and refuses values for.
	Generated []string
}

const outlineQuery = `SELECT
  COALESCE((
    SELECT ARRAY(
      SELECT attname::text FROM unnest(indkey[0:indnkeyatts - 1]) WITH ORDINALITY AS part (number, position)
      JOIN pg_attribute ON attrelid = indrelid AND attnum = number ORDER BY position)
    FROM ` + keyIndexes + `
    ORDER BY indisprimary DESC, indnkeyatts, indexrelid LIMIT 1
  ), '{}'),
  ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass($1) AND (attgenerated <> '' OR attidentity = 'a'))`

// Outline looks a table up, for depot init.
func (e *Engine) Outline(ctx context.Context, name catalog.TableName) (outline Outline, err error) {
	var batch pgx.Batch
	table := queueLookUp(&batch, name)
	batch.Queue(outlineQuery, sqlgen.Table(name)).QueryRow(func(row pgx.Row) error { return row.Scan(&outline.Key, &outline.Generated) })
	if err := e.briefly(ctx, nil, &batch); err != nil {
		return outline, err
	}
	outline.Name, outline.Columns = table.name, table.Columns
	return outline, checkFound(planner.RelationID{Table: name}, table)
}
