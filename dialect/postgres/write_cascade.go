package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// A deletion cascades at the end of its statement. If an action also writes a row that refers to the deleted one,
// Postgres removes or alters that row, and finds nothing wrong. Depot fails the action, as a plain foreign key would.

// cascade is a foreign key that changes its table's rows when a row of the parent is deleted.
type cascade struct {
	Name string
	// ParentRoot is a tableInfo's root, and Parent is its name as SQL.
	ParentRoot             uint32
	Parent                 string
	Columns, ParentColumns []string
}

const cascadesQuery = `SELECT min(conname), root, root::regclass::text, own_names, parent_names
FROM pg_constraint,
  LATERAL (SELECT COALESCE(pg_partition_root(confrelid), confrelid)::oid AS root, array_agg(c.attname::text ORDER BY n) AS own_names, array_agg(p.attname::text ORDER BY n) AS parent_names
    FROM unnest(conkey, confkey) WITH ORDINALITY AS pair (own, other, n)
    JOIN pg_attribute AS c ON (c.attrelid, c.attnum) = (conrelid, own) JOIN pg_attribute AS p ON (p.attrelid, p.attnum) = (confrelid, other)) AS key
WHERE conrelid = to_regclass($1) AND contype = 'f' AND confdeltype IN ('c', 'n', 'd')
GROUP BY root, own_names, parent_names ORDER BY 1`

func queueCascades(batch *pgx.Batch, table catalog.TableName, into *[]cascade) {
	batch.Queue(cascadesQuery, sqlgen.Table(table)).Query(func(rows pgx.Rows) (err error) {
		*into, err = pgx.CollectRows(rows, pgx.RowToStructByPos[cascade])
		return err
	})
}

// cascadesFrom is the cascades by which a deletion of the parent's could reach a row that w writes.
// A change log relies on them, since its source may not have logged what they did there.
func (w write) cascadesFrom(parent write) []cascade {
	if !parent.Can(planner.Delete) || !w.Can(planner.Insert) && !w.Can(planner.Update) || w.Input.Format == txn.DMS {
		return nil
	}
	isUnwritten := func(column string) bool {
		return !slices.ContainsFunc(w.Assignments(), func(a planner.Assignment) bool { return a.Column.Name == column })
	}
	return slices.DeleteFunc(slices.Clone(w.info.cascades), func(key cascade) bool {
		return key.ParentRoot != parent.info.root || slices.ContainsFunc(key.Columns, isUnwritten)
	})
}

// checkCascades follows the writes' statement. It looks for a written row that has lost both its parent and its reference.
func checkCascades(writes []buffered) (sql string) {
	anyDeleted := strings.Join(sqlgen.Each(writes, func(w buffered) string { return w.record + ".deleted > 0" }), " OR ")
	for _, w := range writes {
		for _, parent := range writes {
			for _, key := range w.cascadesFrom(parent.write) {
				sql += fmt.Sprintf("IF %s THEN\n%sEND IF;\n", anyDeleted, w.checkCascade(key))
			}
		}
	}
	return sql
}

func (w buffered) checkCascade(key cascade) string {
	row := func(alias string, columns []string) string {
		return "ROW(" + strings.Join(sqlgen.Each(columns, func(column string) string { return alias + "." + sqlgen.Name(column) }), ", ") + ")"
	}
	written := row("c", key.Columns)
	stored := row("t", key.Columns) + " = " + written
	if len(w.Key) > 0 {
		stored += " AND " + w.SameKey("c")
	}
	message := fmt.Sprintf("a row of %s refers to a row of %s that the same action deletes, which violates the foreign key %s", w.Target.Table, key.Parent, key.Name)
	return fmt.Sprintf(`SELECT %[1]s::text AS reference INTO _outcome FROM %[2]s AS c
WHERE c._row_action IN ('%[3]s', '%[4]s') AND %[1]s IS NOT NULL
  AND NOT EXISTS (SELECT FROM %[5]s AS p WHERE %[6]s = %[1]s)
  AND NOT EXISTS (SELECT FROM %[7]s AS t WHERE %[8]s);
IF FOUND THEN RAISE foreign_key_violation USING MESSAGE = %[9]s, DETAIL = %[10]s || _outcome.reference; END IF;
`, written, w.buffer, planner.Insert, planner.Update, key.Parent, row("p", key.ParentColumns), w.table(), stored,
		quote(message), quote("Key ("+strings.Join(key.Columns, ", ")+")="))
}
