package postgres

import (
	"fmt"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// A set can update early, as a large write does. In place of a sample, it goes by the table's last batch.

// noteUpdateShare remembers whether the batch has updated most of its rows. Its jobs all write the same tables.
func (a *attempt) noteUpdateShare(reports []writeReport) {
	w := a.jobs[0].setWrite()
	if len(a.jobs) == 1 || w == nil {
		return
	}
	var sum txn.Counts
	for _, report := range reports {
		sum = sum.Plus(report.Counts)
	}
	if float64(sum.Updated) > leastEarlyShare*float64(sum.Affected()+sum.Unchanged+sum.NotFound) {
		a.engine.mostlyUpdated.Store(w.Target.Table, true)
	} else {
		a.engine.mostlyUpdated.Delete(w.Target.Table)
	}
}

func (e *Engine) expectsUpdates(table catalog.TableName) bool {
	_, found := e.mostlyUpdated.Load(table)
	return found
}

// maySetUpdateEarly needs each row to have an id of its own as it is staged, by which earlySetUpdate tells the rows that are left.
func (w write) maySetUpdateEarly() bool {
	return w.DistinctKeys && w.TakesIDsAsGiven() && w.MayUpdateEarly()
}

// earlySetUpdate is the CTE _updated_early, and the selection of the rows that it leaves. Those cost a second look-up.
// _files has an element for each row. If that many are updated, the input is not read again.
func (w write) earlySetUpdate(selection string) (early sqlgen.CTE, rest string) {
	schema, condition := w.Target.Schema, "TRUE"
	id := sqlgen.SystemColumn(schema, catalog.ID)
	returning := "t." + id + ", t." + w.version()
	if schema.History != nil {
		returning = w.Stored()
		// A row that is behind its history needs the usual numbering.
		condition = fmt.Sprintf("(t.%s < %s) IS NOT TRUE", w.version(), w.LastInHistory())
	}
	field, _ := w.IDField()
	return sqlgen.CTE{Name: "_updated_early", SQL: w.UpdateEarly(selection, condition) + "\n  RETURNING s._file, " + returning},
		fmt.Sprintf("  SELECT * FROM (\n%s) AS i\n  WHERE (SELECT count(*) FROM _updated_early) < cardinality(_files) AND (i.%s IN (SELECT %s FROM _updated_early)) IS NOT TRUE",
			selection, sqlgen.Name(w.input.columns[field].Name), id)
}

// withEarlyRows stands for the changes where the jobs' counts and commits are made.
func (w write) withEarlyRows() string {
	return fmt.Sprintf("(SELECT _file, %s, _version, _row_action, _violation FROM _changes UNION ALL SELECT _file, %[1]s, %s, '%s', NULL FROM _updated_early)",
		sqlgen.SystemColumn(w.Target.Schema, catalog.ID), w.version(), planner.Update)
}
