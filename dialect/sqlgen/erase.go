package sqlgen

import (
	"fmt"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// Erase is the statements of the write's Erasure, to follow its deletes and their history. transaction is SQL for its id.
func (w Writer) Erase(changes, transaction string) []string {
	schema, id, version := w.Target.Schema, w.system(catalog.ID), w.system(catalog.Version)
	erased := fmt.Sprintf("FROM %s AS c WHERE c._row_action IN (%s)", changes, actionList(planner.Delete, planner.EraseOnly))
	statements := []string{fmt.Sprintf("  DELETE FROM %s WHERE target = %s AND row_key IN (SELECT %s %s)",
		Table(w.Syntax.Own(schema.Dataset, Rejects)), w.targetName(), w.RowKey("c"), erased)}
	history := Table(schema.HistoryName())
	isErased := fmt.Sprintf("%s IN (SELECT c.%[1]s %s)", id, erased)
	if !w.Erasure.HasHistory {
		return statements
	}

	set := Each(w.Erasure.Columns, func(column string) string { return Name(column) + " = NULL" })
	// The deletion becomes this transaction's, which is how a secondary learns of the erasure.
	set = append(set, w.system(catalog.Updated)+" = "+w.Now(), w.system(catalog.Transaction)+" = "+transaction)
	isLast := " AND h." + w.system(catalog.Deleted)
	if schema.History == nil {
		// No deletion has been added, so the last version becomes one. Cursors need it if history is switched on again.
		isLast, set = "", append(set, w.system(catalog.Deleted)+" = TRUE",
			fmt.Sprintf("%s = h.%[1]s + CASE WHEN h.%s THEN 0 ELSE 1 END", version, w.system(catalog.Deleted)))
	}
	last := fmt.Sprintf("(SELECT %s, MAX(%s) AS _last FROM %s WHERE %s GROUP BY %[1]s) AS l", id, version, history, isErased)
	if w.Repeats == planner.HighestVersion {
		last = fmt.Sprintf("(SELECT c.%s, c._version AS _last %s) AS l", id, erased)
	}
	return append(statements,
		fmt.Sprintf("  DELETE FROM %s AS h\n  USING %s\n  WHERE h.%s = l.%[3]s AND h.%s < l._last", history, last, id, version),
		fmt.Sprintf("  UPDATE %s AS h SET %s\n  FROM %s\n  WHERE h.%s = l.%[4]s AND h.%s = l._last%s",
			history, strings.Join(set, ", "), last, id, version, isLast))
}
