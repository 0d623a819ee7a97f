package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// tableInfo is what the system catalog says about how a table takes writes.
type tableInfo struct {
	// root is the table's oid or, for a partition, that of the table that it is a part of.
	root uint32
	// isStored is true of a table or a materialized view that has its rows in this database.
	isStored bool
	// showsOthers is true of a view, and of a table that has a part in inheritance.
	showsOthers                    bool
	hasForeignKeys, refersToItself bool
	// hasTriggers is true if a BEFORE row trigger may run, on the table or on one of its children.
	hasTriggers, hasRules, hasRowSecurity bool
	// canLock is true if the role may lock other writers out.
	canLock bool
	// parents is the roots of the other tables that its foreign keys refer to.
	parents   []uint32
	cascades  []cascade
	sequences []columnSequence
	// isPlain is looked up only for a batch.
	isPlain bool
	// These are looked up only for a write that may be large, and the first for a batch too.
	hidesSystemColumns, isLarge, isInKeyOrder bool
	estimatedRows                             int64

	// The rest is known only under row security. The policies are conditions on the table's own name.
	updatePolicy, deletePolicy string
	keyIndexes                 []string
}

// intercepts reports whether a write to the table may not do what it says.
func (t tableInfo) intercepts() bool { return t.hasTriggers || t.hasRules || t.hasRowSecurity }

// tableInfos has the tables that were inspected. Any other is a plain table, as Depot made it.
type tableInfos map[catalog.TableName]*tableInfo

func (infos tableInfos) of(table catalog.TableName) tableInfo {
	if info := infos[table]; info != nil {
		return *info
	}
	return tableInfo{}
}

// entry is the table's info, to be filled in.
func (infos tableInfos) entry(table catalog.TableName) *tableInfo {
	if infos[table] == nil {
		infos[table] = &tableInfo{}
	}
	return infos[table]
}

const tableQuery = `SELECT COALESCE(pg_partition_root(oid), oid)::oid, relkind IN ('r', 'm') AND NOT relhassubclass,
  relkind = 'v' OR relkind = 'r' AND NOT relispartition AND (relhassubclass OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid)),
  relkind = 'p' OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f'),
  EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid),
  relhassubclass OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgtype & 3 = 3),
  EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type <> '1'),
  row_security_active(oid), has_table_privilege(oid, 'UPDATE, DELETE')
FROM pg_class AS c WHERE oid = to_regclass($1)`

const parentsQuery = `SELECT ARRAY(
  SELECT DISTINCT COALESCE(pg_partition_root(confrelid), confrelid)::oid FROM pg_constraint
  WHERE contype = 'f' AND confrelid <> conrelid
    AND conrelid IN (SELECT to_regclass($1) UNION SELECT relid FROM pg_partition_tree(to_regclass($1))))`

// policyQuery is the condition under which row security lets the role run the command $2 on a row of $1.
const policyQuery = `SELECT concat_ws(' AND ',
  '(' || COALESCE(string_agg('(' || condition || ')', ' OR ') FILTER (WHERE polpermissive), 'false') || ')',
  string_agg('(' || condition || ')', ' AND ') FILTER (WHERE NOT polpermissive))
FROM pg_policy, pg_get_expr(polqual, polrelid) AS condition
WHERE polrelid = to_regclass($1) AND polcmd::text IN ('*', $2)
  AND EXISTS (SELECT FROM unnest(polroles) AS role WHERE role = 0 OR pg_has_role(role, 'USAGE'))`

const keyIndexesQuery = "SELECT ARRAY(SELECT (SELECT relname::text FROM pg_class WHERE oid = indexrelid) FROM " + indexesOnKey + ")"

// inspect looks up the tables of the plan that may be other than Depot made them. With everyTarget it looks up all
// that the plan writes. A plain load into Depot's own table needs no look-up, and so no round trip.
func (s *session) inspect(ctx context.Context, plan *planner.Plan, everyTarget bool) (tableInfos, error) {
	infos := tableInfos{}
	var batch pgx.Batch
	lookUp := func(table catalog.TableName) *tableInfo {
		if infos[table] == nil {
			info := &tableInfo{}
			infos[table] = info
			batch.Queue(tableQuery, sqlgen.Table(table)).QueryRow(func(row pgx.Row) error {
				return unlessNoRows(row.Scan(&info.root, &info.isStored, &info.showsOthers, &info.hasForeignKeys, &info.refersToItself,
					&info.hasTriggers, &info.hasRules, &info.hasRowSecurity, &info.canLock))
			})
		}
		return infos[table]
	}
	for _, step := range plan.Steps {
		if source := step.LocalSource(); source != nil && !source.IsQuery() && !isOwnTable(source) {
			lookUp(source.Table)
			everyTarget = true // Only oids can tell whether the source is one of them.
		}
	}
	related := tablesOfWideActions(plan)
	mayDelete := slices.ContainsFunc(plan.Steps, func(step planner.Step) bool { return step.Write != nil && step.Write.Can(planner.Delete) })
	for _, schema := range plan.Written {
		if !everyTarget && !schema.Bound && !related[schema.Table] {
			continue
		}
		info := lookUp(schema.Table)
		if related[schema.Table] {
			batch.Queue(parentsQuery, sqlgen.Table(schema.Table)).QueryRow(func(row pgx.Row) error { return row.Scan(&info.parents) })
		}
		if mayDelete && (schema.Bound || related[schema.Table]) {
			queueCascades(&batch, schema.Table, &info.cascades)
		}
		if schema.Bound {
			queueSequences(&batch, schema.Table, &info.sequences)
		}
	}
	if batch.Len() == 0 {
		return infos, nil
	}
	if err := s.send(ctx, &batch); err != nil {
		return nil, classify(err)
	}
	return infos, s.inspectRowSecurity(ctx, plan, infos)
}

func (s *session) inspectRowSecurity(ctx context.Context, plan *planner.Plan, infos tableInfos) error {
	var batch pgx.Batch
	for _, schema := range plan.Written {
		info := infos[schema.Table]
		if info == nil || !info.hasRowSecurity {
			continue
		}
		table := sqlgen.Table(schema.Table)
		batch.Queue(policyQuery, table, "w").QueryRow(func(row pgx.Row) error { return row.Scan(&info.updatePolicy) })
		batch.Queue(policyQuery, table, "d").QueryRow(func(row pgx.Row) error { return row.Scan(&info.deletePolicy) })
		batch.Queue(keyIndexesQuery, table, keyColumns(schema)).QueryRow(func(row pgx.Row) error { return row.Scan(&info.keyIndexes) })
	}
	if batch.Len() == 0 {
		return nil
	}
	return classify(s.send(ctx, &batch))
}

func isOwnTable(r *planner.Relation) bool { return r.Schema != nil && r.Schema.Owned() }

func keyColumns(schema *catalog.Schema) []string {
	return sqlgen.Each(schema.Key, func(p *catalog.Property) string { return p.Column })
}

// tablesOfWideActions is the targets of the actions that write several schemas.
func tablesOfWideActions(plan *planner.Plan) map[catalog.TableName]bool {
	tables := map[catalog.TableName]bool{}
	for i := 1; i < len(plan.Steps); i++ {
		if before, step := plan.Steps[i-1], plan.Steps[i]; before.Action == step.Action {
			tables[before.Write.Target.Table], tables[step.Write.Target.Table] = true, true
		}
	}
	return tables
}
