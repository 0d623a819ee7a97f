package snowflake

import (
	"fmt"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// write keeps a step's changes in a temporary table, so that its guards, its counts and its statements see the same rows.
type write struct {
	sqlgen.Writer
	watch *watch
	// number tells its rows from those of the other steps that use table.
	number int
	table  string
	action int
	files  string
}

// newWrite is for the member's step at the index, which has the number in its block.
func (m *member) newWrite(index, number int) write {
	step, iso := m.Plan.Steps[index], m.isolation.steps[index]
	writer := sqlgen.Writer{
		Syntax: syntax{inBlock: true, dryRun: m.Plan.DryRun}, Write: step.Write, Options: sqlgen.Options{JoinsHistory: true}, Source: iso.source,
	}
	if iso.watch != nil {
		writer.Visible = iso.watch.isVisible()
	}
	return write{Writer: writer, watch: iso.watch, number: number, action: step.Action, files: m.files[index]}
}

type definition struct{ name, typeName string }

func (d definition) String() string { return d.name + " " + d.typeName }

// createTemporary may run again, since a session repeats a block that waited too long for a lock.
func createTemporary(table string, columns []definition) string {
	return "CREATE OR REPLACE TEMPORARY TABLE " + table + " (" + strings.Join(sqlgen.Each(columns, definition.String), ", ") + ")"
}

// columns is _step, and those of Writer.Changes that later statements read.
func (w write) columns() []definition {
	columns := []definition{{"_step", "INTEGER"}}
	for _, a := range w.Assignments() {
		columns = append(columns, definition{sqlgen.Name(a.Column.Name), nativeType(a.Column)})
	}
	columns = append(columns, definition{"_row_action", "VARCHAR"}, definition{"_violation", "INTEGER"}, definition{"_file", "INTEGER"}, definition{"_line", "INTEGER"})
	if w.Target.Schema.Versioned() {
		columns = append(columns, definition{"_version", "NUMBER(19,0)"})
	}
	if w.DeleteMissing != nil {
		columns = append(columns, definition{"_missing", "BOOLEAN"})
	}
	if w.Rejects != nil {
		columns = append(columns, definition{"_reject", "INTEGER"}, definition{"_detail", "VARCHAR"})
	}
	if sqlgen.TellsAbsent(w.Write) {
		columns = append(columns, definition{"_given", "VARCHAR"})
	}
	return columns
}

// The positions of the numbers that count leaves in detail. The ledger stores them in this order.
const (
	inserted = iota + 1
	updated
	deleted
	unchangedRows
	notFoundRows
	rejectedRows // only with rejects, and after rejectedPrefix
)

const rejectedPrefix = "r"

// sum adds up some of the numbers in detail.
func sum(places ...int) string {
	return strings.Join(sqlgen.Each(places, func(place int) string {
		return cast(fmt.Sprintf("SPLIT_PART(detail, ' ', %d)", place), "INTEGER")
	}), " + ")
}

// sql skips each statement that has no rows, since even that takes Snowflake a good part of a second.
func (w write) sql(staged, transaction string) string {
	var sql strings.Builder
	unlessZero := func(count, statements string) {
		fmt.Fprintf(&sql, "IF (%s > 0) THEN\n%s;\nEND IF;\n", count, statements)
	}
	names := strings.Join(sqlgen.Each(w.columns()[1:], func(d definition) string { return d.name }), ", ")
	fmt.Fprintf(&sql, "INSERT INTO %s (_step, %s)\n%s\nSELECT %d, %[2]s FROM _changes;\n", w.table, names, sqlgen.With(w.Changes(staged)...), w.number)
	changes := fmt.Sprintf("(SELECT * FROM %s WHERE _step = %d)", w.table, w.number)
	if w.Preview {
		sql.WriteString(addNotes(w.PreviewOf(changes, notePrefix(w.number))))
	}
	sql.WriteString(w.count(changes))

	schema := w.Target.Schema
	if w.Rejects != nil {
		unlessZero(numberAt("detail", rejectedRows), w.insertRejects(changes, transaction))
	}
	if w.Clear {
		sql.WriteString("DELETE FROM " + w.Cleared() + ";\n")
	}
	if schema.History != nil && w.Can(planner.Delete) {
		unlessZero(sum(deleted), w.HistoryOfDeletes(changes, transaction))
	}
	switch {
	case !w.Can(planner.Insert) && !w.Can(planner.Update) && !w.Can(planner.Delete):
	case len(w.Key) == 0:
		unlessZero(sum(inserted), w.Insert(changes, ""))
	default:
		unlessZero(sum(inserted, updated, deleted), w.checkedMerge(changes))
	}
	if schema.History != nil && (w.Can(planner.Insert) || w.Can(planner.Update)) {
		unlessZero(sum(inserted, updated), w.HistoryOfWrites(changes, transaction))
	}
	if w.Can(planner.Tombstone) {
		unlessZero(sum(notFoundRows), w.InsertTombstones(changes, transaction))
	}
	if w.Can(planner.NoteDeletion) {
		unlessZero(sum(deleted, notFoundRows), w.noteDeletions(changes, transaction))
	}
	if revert := w.RevertDeletions(transaction); revert != "" {
		sql.WriteString(revert + ";\n")
	}
	if w.Erasure != nil {
		unlessZero(sum(deleted, notFoundRows), strings.Join(w.Erase(changes, transaction), ";\n"))
	}
	if w.ActionWrites > 0 {
		sql.WriteString("detail := (SELECT " + w.ActionViolation(w.actionTotal) + ");\n" + haltOnDetail)
	}
	return sql.String()
}

// numberAt reads one of the numbers in a text. A negative place counts from the end.
func numberAt(text string, place int) string {
	return cast(fmt.Sprintf("LTRIM(SPLIT_PART(%s, ' ', %d), %s)", text, place, quote(countsSeparator+rejectedPrefix)), "INTEGER")
}

// actionTotal adds up one count of the action's writes, whose numbers are the last in the variable counts.
func (w write) actionTotal(count txn.CountName) string {
	place := map[txn.CountName]int{
		txn.Inserted: inserted, txn.Updated: updated, txn.Deleted: deleted, txn.Unchanged: unchangedRows, txn.NotFound: notFoundRows, txn.RejectedRows: rejectedRows,
	}[count]
	width := notFoundRows
	if w.Rejects != nil {
		width = rejectedRows
	}
	if place == 0 || place > width {
		return "0"
	}
	numbers := make([]string, w.ActionWrites)
	for later := range numbers {
		numbers[later] = numberAt("RTRIM(:counts)", place-1-width*(later+1))
	}
	return "(" + strings.Join(numbers, " + ") + ")"
}

// count leaves the write's numbers in detail, or halts with a violation there.
func (w write) count(changes string) string {
	deleted := "deleted"
	if w.Clear {
		deleted = "(SELECT COUNT(*) FROM " + w.Cleared() + ")"
	}
	var rejected string
	if w.Rejects != nil {
		rejected = " || " + quote(rejectedPrefix) + " || rejected || ' '"
	}
	return fmt.Sprintf(`detail := (SELECT COALESCE('!' || violation, inserted || ' ' || updated || ' ' || %s || ' ' || unchanged || ' ' || not_found || ' '%s) FROM (
%s
) AS counts);
IF (LEFT(detail, 1) = '!') THEN detail := SUBSTR(detail, 2); RAISE halt; END IF;
counts := counts || detail;
`, deleted, rejected, w.Counts(changes))
}

// checkedMerge halts if fewer rows are written than were counted, which another writer must have caused.
func (w write) checkedMerge(changes string) string {
	var unchanged, once, remember string
	if w.watch != nil {
		unchanged = fmt.Sprintf("\n    AND NOT EXISTS (SELECT 1 FROM %s AS t WHERE %s)", w.watch.changedRows(), w.SameKey("c"))
	}
	if w.watch != nil && w.watch.usedLater {
		remember = fmt.Sprintf(";\n%s\n  JOIN %s AS c ON %s WHERE c._row_action IN ('%s', '%s')", w.watch.remember(), changes, w.SameKey("c"), planner.Insert, planner.Update)
	}
	if w.Target.Schema.Bound { // It may have a key twice, and MERGE refuses two changes to one row.
		once = "\n    QUALIFY ROW_NUMBER() OVER (PARTITION BY " + w.KeyOf("c") + " ORDER BY c._line) = 1"
	}
	writes := fmt.Sprintf("(SELECT * FROM %s AS c WHERE c._row_action IN ('%s', '%s', '%s')%s%s)", changes, planner.Insert, planner.Update, planner.Delete, unchanged, once)
	return fmt.Sprintf("%s;\nwritten := SQLROWCOUNT;\nIF (written < %s) THEN ending := %s; RAISE halt; END IF%s",
		w.Merge(writes), sum(inserted, updated, deleted), quote(string(conflict)), remember)
}
