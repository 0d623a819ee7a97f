package postgres

import (
	"fmt"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/planner"
)

// A trigger or a rule can suppress a write, or make it elsewhere so that the table shows it all the same.
// The statement reports neither, so the rows are counted in the table.

// rowVersion changes whenever the row t is updated.
const rowVersion = "(t.tableoid::text || t.ctid::text)"

func (w buffered) prepareToVerify() string {
	switch {
	case w.Can(planner.Update):
		return fmt.Sprintf("UPDATE %s AS c SET _row_version = %s FROM %s AS t WHERE c._row_action = '%s' AND %s;\n",
			w.buffer, rowVersion, w.table(), planner.Update, w.SameKey("c"))
	case len(w.Key) == 0:
		return w.record + ".rows_before := (SELECT count(*) FROM " + w.table() + ");\n"
	}
	return ""
}

// verify sets _loaded to how many of a statement's changes the table shows. It raises if row security stopped one.
func (w buffered) verify(count string) string {
	rows := "(SELECT count(*) FROM " + w.table() + ")"
	stored := func(action planner.RowAction) string {
		return fmt.Sprintf("%s AS c JOIN %s AS t ON %s WHERE c._row_action = '%s'", w.buffer, w.table(), w.SameKey("c"), action)
	}
	switch {
	case count == "cleared":
		// Rows have no identity, so what is left of the old ones is what the inserts do not account for.
		return fmt.Sprintf("%s_loaded := %s.rows_before + _written.%s - %s;\n", w.denied("TRUE", w.info.deletePolicy), w.record, w.countName("inserted"), rows)
	case len(w.Key) == 0 && w.Clear:
		return fmt.Sprintf("_loaded := %s - %s.rows_before + %[2]s.deleted;\n", rows, w.record)
	case len(w.Key) == 0:
		return fmt.Sprintf("_loaded := %s - %s.rows_before;\n", rows, w.record)
	case count == "inserted":
		return "_loaded := (SELECT count(*) FROM " + stored(planner.Insert) + ");\n"
	case count == "updated":
		unchanged := stored(planner.Update) + " AND c._row_version = " + rowVersion
		return w.denied(isAmong(unchanged), w.info.updatePolicy) + "_loaded := (SELECT count(*) FROM " + stored(planner.Update) + " AND c._row_version <> " + rowVersion + ");\n"
	}
	kept := stored(planner.Delete)
	return w.denied(isAmong(kept), w.info.deletePolicy) + w.retractDeletes(kept) + fmt.Sprintf("_loaded := %s.deleted - (SELECT count(*) FROM %s);\n", w.record, kept)
}

// isAmong is true of the rows that the query has as t.
func isAmong(query string) string {
	return "(tableoid, ctid) IN (SELECT t.tableoid, t.ctid FROM " + query + ")"
}

// denied raises if the policy fails for one of the table's rows that meet the condition.
func (w buffered) denied(condition, policy string) string {
	if !w.info.hasRowSecurity {
		return ""
	}
	return fmt.Sprintf("IF EXISTS (SELECT FROM %s WHERE %s AND (%s) IS NOT TRUE) THEN\n  RAISE 'row security' USING ERRCODE = '%s', DETAIL = %s;\nEND IF;\n",
		w.table(), condition, policy, policyDenied, quote(w.Target.Table.String()))
}

// retractDeletes takes out of history the deletions of the rows that the query has as c.
func (w buffered) retractDeletes(query string) string {
	schema := w.Target.Schema
	if schema.History == nil {
		return ""
	}
	id := sqlgen.Name(schema.Key[0].Column)
	return fmt.Sprintf("DELETE FROM %s WHERE (%s, %s) IN (SELECT c.%s, c._version FROM %s);\n",
		sqlgen.Table(*schema.History), id, w.version(), id, query)
}
