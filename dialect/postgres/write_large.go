package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// A large write to one of Depot's objects remembers the ctid and xmin of each stored row that it matches. That spares it two index
// look-ups for the row: one to update it, and one to find its last version in history.
// A bound table may be a view or belong to an extension, and so lack the system columns.

// recentCommits bounds the commits that isLastVersion reads. The rows of older ones are looked up in history.
const recentCommits = 1000

var storedAddress = sqlgen.StoredColumn{Name: "_stored_at", Of: "ctid"}

func (w write) remembersRows() bool {
	return !w.isInline() && w.Target.Schema.Versioned() && w.Can(planner.Update) && !w.info.hidesSystemColumns
}

const keyOrderQuery = `SELECT EXISTS (SELECT FROM pg_stats WHERE schemaname = $1 AND tablename = $2 AND attname = $3 AND correlation > 0.9), reltuples::bigint
FROM pg_class WHERE oid = to_regclass($4)`

// inspectForLargeWrites finds out the tables' sizes and order, and whether the role can read ctid and xmin, which a grant on single columns does not cover.
func (a *attempt) inspectForLargeWrites(ctx context.Context, c *compiler) error {
	var batch pgx.Batch
	lookUp := func(table catalog.TableName) {
		info := a.infos.entry(table)
		batch.Queue("SELECT relkind NOT IN ('r', 'p') OR NOT has_table_privilege(oid, 'SELECT'), "+isWorthWorkers+" FROM pg_class WHERE oid = to_regclass($1)", sqlgen.Table(table)).
			QueryRow(func(row pgx.Row) error { return unlessNoRows(row.Scan(&info.hidesSystemColumns, &info.isLarge)) })
	}
	for i, step := range c.plan.Steps {
		if step.Write == nil {
			continue
		}
		w := c.writeAt(i)
		if w.remembersRows() {
			lookUp(w.Target.Table)
		}
		if w.mayMerge() {
			table := w.Target.Table
			info := a.infos.entry(table)
			batch.Queue(keyOrderQuery, table.Schema, table.Name, w.Key[0].Column.Name, w.table()).
				QueryRow(func(row pgx.Row) error { return unlessNoRows(row.Scan(&info.isInKeyOrder, &info.estimatedRows)) })
		}
		if w.mayCompareInParallel() {
			lookUp(w.Input.Relation.Table)
		}
	}
	if batch.Len() == 0 {
		return nil
	}
	return classify(a.send(ctx, &batch))
}

func (w write) rememberingRows() write {
	schema := w.Target.Schema
	w.StoredColumns = []sqlgen.StoredColumn{storedAddress}
	if schema.History != nil {
		w.StoredColumns = append(w.StoredColumns,
			sqlgen.StoredColumn{Name: "_stored_by", Of: "xmin"}, sqlgen.StoredColumn{Name: "_stored_time", Of: sqlgen.SystemColumn(schema, catalog.Updated)})
		w.IsLastVersion = isLastVersion(schema, "s._stored_by", "s._stored_time")
	}
	return w
}

// isLastVersion is true of a row that is just as one of Depot's commits left it. Only a row that someone else
// has put there can be behind its history. The time is compared too, since transaction numbers wrap around.
// age gives them a type that a row comparison takes.
func isLastVersion(schema *catalog.Schema, xmin, updated string) string {
	return fmt.Sprintf("(age(%s), %s) IN (SELECT age(c.xmin), c.written_at FROM %s AS c WHERE c.target = %s ORDER BY c.ordinal DESC LIMIT %d)",
		xmin, updated, own(schema.Dataset, commitsTable), quote(schema.Name), recentCommits)
}

// updatesByAddress updates the rows where they were found, and then by key any that another writer has moved since.
// The second statement skips the rows that the first has changed, as Postgres does within one WITH clause.
func (w write) updatesByAddress(changes string) []statement {
	// IS TRUE keeps the planner off the key's index.
	byAddress := w.UpdateWhere(changes, "t.ctid = c._stored_at AND ("+w.SameKey("c")+") IS TRUE") + w.StillLatest()
	byKey := w.Update(changes) + w.StillLatest() + "\n    AND (SELECT count(*) FROM _updated) < (SELECT updated FROM _row_counts)"
	returning := w.Stored() + ", FALSE"
	return []statement{{count: "updated", sql: byAddress, returning: returning}, {count: "updated", suffix: "_by_key", sql: byKey, returning: returning}}
}

// rereadsInput is true if reading the input again costs less than keeping a copy.
func (w write) rereadsInput() bool {
	if w.input != nil {
		return !w.isInline()
	}
	source := w.Input.Relation
	return !source.IsQuery() && source.Filter == nil && source.FromHistory == nil && (isOwnTable(source) || w.sourceInfo.isStored)
}
