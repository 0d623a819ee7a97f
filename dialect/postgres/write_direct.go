package postgres

import (
	"fmt"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// direct is the usual way to write: with no table for the changes.
func (w write) direct() string {
	sql := w.changeSettings() + w.checkAndApply()
	if w.mayUpdateEarly() {
		sql = w.afterEarlyUpdate(sql + countEarlyRows)
	}
	sql += w.addCounts("_outcome", "0")
	if w.mayLoadFirst() {
		return w.firstLoad(sql)
	}
	return sql
}

// mayLoadFirst is false if ids come from a sequence. A first load that is undone would have used up its numbers.
func (w write) mayLoadFirst() bool {
	return w.input != nil && w.Prefilters() && w.Can(planner.Insert) && w.Target.Schema.Versioned() && w.Key[0].Sequence == nil && !w.Preview && !w.IsSureToFail()
}

// firstLoad fills an empty table in one pass, with the primary key as its guard against repeats. If even one row
// does not go in, it takes the others out again and leaves the write to otherwise, which finds out why.
func (w write) firstLoad(otherwise string) string {
	selection, isSorted := w.input.sortedSelection(w.position)
	schema, ctes := w.Target.Schema, w.IntoEmpty(selection)
	insert := w.Insert("_changes", "") + " AND c._violation IS NULL"
	if !isSorted {
		insert += "\n  ORDER BY " + w.KeyOf("c")
	}
	staged := w.stagedCount()
	load := fmt.Sprintf("%s\n%s;\nGET DIAGNOSTICS _loaded = ROW_COUNT;", sqlgen.With(ctes...), insert)
	failed, counts := "_loaded < "+staged, "'inserted', _loaded"
	if w.Rejects != nil {
		ctes = append(ctes, sqlgen.CTE{Name: "_written", SQL: insert + "\n  RETURNING 1"}, sqlgen.CTE{Name: "_rejects", SQL: w.insertRejects("_changes") + "\n  RETURNING 1"})
		load = sqlgen.With(ctes...) + "\nSELECT (SELECT count(*) FROM _written) AS inserted, (SELECT count(*) FROM _rejects) AS rejected INTO _outcome;\n_loaded := _outcome.inserted;"
		failed = "_loaded = 0 OR _loaded + _outcome.rejected < " + staged + " OR " + w.RejectLimit("_outcome.rejected", staged)
		counts += ", 'rejected', _outcome.rejected"
	}
	return fmt.Sprintf(`_loaded := 0;
IF (SELECT min(%s) FROM %s) IS NULL THEN BEGIN -- the table is empty
%s
IF %s THEN RAISE unique_violation; END IF;
%s_counts := _counts || json_build_object(%s);
EXCEPTION WHEN unique_violation THEN _loaded := 0;
END; END IF;
IF _loaded = 0 THEN
%sEND IF;
`, sqlgen.Name(schema.Key[0].Column), w.table(), load, failed, w.historyFromTable("_loaded"), counts, otherwise)
}

// stagedCount is how many rows were copied.
func (w write) stagedCount() string { return fmt.Sprintf("(_job ->> %d)::bigint", w.position) }

// historyFromTable adds to history the rows that a statement has written, with their commit. Reading them back costs less than
// keeping what it returns, if they are much of the table. It raises a unique violation unless it finds as many as the variable says.
func (w write) historyFromTable(variable string) string {
	schema := w.Target.Schema
	if schema.History == nil {
		return ""
	}
	written := fmt.Sprintf("FROM %s WHERE %s = _now", w.table(), sqlgen.SystemColumn(schema, catalog.Updated))
	return fmt.Sprintf("DECLARE _copied bigint; BEGIN\n%s\nSELECT %s, false, %s %s;\nGET DIAGNOSTICS _copied = ROW_COUNT;\nIF _copied <> %s THEN RAISE unique_violation; END IF;\nEND;\n%s;\n",
		sqlgen.IntoHistory(schema), sqlgen.ColumnList(schema.Columns()), transactionID, written, variable,
		w.insertCommit(variable, "SELECT "+sqlgen.ColumnList(schema.System[:2])+" "+written))
}

// checkAndApply works out the changes and the guards in one statement, so that they see the same rows.
func (w write) checkAndApply() string {
	if w.remembersRows() {
		w = w.rememberingRows()
	}
	if w.comparesInParallel() {
		compare, changes := w.compareInParallel()
		return compare + w.applyChanges(changes) + "DROP TABLE " + comparedTable + ";\n"
	}
	return w.applyChanges(w.changes())
}

// applyChanges is one statement. Each part waits for the count of the one before, which puts deletes before updates before inserts.
func (w write) applyChanges(ctes []sqlgen.CTE) string {
	const passed = "(SELECT violation IS NULL FROM _row_counts)"
	schema, ready := w.Target.Schema, passed
	var history, written []string
	for _, st := range w.statements("_changes") {
		name, sql, returning := "_"+st.count+st.suffix, st.sql+"\n    AND "+ready, "1"
		if st.count != "cleared" {
			// Without the count, a statement with nothing to do would still read all of the changes.
			sql += " AND (SELECT " + st.count + " > 0 FROM _row_counts)"
		}
		if schema.History != nil {
			returning, history = st.returning, append(history, "SELECT *, "+transactionID+" FROM "+name)
		}
		ctes = append(ctes, sqlgen.CTE{Name: name, SQL: sql + "\n  RETURNING " + returning})
		written = append(written, "(SELECT count(*) FROM "+name+")")
		ready = passed + " AND " + written[len(written)-1] + " >= 0"
	}
	if w.Can(planner.Tombstone) {
		ctes = append(ctes, sqlgen.CTE{Name: "_tombstones", SQL: w.InsertTombstones("_changes", transactionID) + " AND " + passed})
	}
	if w.Rejects != nil {
		ctes = append(ctes, sqlgen.CTE{Name: "_rejects", SQL: w.insertRejects("_changes") + " AND " + passed + " AND (SELECT rejected > 0 FROM _row_counts)"})
	}
	if w.AddsToHistory() {
		commit := w.commitChanges("_changes", func(name string) string { return "(SELECT " + name + " FROM _row_counts)" })
		ctes = append(ctes, sqlgen.CTE{Name: "_commit", SQL: commit + " AND " + passed})
	}
	if w.Can(planner.NoteDeletion) {
		ctes = append(ctes, sqlgen.CTE{Name: "_deletions", SQL: w.noteDeletions("_changes", " AND "+passed)})
	}
	if revert := w.RevertDeletions(transactionID); revert != "" {
		ctes = append(ctes, sqlgen.CTE{Name: "_reverted_deletions", SQL: revert})
	}
	if len(history) > 0 {
		ctes = append(ctes, sqlgen.CTE{Name: "_history", SQL: "  " + sqlgen.IntoHistory(schema) + "\n  " + strings.Join(history, "\n  UNION ALL ")})
	}
	if len(written) == 0 {
		written = []string{"0"}
	}
	return fmt.Sprintf("%s\nSELECT %s,\n  %s AS written\nINTO _outcome FROM _row_counts;\n%s"+
		"IF _outcome.written < _outcome.inserted + _outcome.updated + _outcome.deleted THEN\n  %s\nEND IF;\n",
		sqlgen.With(ctes...), w.planned(), strings.Join(written, " + "), raiseIfViolated("_outcome"), raiseShortfall)
}
