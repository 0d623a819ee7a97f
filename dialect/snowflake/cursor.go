package snowflake

import (
	"context"
	"fmt"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
)

func selectCursor(dataset *catalog.Dataset, name string) string {
	return "SELECT COALESCE(MAX(PLACE), '') FROM " + own(dataset, cursorsTable) + " WHERE NAME = " + quote(name)
}

// Cursor implements dialect.Ledger.
func (e *Engine) Cursor(ctx context.Context, dataset *catalog.Dataset, name string) (string, error) {
	rows, err := e.briefly(ctx, dataset, selectCursor(dataset, name))
	if err != nil {
		return "", err
	}
	return rows[0][0], nil
}

// MoveCursor implements dialect.Ledger.
func (e *Engine) MoveCursor(ctx context.Context, dataset *catalog.Dataset, move dialect.CursorMove) error {
	_, err := e.briefly(ctx, dataset, moveCursor(dataset, move.Name, move.From, quote(move.To)))
	return err
}

// moveCursor takes the new position as SQL.
func moveCursor(dataset *catalog.Dataset, name, from, to string) string {
	return fmt.Sprintf(`MERGE INTO %s AS c USING (SELECT %s AS NAME, %s AS PLACE) AS m ON c.NAME = m.NAME
WHEN MATCHED AND c.PLACE = %s THEN UPDATE SET PLACE = m.PLACE
WHEN NOT MATCHED THEN INSERT (NAME, PLACE) VALUES (m.NAME, m.PLACE)`, own(dataset, cursorsTable), quote(name), to, quote(from))
}

func (syntax) CursorPosition(dataset *catalog.Dataset, name string) string {
	return "(SELECT CAST(MAX(PLACE) AS INTEGER) FROM " + own(dataset, cursorsTable) + " WHERE NAME = " + quote(name) + ")"
}
