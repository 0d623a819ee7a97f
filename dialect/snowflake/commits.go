package snowflake

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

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

// Commits implements dialect.Ledger. The session may miss the latest, which a cursor then leaves for its next read.
func (e *Engine) Commits(ctx context.Context, dataset *catalog.Dataset, queries []planner.CommitQuery) ([]planner.CommitSummary, error) {
	rows, err := e.briefly(ctx, dataset, sqlgen.SummariseCommits(syntax{}, queries, "TRUE"))
	summaries := make([]planner.CommitSummary, len(rows))
	for i, row := range rows {
		s := &summaries[i]
		if _, err := fmt.Sscan(strings.Join(row[1:], " "), &s.Count, &s.LastOrdinal, &s.Unlisted, &s.Gaps); err != nil {
			return nil, dialect.Unreadable(err)
		}
	}
	return summaries, err
}

// LastLoads implements dialect.StatusStore.
func (e *Engine) LastLoads(ctx context.Context, dataset *catalog.Dataset) ([]dialect.Load, error) {
	rows, err := e.briefly(ctx, dataset, "SELECT TARGET, TRANSACTION_ID, "+asISO("WRITTEN_AT")+" FROM "+own(dataset, commitsTable)+
		" WHERE TRANSACTION_ID <> '' QUALIFY ROW_NUMBER() OVER (PARTITION BY TARGET ORDER BY ORDINAL DESC) = 1")
	loads := make([]dialect.Load, len(rows))
	for i, row := range rows {
		at, err := time.Parse(time.RFC3339Nano, row[2])
		if err != nil {
			return nil, dialect.Unreadable(err)
		}
		loads[i] = dialect.Load{Target: row[0], Transaction: row[1], At: at}
	}
	return loads, err
}

// pruneLoads leaves one commit of each of the dataset's tables that have no history. It is empty if there are none.
func pruneLoads(dataset *catalog.Dataset) []string {
	var names []string
	for _, schema := range dataset.Schemas {
		if schema.History == nil && schema.HasTable() {
			names = append(names, schema.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("DELETE FROM %s WHERE TARGET IN (%s) AND ORDINAL NOT IN (SELECT MAX(ORDINAL) FROM %[1]s GROUP BY TARGET)", own(dataset, commitsTable), quoteAll(names))}
}

// commit is one that a block has yet to store. transaction is a literal.
// A table with no history gets them too, to say when it was last loaded: another table would cost each block a statement.
type commit struct {
	schema      *catalog.Schema
	transaction string
	isRevert    bool
}

// insertCommits stores them all in one statement, whether or not their writes changed a row. at is their time.
func insertCommits(commits []commit, at string) string {
	rows := make([]string, len(commits))
	for i, c := range commits {
		rows[i] = fmt.Sprintf("(%s, %d, %s, %t)", quote(c.schema.Name), i, c.transaction, c.isRevert)
	}
	table := own(commits[0].schema.Dataset, commitsTable)
	first := sqlgen.NextOrdinal("MAX(ORDINAL)", "DATEDIFF('MICROSECOND', CAST('1970-01-01' AS TIMESTAMP_NTZ), "+at+")")
	return fmt.Sprintf("INSERT INTO %s (%s)\nSELECT v.C0, n.FIRST_ORDINAL + v.C1, v.C2, %s, v.C3\nFROM (VALUES %s) AS v (C0, C1, C2, C3), (SELECT %s AS FIRST_ORDINAL FROM %[1]s) AS n",
		table, sqlgen.CommitColumns, at, strings.Join(rows, ", "), first)
}

// flushCommits comes before a cursor moves, between two REVERTs, and at the block's end.
func (w *blockWriter) flushCommits() {
	if len(w.commits) > 0 {
		w.body.WriteString(insertCommits(w.commits, blockTime) + ";\n")
	}
	w.commits = nil
}

// CommittedRows joins on the time, by which Snowflake can skip the partitions that other commits wrote.
func (syntax) CommittedRows(schema *catalog.Schema, condition string, _ bool) string {
	commits := own(schema.Dataset, commitsTable) + " AS c WHERE " + condition
	return fmt.Sprintf("  SELECT h.* FROM %s AS h\n  JOIN (SELECT DISTINCT c.transaction_id, c.written_at FROM %s) AS k ON k.transaction_id = h.%s AND k.written_at = h.%s",
		sqlgen.Table(*schema.History), commits, sqlgen.SystemColumn(schema, catalog.Transaction), sqlgen.SystemColumn(schema, catalog.Updated))
}
