package sqlgen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/depot/depot/planner"
)

// Counts selects one row from the changes: inserted, updated, deleted, unchanged and not_found, and violation,
// which is null unless a guard was violated. ParseViolation reads it. The rows that Clear deletes are not counted here.
func (w Writer) Counts(changes string) string {
	count := func(name string, actions ...planner.RowAction) string {
		if !slices.ContainsFunc(actions, w.Can) {
			return "0 AS " + name
		}
		return fmt.Sprintf("COUNT(CASE WHEN _row_action IN (%s) THEN 1 END) AS %s", actionList(actions...), name)
	}
	counts := []string{
		count("inserted", planner.Insert), count("updated", planner.Update), count("deleted", planner.Delete),
		count("unchanged", planner.Keep), count("not_found", planner.NotFound, planner.Tombstone), "COUNT(_violation) AS violations",
	}
	key := "''"
	if len(w.Key) > 0 {
		parts := Each(columnsOf("c", w.Key), func(column string) string { return "COALESCE(CAST(" + column + " AS VARCHAR), '')" })
		key = "LEFT(" + strings.Join(parts, " || ', ' || ") + ", 250)"
	}
	unchanged, violated, candidates, isEmpty := "n.unchanged", "n.violations > 0", changes, "n.total = n.missing"
	if w.Prefilters() {
		unchanged = "(SELECT total FROM _keys) - n.total"
		if w.DeleteMissing != nil {
			unchanged += " + n.missing"
		}
		unchanged += " AS unchanged"
		violated, candidates, isEmpty = violated+" OR "+repeats, w.withRepeats(changes), "(SELECT total = 0 FROM _keys)"
	}
	if w.Prefilters() || w.DeleteMissing != nil {
		counts = append(counts, "COUNT(*) AS total")
	}
	var violation cases
	violation.add(violated, fmt.Sprintf("(SELECT c._violation || ' ' || c._file || ' ' || c._line || ' ' || %s\n"+
		"        FROM %s AS c WHERE c._violation IS NOT NULL ORDER BY c._file, c._line, c._violation LIMIT 1)", key, candidates))
	for index, guard := range w.Guards {
		place := fmt.Sprintf("'%d 0 0 '", index)
		//exhaustive:ignore // Guards on single rows are in violations.
		switch guard.Check {
		case planner.NoRows:
			if w.inSequence() {
				counts = append(counts, "COUNT(DISTINCT CASE WHEN NOT _missing THEN _file END) AS files")
				isEmpty = fmt.Sprint("n.files < ", len(w.pendingFiles()))
			}
			violation.add(isEmpty, place)
		case planner.TooManyDeletes:
			counts = append(counts, "COUNT(CASE WHEN _missing THEN 1 END) AS missing")
			inScope := "(SELECT COUNT(*) FROM " + w.inScope() + ")"
			percent := strconv.FormatFloat(w.DeleteMissing.MaxPercent, 'f', -1, 64)
			violation.add(fmt.Sprintf("n.missing > %d AND n.missing * 100 > %s * %s", w.DeleteMissing.FreeRows, percent, inScope),
				place+" || n.missing || ' of ' || "+inScope)
		}
	}
	return selectList([]string{"n.inserted, n.updated, n.deleted, " + unchanged + ", n.not_found", violation.sql() + " AS violation"}) +
		"\n  FROM (\n" + indent(selectList(counts)+"\n  FROM "+changes) + "\n  ) AS n"
}
