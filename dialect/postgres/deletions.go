package postgres

import "github.com/depot/depot/internal/catalog"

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
