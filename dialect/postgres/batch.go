package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect/sqlgen"
)

// isPlain is a query that is true of the named table if a write does nothing there but change its own rows, in any order:
// the table has no trigger, foreign key, rule, policy, child, default or second unique index.
func isPlain(name string) string {
	return `SELECT relkind = 'r' AND NOT (relhastriggers OR relhasrules OR relrowsecurity OR relhassubclass)
  AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND (atthasdef OR attidentity <> ''))
  AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (indisunique OR indisexclusion) AND NOT indisprimary)
FROM pg_class AS c WHERE oid = to_regclass(` + name + `)`
}

// checkDeferredQuery gives statements that make the checks of a commit, and then put each constraint back in its initial mode.
// It looks at the whole database, since a trigger may write any table. It gives "" if no constraint can be deferred.
const checkDeferredQuery = `SELECT CASE WHEN count(*) = 0 THEN '' ELSE concat(E'\nSET CONSTRAINTS ALL IMMEDIATE;\nSET CONSTRAINTS ALL DEFERRED;\n',
  'SET CONSTRAINTS ' || string_agg(DISTINCT format('%s.%I', connamespace::regnamespace, conname), ', ')
    FILTER (WHERE NOT condeferred AND has_schema_privilege(connamespace, 'USAGE')) || E' IMMEDIATE;\n') END
FROM pg_constraint WHERE condeferrable AND NOT pg_is_other_temp_schema(connamespace)`

// inspectForBatch finds out what it takes for jobs that share a commit to end as they would alone.
func (a *attempt) inspectForBatch(ctx context.Context) error {
	var batch pgx.Batch
	allPlain := true
	for _, schema := range a.jobs[0].Plan.Locked {
		info := a.infos.entry(schema.Table)
		query := "SELECT (" + isPlain("$1") + ") IS TRUE, has_table_privilege(to_regclass($1), 'SELECT') IS NOT TRUE"
		batch.Queue(query, sqlgen.Table(schema.Table)).QueryRow(func(row pgx.Row) error {
			err := row.Scan(&info.isPlain, &info.hidesSystemColumns)
			allPlain = allPlain && info.isPlain
			return err
		})
	}
	if err := a.send(ctx, &batch); err != nil || allPlain {
		return classify(err)
	}
	batch = pgx.Batch{}
	batch.Queue(checkDeferredQuery).QueryRow(func(row pgx.Row) error { return row.Scan(&a.afterEachJob) })
	return classify(a.send(ctx, &batch))
}
