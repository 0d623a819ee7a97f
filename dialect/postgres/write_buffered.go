package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/planner"
)

// buffered is a write that keeps its changes in a temporary table. That lets several tables change in one statement,
// at whose end Postgres checks their foreign keys, and lets a write be checked against its table afterwards.
type buffered struct {
	write
	// buffer is the table, and record the variable that has the counts.
	buffer, record string
}

// haveForeignKeys reports whether any of the steps' targets refers to another.
func (c *compiler) haveForeignKeys(steps []planner.Step) bool {
	return slices.ContainsFunc(steps, func(child planner.Step) bool {
		return slices.ContainsFunc(steps, func(parent planner.Step) bool {
			return c.infos.of(child.Write.Target.Table).refersTo(c.infos.of(parent.Write.Target.Table))
		})
	})
}

func (t tableInfo) refersTo(other tableInfo) bool {
	return t.root != other.root && slices.Contains(t.parents, other.root)
}

// bufferedWrites renders the next count steps as one write.
func (c *compiler) bufferedWrites(count int) {
	c.write("\nDECLARE\n  _written record;\n  _skipped bigint;\n")
	for i := range count {
		c.write(fmt.Sprintf("  _outcome_%d record;\n", i))
	}
	c.write("BEGIN")
	writes := make([]buffered, count)
	for i := range writes {
		w := c.writeAt(c.beginStep())
		writes[i] = buffered{w, bufferFor(w), fmt.Sprint("_outcome_", i)}
		c.write(writes[i].fill())
	}
	var distrust string
	for _, w := range writes {
		distrust += distrustEstimate(w.table(), true)
	}
	c.write(distrust)
	for _, w := range writes {
		c.write(w.before(c.verify))
	}
	c.write(apply(parentsFirst(writes)) + distrust + checkCascades(writes))
	for _, w := range writes {
		c.write(w.after(c.verify) + c.noteSequenceValues(w.write, w.record))
	}
	c.write("PERFORM " + restoreNestedLoops + ";\nEND;\n")
}

// bufferFor names one table for all writes whose changes have the same columns, since each table's locks last until the commit.
func bufferFor(w write) string {
	shape := fmt.Sprint(w.table(), w.Rules, w.Repeats, w.Input.Format, w.DeleteMissing != nil, w.Rejects != nil, len(w.Values))
	for _, a := range w.Values {
		shape += " " + a.Column.Name
	}
	return fmt.Sprintf("pg_temp.depot_changes_%x", uint64(lockKey(shape)))
}

// fill works out the changes, and checks the guards.
func (w buffered) fill() string {
	keep := sqlgen.CTE{Name: "_kept", SQL: fmt.Sprintf("  INSERT INTO %s SELECT * FROM _changes WHERE _row_action NOT IN ('%s', '%s')", w.buffer, planner.Keep, planner.NotFound)}
	return fmt.Sprintf("%sCREATE TEMPORARY TABLE IF NOT EXISTS %s ON COMMIT DROP AS\n%s\nSELECT *, NULL::text AS _row_version FROM _changes WITH NO DATA;\n%s\nSELECT %s, 0::bigint AS rows_before\nINTO %s FROM _row_counts;\n%s",
		w.changeSettings(), w.buffer, sqlgen.With(w.uncountedChanges()...), sqlgen.With(append(w.changes(), keep)...), w.planned(), w.record, raiseIfViolated(w.record))
}

// parentsFirst puts each table after those that it refers to, as far as cycles allow.
func parentsFirst(writes []buffered) (sorted []buffered) {
	for rest := slices.Clone(writes); len(rest) > 0; {
		next := max(0, slices.IndexFunc(rest, func(child buffered) bool {
			return !slices.ContainsFunc(rest, func(parent buffered) bool { return child.info.refersTo(parent.info) })
		}))
		sorted = append(sorted, rest[next])
		rest = slices.Delete(rest, next, next+1)
	}
	return sorted
}

// apply deletes from children first, and then updates and inserts from parents first. It leaves in _written a count for each statement.
func apply(writes []buffered) string {
	if slices.ContainsFunc(writes, func(w buffered) bool { return w.info.hasRules }) {
		return applyOneByOne(writes)
	}
	ctes := []sqlgen.CTE{{Name: "_restored", SQL: "  SELECT " + restoreNestedLoops}}
	counts := []string{"0"}
	for _, st := range slices.Concat(statementsOf(writes, false)) {
		after := "\n    AND (SELECT count(*) FROM " + ctes[len(ctes)-1].Name + ") >= 0"
		ctes = append(ctes, sqlgen.CTE{Name: st.count, SQL: st.sql + after + "\n  RETURNING 1"})
		counts = append(counts, fmt.Sprintf("(SELECT count(*) FROM %s) AS %[1]s", st.count))
	}
	return sqlgen.With(ctes...) + "\nSELECT " + strings.Join(counts, ",\n  ") + "\nINTO _written;\n"
}

// applyOneByOne is apply for tables with rules, which cannot be part of a WITH clause. Its counts are 0.
// Keys are checked, and deletions cascade, after each statement. So a child must first move to its new parent,
// but a unique value must first leave its old row. Where both may be needed, it tries one order and then the other.
func applyOneByOne(writes []buffered) string {
	join := func(statements ...[]statement) string {
		return strings.Join(sqlgen.Each(slices.Concat(statements...), func(st statement) string { return st.sql + ";\n" }), "")
	}
	deletes, others := statementsOf(writes, false)
	sql := join(deletes, others)
	if len(writes) > 1 || writes[0].info.refersToItself {
		if slices.ContainsFunc(writes, func(w buffered) bool { return len(w.info.cascades) > 0 }) {
			sql = join(others, deletes)
		}
		_, insertsFirst := statementsOf(writes, true)
		sql = "BEGIN\n" + join(insertsFirst, deletes) + "EXCEPTION WHEN unique_violation THEN\n" + sql + "END;\n"
	}
	counts := sqlgen.Each(slices.Concat(deletes, others), func(st statement) string { return ", 0 AS " + st.count })
	return "PERFORM " + restoreNestedLoops + ";\n" + sql + "SELECT 0" + strings.Join(counts, "") + "\nINTO _written;\n"
}

// statementsOf gives the deletes with children first, and the others with parents first.
// insertsFirst puts the inserts of a table that refers to itself before its updates.
func statementsOf(writes []buffered, insertsFirst bool) (deletes, others []statement) {
	for _, w := range writes {
		statements := w.statements(w.buffer)
		if insertsFirst && w.info.refersToItself {
			slices.Reverse(statements)
		}
		for _, st := range statements {
			isDelete := st.count == "deleted" || st.count == "cleared"
			if st.count != "cleared" {
				st.sql += " AND " + w.record + "." + st.count + " > 0"
			}
			st.count = w.countName(st.count)
			if isDelete {
				deletes = slices.Insert(deletes, 0, st)
			} else {
				others = append(others, st)
			}
		}
	}
	return deletes, others
}

func (w buffered) countName(count string) string { return w.record + "_" + count }

// before notes what the write is about to take away.
func (w buffered) before(verify bool) (sql string) {
	if w.Target.Schema.History != nil && w.Can(planner.Delete) {
		sql += w.HistoryOfDeletes(w.buffer, transactionID) + ";\n"
	}
	if verify {
		sql += w.prepareToVerify()
	}
	return sql
}

// after counts the write, and adds its rows to history.
func (w buffered) after(verify bool) string {
	var sql strings.Builder
	sql.WriteString("_skipped := 0;\n")
	for _, st := range w.statements(w.buffer) {
		written, planned := "_written."+w.countName(st.count), w.record+"."+strings.Replace(st.count, "cleared", "deleted", 1)
		if verify {
			fmt.Fprintf(&sql, "IF %[1]s < %[2]s THEN\n%[3]s_loaded := LEAST(%[2]s, GREATEST(%[1]s, _loaded));\n"+
				"_skipped := _skipped + %[2]s - _loaded;\n%[2]s := _loaded;\nEND IF;\n", written, planned, w.verify(st.count))
		} else {
			fmt.Fprintf(&sql, "IF %s < %s THEN\n  %s\nEND IF;\n", written, planned, raiseShortfall)
		}
	}
	if w.Target.Schema.History != nil && (w.Can(planner.Insert) || w.Can(planner.Update)) {
		fmt.Fprintf(&sql, "%s AND t.%s = c._version;\n", w.HistoryOfWrites(w.buffer, transactionID), w.version())
	}
	if w.Can(planner.Tombstone) {
		sql.WriteString(w.InsertTombstones(w.buffer, transactionID) + ";\n")
	}
	for _, statement := range w.bookkeeping() {
		sql.WriteString(statement + ";\n")
	}
	if w.Rejects != nil {
		sql.WriteString(w.insertRejects(w.buffer) + ";\n")
	}
	return sql.String() + w.addCounts(w.record, "_skipped") + "TRUNCATE " + w.buffer + ";\n"
}

// bookkeeping is the statements that follow those on history.
func (w buffered) bookkeeping() (statements []string) {
	if w.Erasure != nil {
		statements = w.Erase(w.buffer, transactionID)
	}
	if w.AddsToHistory() {
		statements = append(statements, w.commitChanges(w.buffer, func(name string) string { return w.record + "." + name }))
	}
	if w.Can(planner.NoteDeletion) {
		statements = append(statements, w.noteDeletions(w.buffer, ""))
	}
	if revert := w.RevertDeletions(transactionID); revert != "" {
		statements = append(statements, revert)
	}
	return statements
}
