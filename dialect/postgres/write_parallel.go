package postgres

import (
	"fmt"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
)

// Postgres gives no parallel workers to a statement that writes, or that reads a temporary table. So a write from one
// large table to another first keeps its changes with CREATE TABLE AS, which does get them.

const (
	comparedTable = "pg_temp.depot_compared"
	// mostComparedColumns makes sure that a row fits that table's page.
	mostComparedColumns = 250
)

// isWorthWorkers is true of the row of pg_class for a table that Postgres would scan in parallel.
const isWorthWorkers = `relpersistence <> 't' AND current_setting('max_parallel_workers_per_gather') <> '0'
  AND relpages * current_setting('block_size')::bigint >= pg_size_bytes(current_setting('min_parallel_table_scan_size'))`

func (w write) mayCompareInParallel() bool {
	return w.input == nil && w.rereadsInput() && w.remembersRows() && w.Prefilters() && len(w.Values) <= mostComparedColumns
}

func (w write) comparesInParallel() bool {
	return w.mayCompareInParallel() && w.info.isLarge && w.sourceInfo.isLarge
}

// compareInParallel fills comparedTable, and gives CTEs that read it in place of those of changes.
// Each row has the counts beside it, so that they come from the same moment. OFFSET keeps them from being worked out for each.
//
// The planner cannot tell that few rows pass from the workers, and so is told that they cost nothing.
// A server may be short of the memory that workers share, as in a container. It then does without them.
func (w write) compareInParallel() (sql string, ctes []sqlgen.CTE) {
	counts := []string{"inserted", "updated", "deleted", "unchanged", "not_found", "violation"}
	if w.Rejects != nil {
		counts = append(counts, "rejected")
	}
	list := func(format string) string {
		return strings.Join(sqlgen.Each(counts, func(name string) string { return fmt.Sprintf(format, name) }), ", ")
	}
	sql = fmt.Sprintf(`DECLARE
  _tuple_cost text := current_setting('parallel_tuple_cost');
  _workers text := current_setting('max_parallel_workers_per_gather');
BEGIN
PERFORM set_config('parallel_tuple_cost', '0', true);
LOOP BEGIN
CREATE TEMPORARY TABLE %s ON COMMIT DROP AS
%s
SELECT c.*, %s
FROM (
%s
OFFSET 0) AS n LEFT JOIN _changes AS c ON n.violation IS NULL;
EXIT;
EXCEPTION WHEN disk_full OR out_of_memory THEN
  IF current_setting('max_parallel_workers_per_gather') = '0' THEN RAISE; END IF;
  PERFORM set_config('max_parallel_workers_per_gather', '0', true);
END; END LOOP;
PERFORM set_config('parallel_tuple_cost', _tuple_cost, true), set_config('max_parallel_workers_per_gather', _workers, true);
END;
`, comparedTable, sqlgen.With(w.uncountedChanges()...), list("n.%[1]s AS _count_%[1]s"), w.Counts("_changes"))
	return sql, []sqlgen.CTE{
		{Name: "_changes", SQL: "  SELECT * FROM " + comparedTable, NotMaterialized: true},
		w.rowCounts("  (SELECT " + list("_count_%[1]s AS %[1]s") + " FROM " + comparedTable + " LIMIT 1)"),
	}
}
