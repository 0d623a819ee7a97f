package sqlgen

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// Counts selects one row from the changes: inserted, updated, deleted, unchanged, not_found and, with rejects, rejected; and
// violation, which is null unless a guard was violated. Failure reads it. The rows that Clear deletes are not counted here.
func (w Writer) Counts(changes string) string {
	counts := w.actionCounts()
	listed := "n.total" // the source's rows that are among the changes
	if w.DeleteMissing != nil {
		listed = "(n.total - n.missing)"
	}
	unchanged, violated, candidates, sourceRows := "n.unchanged", "n.violations > 0", changes, listed
	if w.Prefilters() {
		sourceRows = "(SELECT total FROM _keys)"
		unchanged = sourceRows + " - " + listed + " AS unchanged"
	}
	if w.Prefilters() && !w.isRanked() {
		violated, candidates = violated+" OR "+repeats, w.withRepeats(changes)
	}
	if w.Prefilters() || w.DeleteMissing != nil || w.Rejects != nil {
		counts = append(counts, "COUNT(*) AS total")
	}
	selected := "n.inserted, n.updated, n.deleted, " + unchanged + ", n.not_found"
	var violation cases
	violation.add(violated, w.firstRows(candidates, "_violation"))
	for index, guard := range w.Guards {
		place := wholeInput(index)
		switch {
		case guard.Check == planner.FaultyInput:
			violation.add("TRUE", place)
		case guard.Check == planner.TooManyRejects && guard.Range == nil:
			counts, selected = append(counts, w.count("rejected", planner.Reject)), selected+", n.rejected"
			violation.add(w.RejectLimit("n.rejected", sourceRows), Record(place+" || n.rejected || ' of ' || "+sourceRows)+" || "+w.firstRows(changes, "_reject"))
		case guard.Check == planner.LostVersions:
			found := newHistoryRead(w.Syntax, w.Input.Relation).undoneCount()
			violation.add(fmt.Sprintf("%s < %d", found, w.Undo().Written), fmt.Sprintf("%s || %s || ' of the %d'", place, found, w.Undo().Written))
		case guard.Check == planner.NoRows && w.inSequence():
			counts = append(counts, "COUNT(DISTINCT CASE WHEN NOT _missing THEN _file END) AS files")
			violation.add(fmt.Sprint("n.files < ", len(w.pendingFiles())), place)
		case guard.Check == planner.NoRows:
			violation.add(sourceRows+" = 0", place)
		case guard.Check == planner.TooManyDeletes:
			counts = append(counts, "COUNT(CASE WHEN _missing THEN 1 END) AS missing")
			violation.add(w.deletesTooMany(), place+" || n.missing || ' of ' || (SELECT COUNT(*) FROM "+w.inScope()+")")
		}
	}
	return selectList([]string{selected, violation.sql() + " AS violation"}) +
		"\n  FROM (\n" + indent(selectList(counts)+"\n  FROM "+changes) + "\n  ) AS n"
}

// deletesTooMany counts the rows in scope, if it can only until there are enough.
func (w Writer) deletesTooMany() string {
	percent, counted := strconv.FormatFloat(w.DeleteMissing.MaxPercent, 'f', -1, 64), w.inScope()
	if w.CorrelatesLimit && w.DeleteMissing.MaxPercent >= 1 {
		counted = fmt.Sprintf("(SELECT 1 FROM %s LIMIT n.missing * 100 / %s + 1) AS enough", counted, percent)
	}
	return fmt.Sprintf("n.missing > %d AND n.missing * 100 > %s * (SELECT COUNT(*) FROM %s)", w.DeleteMissing.FreeRows, percent, counted)
}

// CountsByFile selects a row for each _file of the changes: inserted, updated, deleted, unchanged, not_found and violations.
// It is for a write that IsPerKey, and has no Prefilter.
func (w Writer) CountsByFile(changes string) string {
	return selectList(append([]string{"_file"}, w.actionCounts()...)) + "\n  FROM " + changes + " GROUP BY _file"
}

func (w Writer) actionCounts() []string {
	return []string{
		w.count("inserted", planner.Insert), w.count("updated", planner.Update), w.count("deleted", planner.Delete), w.count("unchanged", planner.Keep),
		w.count("not_found", planner.NotFound, planner.Tombstone, planner.NoteDeletion, planner.EraseOnly), "COUNT(_violation) AS violations",
	}
}

func (w Writer) count(name string, actions ...planner.RowAction) string {
	if !slices.ContainsFunc(actions, w.Can) {
		return "0 AS " + name
	}
	return fmt.Sprintf("COUNT(CASE WHEN _row_action IN (%s) THEN 1 END) AS %s", actionList(actions...), name)
}

// wholeInput starts the record of a violation that has no place.
func wholeInput(guard int) string { return fmt.Sprintf("'%d 0 0 '", guard) }

// firstRows reports the first rows whose column names a guard.
func (w Writer) firstRows(rows, column string) string {
	key := keyText(w.Syntax, columnsOf("c", w.Key))
	if column == "_reject" && w.Input.Relation == nil {
		key = "''" // The place is enough, and a database may log the report.
	}
	record := Record("c." + column + " || ' ' || c._file || ' ' || c._line || ' ' || " + key)
	return fmt.Sprintf("(SELECT %s FROM (SELECT %s AS _record\n        FROM %s AS c WHERE c.%s IS NOT NULL ORDER BY c._file, c._line, c.%[4]s LIMIT %d) AS first_rows)",
		w.Syntax.Concatenate("_record"), record, rows, column, txn.MaxRowErrors)
}

// ActionViolation is like the violation of Counts, for the guards on all of an action's counts. total renders one of those.
// It is for a write whose ActionWrites is set.
func (w Writer) ActionViolation(total func(txn.CountName) string) string {
	var violation cases
	for index, guard := range w.Guards {
		if guard.Range == nil {
			continue
		}
		count := total(guard.Range.Count)
		if guard.Range.Min != nil {
			violation.add(fmt.Sprintf("%s < %d", count, *guard.Range.Min), wholeInput(index)+" || "+count)
		}
		if guard.Range.Max != nil {
			violation.add(fmt.Sprintf("%s > %d", count, *guard.Range.Max), wholeInput(index)+" || "+count)
		}
	}
	return violation.sql()
}
