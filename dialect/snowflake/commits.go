package snowflake

import "github.com/depot/depot/internal/catalog"

// createCommits makes the table that sqlgen.CommitColumns describes.
func createCommits(dataset *catalog.Dataset) string {
	return "CREATE TABLE IF NOT EXISTS " + own(dataset, commitsTable) + ` (
  TARGET VARCHAR NOT NULL,
  ORDINAL INTEGER NOT NULL,
  TRANSACTION_ID VARCHAR NOT NULL,
  WRITTEN_AT TIMESTAMP_NTZ(6) NOT NULL,
  IS_REVERT BOOLEAN NOT NULL
)`
}
