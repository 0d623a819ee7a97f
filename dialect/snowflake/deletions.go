package snowflake

import "github.com/depot/depot/internal/catalog"

// createDeletions makes the table that sqlgen.DeletionColumns describes.
func createDeletions(dataset *catalog.Dataset) string {
	return "CREATE TABLE IF NOT EXISTS " + own(dataset, deletionsTable) + ` (
  TARGET VARCHAR NOT NULL,
  ROW_KEY VARCHAR NOT NULL,
  ORDER_VALUES VARCHAR NOT NULL,
  TRANSACTION_ID VARCHAR NOT NULL
)`
}
