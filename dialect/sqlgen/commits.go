package sqlgen

import (
	"fmt"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// CommitColumns is the columns of the table of commits. A commit's rows are those of the target's history that have its
// transaction and its time. One with an empty transaction notes a gap.
const CommitColumns = "target, ordinal, transaction_id, written_at, is_revert"

// NextOrdinal is for a commit that follows those that the query last selects the highest ordinal of. It is at least the
// time, in microseconds, so that a cursor still finds what is written to a database that was restored or made again.
func NextOrdinal(last, microseconds string) string {
	return fmt.Sprintf("GREATEST(COALESCE(%s, 0) + 1, %s)", last, microseconds)
}

// LastOrdinal selects that of a schema's commits, or null.
func LastOrdinal(syntax Syntax, schema *catalog.Schema) string {
	return fmt.Sprintf("(SELECT MAX(c.ordinal) FROM %s AS c WHERE %s)", Table(syntax.Own(schema.Dataset, Commits)), isOf(syntax, schema))
}

func isOf(syntax Syntax, schema *catalog.Schema) string {
	return "c.target = " + textLiteral(syntax, schema.Name)
}

// CursorTarget is the position to which a step moves its cursor.
func CursorTarget(syntax Syntax, cursor *planner.Cursor) string {
	return fmt.Sprintf("CAST(GREATEST(COALESCE(%s, 0), %d) AS VARCHAR)", LastOrdinal(syntax, cursor.Source), cursor.After)
}

// commitCondition renders a query, for the commits c. Of two transactions that have had one id, it takes the later.
// One transaction's times differ only by planner.Cursor.SplitsWrites.
func commitCondition(syntax Syntax, q planner.CommitQuery) string {
	if q.Transaction == "" {
		return fmt.Sprintf("%s AND c.ordinal > %d", isOf(syntax, q.Schema), q.After)
	}
	own := isOf(syntax, q.Schema) + " AND c.transaction_id = " + textLiteral(syntax, q.Transaction)
	earliest := syntax.AddMicroseconds("MAX(c.written_at)", -txn.MaxActions)
	return fmt.Sprintf("%s AND c.written_at > (SELECT %s FROM %s AS c WHERE %[1]s)", own, earliest, Table(syntax.Own(q.Schema.Dataset, Commits)))
}

// SummariseCommits selects for each query its index and then the fields of a planner.CommitSummary.
// unlisted is true of a commit c that does not list its rows.
func SummariseCommits(syntax Syntax, queries []planner.CommitQuery, unlisted string) string {
	count := func(condition string) string {
		return "COALESCE(SUM(CASE WHEN " + condition + " THEN 1 ELSE 0 END), 0)"
	}
	selects := make([]string, len(queries))
	for i, q := range queries {
		selects[i] = fmt.Sprintf("SELECT %d, COUNT(*), COALESCE(MAX(c.ordinal), 0), %s, %s\nFROM %s AS c WHERE %s",
			i, count(unlisted), count("c.transaction_id = ''"), Table(syntax.Own(q.Schema.Dataset, Commits)), commitCondition(syntax, q))
	}
	return strings.Join(selects, "\nUNION ALL ") + "\nORDER BY 1"
}

// SystemColumn quotes one of a schema's system columns, or of its history's.
func SystemColumn(schema *catalog.Schema, name string) string {
	return Name(schema.Dataset.Naming.Render(name))
}
