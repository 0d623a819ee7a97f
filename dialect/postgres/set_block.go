package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// In a set, a row's _file is the number of its job. This is that job's id, for the row c.
const transactionOfRow = "_transactions[c._file]"

// block is a DO block that applies each of the sets in jobsSetting, and reports as the jobs' own block would.
// It does not say which row violated a guard, since a batch that fails is tried again in parts.
func (s sets) block(infos tableInfos, expectsUpdates bool) string {
	plan := s.each[0][0].Plan
	c := &compiler{plan: plan, inputs: s.each[0][0].inputs, infos: infos}
	w := c.writeAt(0)
	w.DistinctKeys = s.hasDistinctIDs
	updatesEarly := expectsUpdates && w.maySetUpdateEarly()
	if w.Can(planner.Update) && !updatesEarly && !w.info.hidesSystemColumns {
		w.StoredColumns = []sqlgen.StoredColumn{storedAddress}
	}
	return "DO " + dollarQuote(fmt.Sprintf(`
#variable_conflict use_column
DECLARE
  _set jsonb;
  _transactions text[];
  _files integer[];
  _now timestamptz;
  _outcome record;
  _estimate json;
  _counts text[] := '{}';
  _nested_loops text := current_setting('enable_nestloop');
  _array_nulls text := current_setting('array_nulls');
BEGIN
PERFORM set_config('array_nulls', 'on', true);
%sFOR _set IN SELECT jsonb_array_elements(current_setting('%s')::jsonb) LOOP
_now := clock_timestamp();
_transactions := (_set ->> 0)::text[];
_files := (_set ->> 1)::integer[];
%s
%s;
%sIF _outcome.written < _outcome.planned THEN
  %s
END IF;
_counts := _counts || _outcome.reports;
END LOOP;
PERFORM %s, set_config('array_nulls', _array_nulls, true), set_config('%s', '[' || array_to_string(_counts, ',') || ']', true);
END
`, distrustEstimate(w.table(), false), jobsSetting, sqlgen.Heading(plan.Steps[0]), w.applySet(updatesEarly),
		raiseIfViolated("_outcome"), raiseShortfall, restoreNestedLoops, countsSetting))
}

// setSelection reads the rows of one of the sets in their JSON.
func (st *staged) setSelection() string {
	columns := []string{"unnest(_files) AS _file", "unnest((_set ->> 2)::bigint[]) AS _line"}
	for i, column := range st.columns {
		columns = append(columns, fmt.Sprintf("unnest((_set ->> %d)::%s[]) AS %s", i+3, typeNames[column.Type.Kind], sqlgen.Name(column.Name)))
	}
	return "  SELECT\n    " + strings.Join(columns, ",\n    ")
}

// applySet is the statement for one set. Its parts can run in any order, and need not wait for the guards: the table is
// plain, and a violation rolls everything back.
func (w write) applySet(updatesEarly bool) string {
	var ctes []sqlgen.CTE
	var history []string
	selection, allChanges, written := w.input.setSelection(), "_changes", []string{"0"}
	if updatesEarly {
		early, rest := w.earlySetUpdate(selection)
		ctes, selection, allChanges, written = []sqlgen.CTE{early}, rest, w.withEarlyRows(), []string{"(SELECT count(*) FROM _updated_early)"}
	}
	ctes = append(append(ctes, w.Changes(selection)...), sqlgen.CTE{Name: "_job_counts", SQL: w.CountsByFile(allChanges + " AS c")})
	if len(w.StoredColumns) > 0 { // for updatesByAddress
		ctes = append(ctes, sqlgen.CTE{Name: "_row_counts", SQL: "  SELECT sum(updated) AS updated FROM _job_counts"})
	}
	for _, st := range w.statements("_changes") {
		name, returning := "_"+st.count+st.suffix, "1"
		if w.Target.Schema.History != nil {
			returning, history = st.returning, append(history, "SELECT * FROM "+name)
		}
		ctes = append(ctes, sqlgen.CTE{Name: name, SQL: st.sql + "\n  RETURNING " + returning})
		written = append(written, "(SELECT count(*) FROM "+name+")")
	}
	if w.Can(planner.Tombstone) {
		ctes = append(ctes, sqlgen.CTE{Name: "_tombstones", SQL: w.InsertTombstones("_changes", transactionOfRow)})
	}
	if w.Can(planner.NoteDeletion) {
		ctes = append(ctes, sqlgen.CTE{Name: "_deletions", SQL: w.upsertDeletions(w.SelectDeletions("_changes", transactionOfRow))})
	}
	if w.AddsToHistory() {
		ctes = append(ctes, sqlgen.CTE{Name: "_commits", SQL: w.commitSet(allChanges)}, sqlgen.CTE{Name: "_history", SQL: w.setHistory(history, updatesEarly)})
	}
	return fmt.Sprintf(`%s
SELECT
  string_agg(COALESCE('{"inserted":' || inserted || ',"updated":' || updated || ',"deleted":' || deleted || ',"unchanged":' || unchanged || ',"notFound":' || not_found || '}', '{}'),
    ',' ORDER BY _file) AS reports,
  CASE WHEN sum(violations) > 0%s THEN 'in a set' END AS violation,
  sum(inserted + updated + deleted) AS planned, %s AS written
INTO _outcome FROM generate_series(1, cardinality(_transactions)) AS job (_file) FULL JOIN _job_counts USING (_file)`, sqlgen.With(ctes...), w.orJobsOverlap(), strings.Join(written, " + "))
}

// orJobsOverlap extends a condition to a key that two jobs have. It is empty if there can be none, or a guard already refuses it.
func (w write) orJobsOverlap() string {
	if w.DistinctKeys || slices.ContainsFunc(w.Guards, func(g planner.Guard) bool { return g.Check == planner.RepeatedKey }) {
		return ""
	}
	return " OR EXISTS (SELECT FROM _changes AS c GROUP BY " + w.KeyOf("c") + " HAVING min(c._file) < max(c._file))"
}

// setHistory adds the rows of the queries to history. An INSERT cannot return a row's job, so that is looked up by the id,
// in an object: the planner takes a set to have few rows, and a join would be quadratic.
func (w write) setHistory(queries []string, updatesEarly bool) string {
	schema := w.Target.Schema
	sql := fmt.Sprintf("  %s\n  SELECT h.*, (SELECT jsonb_object_agg(c.%s, %s) FROM _changes AS c WHERE %s) ->> h.%[2]s\n  FROM (%[5]s) AS h",
		sqlgen.IntoHistory(schema), sqlgen.SystemColumn(schema, catalog.ID), transactionOfRow, addsToHistory, strings.Join(queries, " UNION ALL "))
	if updatesEarly {
		sql += fmt.Sprintf("\n  UNION ALL SELECT %s, FALSE, %s FROM _updated_early AS c", sqlgen.ColumnList(schema.Columns()), transactionOfRow)
	}
	return sql
}

// commitSet stores a commit for each job that adds to history, in the jobs' order.
func (w write) commitSet(changes string) string {
	schema := w.Target.Schema
	return fmt.Sprintf("  INSERT INTO %s (%s, ids, versions)\n"+
		"  SELECT %s, %s + row_number() OVER (ORDER BY c._file) - 1, %s, _now, false, array_agg(c.%s), array_agg(c._version)\n"+
		"  FROM %s AS c WHERE %s GROUP BY c._file",
		own(schema.Dataset, commitsTable), sqlgen.CommitColumns,
		quote(schema.Name), nextOrdinal(schema, "_now"), transactionOfRow, sqlgen.SystemColumn(schema, catalog.ID), changes, addsToHistory)
}
