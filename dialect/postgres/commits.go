package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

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

// mostListedRows bounds a commit's arrays. A larger write is found by reading all of history.
const mostListedRows = 100_000

// Commits implements dialect.Ledger.
func (e *Engine) Commits(ctx context.Context, dataset *catalog.Dataset, queries []planner.CommitQuery) (summaries []planner.CommitSummary, err error) {
	var batch pgx.Batch
	batch.Queue(sqlgen.SummariseCommits(syntax{}, queries, "c.ids IS NULL")).Query(func(rows pgx.Rows) (err error) {
		summaries, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (s planner.CommitSummary, err error) {
			err = row.Scan(nil, &s.Count, &s.LastOrdinal, &s.Unlisted, &s.Gaps)
			return s, err
		})
		return err
	})
	err = e.briefly(ctx, dataset, &batch)
	return summaries, err
}

// commitValues is the start of a select list, with a commit's CommitColumns. at is its time.
func commitValues(schema *catalog.Schema, transaction, at string, isRevert bool) string {
	return fmt.Sprintf("%s, %s, %s, %s, %t", quote(schema.Name), nextOrdinal(schema, at), transaction, at, isRevert)
}

func nextOrdinal(schema *catalog.Schema, at string) string {
	return sqlgen.NextOrdinal(sqlgen.LastOrdinal(syntax{}, schema), "(extract(epoch FROM "+at+") * 1e6)::bigint")
}

func noteGap(schema *catalog.Schema) string {
	return fmt.Sprintf("INSERT INTO %s (%s)\nSELECT %s", own(schema.Dataset, commitsTable), sqlgen.CommitColumns, commitValues(schema, "''", "now()", false))
}

// insertCommit stores one if count is above zero. keys selects the id and the version of each row that history has gained,
// and ends in its WHERE clause, as does the statement.
func (w write) insertCommit(count, keys string) string {
	schema := w.Target.Schema
	return fmt.Sprintf("  INSERT INTO %s (%s, ids, versions)\n  SELECT %s, ids, versions\n"+
		"  FROM (SELECT array_agg(id) AS ids, array_agg(version) AS versions FROM (%s AND %s <= %d) AS key (id, version)) AS listed\n"+
		"  WHERE (ids IS NOT NULL OR %[5]s > %[6]d)",
		own(schema.Dataset, commitsTable), sqlgen.CommitColumns, commitValues(schema, transactionID, "_now", w.Undo() != nil), keys, count, mostListedRows)
}

// addsToHistory is true of a change c that gives history a row.
var addsToHistory = fmt.Sprintf("c._row_action IN ('%s', '%s', '%s', '%s')", planner.Insert, planner.Update, planner.Delete, planner.Tombstone)

// commitChanges is insertCommit for the changes, of which count renders one of the counts.
func (w write) commitChanges(changes string, count func(name string) string) string {
	id := sqlgen.SystemColumn(w.Target.Schema, catalog.ID)
	keys := fmt.Sprintf("SELECT c.%s, c._version FROM %s AS c WHERE %s", id, changes, addsToHistory)
	if w.Erasure != nil {
		keys = fmt.Sprintf("SELECT h.%s, h.%s FROM %s AS c JOIN %s AS h ON h.%[1]s = c.%[1]s WHERE c._row_action IN ('%[5]s', '%[6]s')",
			id, sqlgen.SystemColumn(w.Target.Schema, catalog.Version), changes, sqlgen.Table(*w.Target.Schema.History), planner.Delete, planner.EraseOnly)
	}
	rows := []string{count("inserted"), count("updated"), count("deleted")}
	if w.Erasure != nil || w.Can(planner.Tombstone) {
		rows = append(rows, count("not_found"))
	}
	return w.insertCommit(strings.Join(rows, " + "), keys)
}

// CommittedRows looks listed rows up by their keys. Its subqueries are for a commit that has come since the plan was made.
// The other way hides its test from the planner, which would compare each row with each commit.
func (syntax) CommittedRows(schema *catalog.Schema, condition string, listed bool) string {
	history, commits := sqlgen.Table(*schema.History), own(schema.Dataset, commitsTable)
	id, version := sqlgen.SystemColumn(schema, catalog.ID), sqlgen.SystemColumn(schema, catalog.Version)
	commit := fmt.Sprintf("(h.%s, h.%s)", sqlgen.SystemColumn(schema, catalog.Transaction), sqlgen.SystemColumn(schema, catalog.Updated))
	if !listed {
		return fmt.Sprintf("  SELECT h.* FROM %s AS h WHERE (%s IN (SELECT c.transaction_id, c.written_at FROM %s AS c WHERE %s)) IS TRUE", history, commit, commits, condition)
	}
	isOwn := commit + " = (c.transaction_id, c.written_at)"
	return fmt.Sprintf(`  SELECT h.* FROM %[1]s AS c,
    unnest(COALESCE(c.ids, ARRAY(SELECT h.%[3]s FROM %[2]s AS h WHERE %[5]s ORDER BY h.%[3]s, h.%[4]s)),
      COALESCE(c.versions, ARRAY(SELECT h.%[4]s FROM %[2]s AS h WHERE %[5]s ORDER BY h.%[3]s, h.%[4]s))) AS key (id, version),
    LATERAL (SELECT * FROM %[2]s AS h WHERE h.%[3]s = key.id AND h.%[4]s = key.version OFFSET 0) AS h
  WHERE %[6]s AND (%[5]s) IS TRUE`, commits, history, id, version, isOwn, condition)
}
