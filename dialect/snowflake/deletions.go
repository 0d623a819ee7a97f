package snowflake

import (
	"fmt"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
)

// createDeletions makes the table that sqlgen.DeletionColumns describes.
func createDeletions(dataset *catalog.Dataset) string {
	return "CREATE TABLE IF NOT EXISTS " + own(dataset, deletionsTable) + ` (
  TARGET VARCHAR NOT NULL,
  ROW_KEY VARCHAR NOT NULL,
  ORDER_BY VARCHAR NOT NULL,
  ORDER_VALUES VARCHAR NOT NULL,
  IS_UNDONE BOOLEAN NOT NULL,
  MADE_BY VARCHAR NOT NULL,
  UNDONE_BY VARCHAR NOT NULL
)`
}

func (w write) noteDeletions(changes, transaction string) string {
	return fmt.Sprintf(`MERGE INTO %s AS d USING (
%s
) AS n ON d.TARGET = n.TARGET AND d.ROW_KEY = n.ROW_KEY AND d.ORDER_BY = n.ORDER_BY AND d.ORDER_VALUES = n.ORDER_VALUES
WHEN MATCHED AND d.IS_UNDONE THEN UPDATE SET %s
WHEN NOT MATCHED THEN INSERT (%s) VALUES (n.TARGET, n.ROW_KEY, n.ORDER_BY, n.ORDER_VALUES, n.IS_UNDONE, n.MADE_BY, n.UNDONE_BY)`,
		own(w.Target.Schema.Dataset, deletionsTable), w.SelectDeletions(changes, transaction), sqlgen.RenewDeletion("n"), sqlgen.DeletionColumns)
}
