package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// Cursor implements dialect.Ledger.
func (e *Engine) Cursor(ctx context.Context, dataset *catalog.Dataset, name string) (position string, err error) {
	var batch pgx.Batch
	batch.Queue("SELECT position FROM "+own(dataset, cursorsTable)+" WHERE name = $1", name).QueryRow(func(row pgx.Row) error {
		return unlessNoRows(row.Scan(&position))
	})
	err = e.briefly(ctx, dataset, &batch)
	return position, err
}

// MoveCursor implements dialect.Ledger.
func (e *Engine) MoveCursor(ctx context.Context, dataset *catalog.Dataset, move dialect.CursorMove) error {
	var batch pgx.Batch
	batch.Queue("INSERT INTO "+own(dataset, cursorsTable)+` AS c (name, position) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET position = $2 WHERE c.position = $3`, move.Name, move.To, move.From)
	return e.briefly(ctx, dataset, &batch)
}

// queueCursorMove locks the cursor's row and raises unless it was at From, so that the block behind it in the batch does not run.
func queueCursorMove(batch *pgx.Batch, dataset *catalog.Dataset, move dialect.CursorMove) {
	table := own(dataset, cursorsTable)
	batch.Queue("INSERT INTO "+table+" (name, position) VALUES ($1, '') ON CONFLICT DO NOTHING", move.Name)
	batch.Queue("DO " + dollarQuote(fmt.Sprintf(`BEGIN
		UPDATE %s SET position = %s WHERE name = %s AND position = %s;
		IF NOT FOUND THEN RAISE 'the cursor has moved' USING ERRCODE = '%s'; END IF;
	END`, table, quote(move.To), quote(move.Name), quote(move.From), cursorMoved)))
}

// advanceCursor is for a step's cursor, whose row queueCursorMove has locked.
func advanceCursor(cursor *planner.Cursor) string {
	sql := fmt.Sprintf("UPDATE %s SET position = %s WHERE name = %s;\n", own(cursor.Source.Dataset, cursorsTable), sqlgen.CursorTarget(syntax{}, cursor), quote(cursor.Name))
	if cursor.SplitsWrites {
		sql += "_now := " + syntax{}.AddMicroseconds("_now", 1) + ";\n"
	}
	return sql
}

func (syntax) CursorPosition(dataset *catalog.Dataset, name string) string {
	return "(SELECT position::bigint FROM " + own(dataset, cursorsTable) + " WHERE name = " + quote(name) + ")"
}
