package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/planner"
)

// A write works out its changes under settings of Depot's choice. The table's defaults and triggers get the database's.
const (
	useUTC             = "set_config('TimeZone', 'UTC', true)"
	useDatabaseZone    = "set_config('TimeZone', _zone, true)"
	forbidNestedLoops  = "set_config('enable_nestloop', 'off', true)"
	restoreNestedLoops = "set_config('enable_nestloop', _nested_loops, true)"
	forbidHashJoins    = "set_config('enable_hashjoin', 'off', true)"
	restoreHashJoins   = "set_config('enable_hashjoin', _hash_joins, true)"
)

// dependsOnZone is true if the write may run SQL that Depot did not write: a view's, or a type's text conversion.
func (w write) dependsOnZone() bool {
	return w.input == nil || slices.ContainsFunc(w.Assignments(), func(a planner.Assignment) bool { return isOpaque(a.Column) })
}

// joinsManyRows is true if a nested loop over the whole target could be quadratic.
func (w write) joinsManyRows() bool {
	return len(w.Key) > 0 && (!w.isInline() || w.input.limit() > fewRows)
}

// mayMerge is true if the input was copied in sorted chunks, which are quick to sort as a whole.
func (w write) mayMerge() bool {
	_, hasID := w.IDField()
	return hasID && w.input != nil && !w.isInline()
}

// merges is true if the table also lies in the order of its ids, as a first load leaves it. The planner does not count
// a large hash table's cache misses, which make a hash join a quarter slower there.
func (w write) merges() bool { return w.mayMerge() && w.info.isInKeyOrder }

// isSureToMerge is true if the input is also too much of the table for the planner to look up each row instead.
func (w write) isSureToMerge() bool { return w.merges() && 2*w.input.count >= w.info.estimatedRows }

// changeSettings goes before the statement that works out the changes.
func (w write) changeSettings() (sql string) {
	if w.dependsOnZone() {
		sql += "PERFORM " + useUTC + ";\n"
	}
	if w.joinsManyRows() {
		// A user's SQL may need its nested loops, to stay off the rest of a large table.
		sql += distrustEstimate(w.table(), dialect.RunsUserSQL(w.Input.Relation))
	}
	if w.merges() {
		sql += "PERFORM " + forbidHashJoins + ";\n"
	}
	return sql
}

// restoreSettings is a select list that undoes changeSettings. It may be empty.
func (w write) restoreSettings() string {
	var calls []string
	if w.dependsOnZone() {
		calls = append(calls, useDatabaseZone)
	}
	if w.joinsManyRows() {
		calls = append(calls, restoreNestedLoops)
	}
	if w.merges() {
		calls = append(calls, restoreHashJoins)
	}
	return strings.Join(calls, ", ")
}

// distrustEstimate forbids nested loops if the planner takes the table to have few rows. If it is right, a hash join
// costs little. If the statistics are stale, it would scan the table again for each row of the source.
// With onlyIfLarge, the table must also have many pages.
func distrustEstimate(table string, onlyIfLarge bool) string {
	const fewEstimatedRows, manyPages = 1000, 100
	condition := fmt.Sprintf("(_estimate #>> '{0,Plan,Plan Rows}')::numeric < %d", fewEstimatedRows)
	if onlyIfLarge {
		condition += fmt.Sprintf(" AND (_estimate #>> '{0,Plan,Total Cost}')::numeric > %d", manyPages)
	}
	return fmt.Sprintf("EXECUTE %s INTO _estimate;\nIF %s THEN PERFORM %s; END IF;\n",
		quote("EXPLAIN (FORMAT JSON) SELECT FROM "+table), condition, forbidNestedLoops)
}
