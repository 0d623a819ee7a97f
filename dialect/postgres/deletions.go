package postgres

import (
	"fmt"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
)

// createDeletions makes the table that sqlgen.DeletionColumns describes.
func createDeletions(dataset *catalog.Dataset) string {
	return "CREATE TABLE " + own(dataset, deletionsTable) + ` (
  target text COLLATE "C" NOT NULL,
  row_key text COLLATE "C" NOT NULL,
  order_values text NOT NULL,
  transaction_id text NOT NULL,
  PRIMARY KEY (target, row_key)
)`
}

// noteDeletions takes more of a condition on the changes, which may be empty.
func (w write) noteDeletions(changes, more string) string {
	return fmt.Sprintf("  INSERT INTO %s (%s)\n%s%s\n  ON CONFLICT (target, row_key) DO UPDATE SET order_values = excluded.order_values, transaction_id = excluded.transaction_id",
		own(w.Target.Schema.Dataset, deletionsTable), sqlgen.DeletionColumns, w.SelectDeletions(changes, transactionID), more)
}
