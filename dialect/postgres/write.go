package postgres

import (
	"fmt"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// write is a step that writes a table.
type write struct {
	sqlgen.Writer
	// input is nil for a relation. position is the step's in a job's array of inputs.
	input    *staged
	position int
	info     tableInfo
	// sourceInfo is about a relation.
	sourceInfo tableInfo
	action     int
	dryRun     bool
}

func (c *compiler) writeAt(step int) write {
	planned := c.plan.Steps[step].Write
	w := write{
		Writer: sqlgen.Writer{Syntax: c.syntax(), Write: planned, Options: sqlgen.Options{FullJoinForMissing: true, CorrelatesLimit: true, HasSnapshot: c.snapshot}},
		input:  c.inputs[step], position: step - c.block.first, info: c.infos.of(planned.Target.Table),
		action: c.plan.Steps[step].Action, dryRun: c.plan.DryRun,
	}
	if source := c.plan.Steps[step].LocalSource(); source != nil {
		w.sourceInfo = c.infos.of(source.Table)
	}
	if !w.isInline() {
		w.Prefilter = &sqlgen.Prefilter{HashID: "hashtextextended(%s, 0)", IsJoinSorted: w.isSureToMerge()}
		w.SkipEmptyHistory = true
		w.Normalized = w.input != nil && w.input.isNormalized
		if w.input != nil && w.input.hasDistinctIDs {
			w.Prefilter.DistinctRows = w.stagedCount()
		}
	}
	return w
}

func (w write) isInline() bool { return w.input != nil && w.input.table == "" }

func (w write) table() string { return sqlgen.Table(w.Target.Table) }

func (w write) version() string { return sqlgen.SystemColumn(w.Target.Schema, catalog.Version) }

// transactionID is the last element of a job's array of inputs.
const transactionID = "(_job ->> -1)"

// changes is the CTEs that work out what becomes of each row, ending in _changes and _row_counts.
func (w write) changes() []sqlgen.CTE {
	return append(w.uncountedChanges(), w.rowCounts(w.Counts("_changes")))
}

func (w write) uncountedChanges() []sqlgen.CTE {
	var selection string
	if w.input != nil {
		selection = w.input.selection(w.position)
	}
	ctes := w.Changes(selection)
	for i, cte := range ctes {
		// Postgres keeps a copy all the same if values are made up.
		if w.rereadsInput() && (cte.Name == "_computed" || cte.Name == "_changes" && len(w.Key) == 0) {
			ctes[i].NotMaterialized = true
		}
	}
	return ctes
}

func (w write) rowCounts(counts string) sqlgen.CTE {
	if restore := w.restoreSettings(); restore != "" {
		// Every write waits for the counts, so this is the last moment before the table's defaults and triggers run.
		counts = "  SELECT *, " + restore + " FROM (\n" + counts + "\n  OFFSET 0) AS counted"
	}
	return sqlgen.CTE{Name: "_row_counts", SQL: counts}
}

// statement is one of the statements that change a table. It ends in its WHERE clause.
type statement struct {
	// count is the name in _row_counts for the rows that it is to change.
	count, sql string
	// suffix tells apart statements that share a count.
	suffix string
	// returning is its rows as history keeps them.
	returning string
}

// overridingIdentity is for an insert into a bound table, whose key may be an identity column.
const overridingIdentity = " OVERRIDING SYSTEM VALUE"

// statements is in the order in which they run: deletes, updates, inserts.
func (w write) statements(changes string) (list []statement) {
	schema := w.Target.Schema
	if w.Clear {
		list = append(list, statement{count: "cleared", sql: "  DELETE FROM " + w.Cleared()})
	}
	if w.Can(planner.Delete) {
		list = append(list, statement{count: "deleted", sql: w.Delete(changes) + w.StillInScope() + w.StillLatest(), returning: w.Deletion() + ", TRUE"})
	}
	if len(w.StoredColumns) > 0 {
		list = append(list, w.updatesByAddress(changes)...)
	} else if w.Can(planner.Update) {
		list = append(list, statement{count: "updated", sql: w.Update(changes) + w.StillLatest(), returning: w.Stored() + ", FALSE"})
	}
	if w.Can(planner.Insert) {
		var modifier string
		if schema.Bound {
			modifier = overridingIdentity
		}
		list = append(list, statement{count: "inserted", sql: w.Insert(changes, modifier), returning: sqlgen.ColumnList(schema.Columns()) + ", FALSE"})
	}
	return list
}

// planned is the select list of what the statements are to do. It reads _row_counts.
func (w write) planned() string {
	deleted := "deleted"
	if w.Clear {
		deleted = "(SELECT count(*) FROM " + w.Cleared() + ") AS deleted"
	}
	list := "inserted, updated, " + deleted + ", unchanged, not_found, violation"
	if w.Rejects != nil {
		list += ", rejected"
	}
	if w.Preview {
		list += ",\n  (" + w.PreviewOf("_changes", "") + ") AS preview"
	}
	return list + w.furthestValues()
}

func raiseIfViolated(record string) string {
	return fmt.Sprintf("IF %[1]s.violation IS NOT NULL THEN\n  RAISE 'a guard was violated' USING ERRCODE = '%[2]s', DETAIL = %[1]s.violation;\nEND IF;\n", record, guardViolated)
}

const raiseShortfall = "RAISE 'a write changed fewer rows than it was to' USING ERRCODE = '" + shortfall + "';"

// writeReport is what a block says of a write.
type writeReport struct {
	txn.Counts
	Preview string `json:"preview"`
}

// addCounts adds a writeReport. The record has the fields of planned.
func (w write) addCounts(record, skipped string) string {
	var more string
	if w.Rejects != nil {
		more += ", 'rejected', " + record + ".rejected"
	}
	if w.Preview {
		more += ", 'preview', " + record + ".preview"
	}
	return fmt.Sprintf("_counts := _counts || json_build_object('inserted', %[1]s.inserted, 'updated', %[1]s.updated, 'deleted', %[1]s.deleted,\n"+
		"  'unchanged', %[1]s.unchanged, 'notFound', %[1]s.not_found, 'skipped', %[2]s%[3]s);\n", record, skipped, more)
}

// guardAction checks the sums of the last reports, which are those of the write's action.
func (w write) guardAction() string {
	violation := w.ActionViolation(func(count txn.CountName) string {
		return fmt.Sprintf("COALESCE(sum((report ->> '%s')::bigint), 0)", count)
	})
	return fmt.Sprintf("SELECT %s AS violation\nINTO _outcome FROM unnest(_counts[cardinality(_counts) - %d:]) AS report;\n%s",
		violation, w.ActionWrites-1, raiseIfViolated("_outcome"))
}
