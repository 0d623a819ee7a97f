package postgres

import "github.com/depot/depot/internal/catalog"

// createCommits makes the table that sqlgen.CommitColumns describes. A small write also lists its ids and versions there,
// which finds its rows as an index on history would, and costs a large one nothing.
func createCommits(dataset *catalog.Dataset) []string {
	table := own(dataset, commitsTable)
	return []string{
		"CREATE TABLE " + table + ` (
  target text COLLATE "C" NOT NULL,
  ordinal bigint NOT NULL,
  transaction_id text COLLATE "C" NOT NULL,
  written_at timestamptz NOT NULL,
  is_revert boolean NOT NULL,
  ids text[],
  versions bigint[],
  PRIMARY KEY (target, ordinal)
)`,
		"ALTER TABLE " + table + " ALTER ids SET STORAGE EXTERNAL, ALTER versions SET STORAGE EXTERNAL",
		"CREATE INDEX ON " + table + " (transaction_id)",
	}
}
