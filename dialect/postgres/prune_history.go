package postgres

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
)

// listsFew is true of a commit whose keys are cheap to look up. pg_column_size does not fetch them.
const listsFew = "(pg_column_size(ids) <= 2000) IS TRUE"

// These keep each of PruneHistory's statements short.
const (
	versionsAtOnce = 2000
	commitsAtOnce  = 200
)

// PruneHistory implements dialect.Ledger.
func (e *Engine) PruneHistory(ctx context.Context, schema *catalog.Schema) error {
	p := historyPruner{engine: e, schema: schema, inUse: map[int64]bool{}}
	// The walk through history may miss the rows of a later commit than this one.
	var highest int64
	err := p.query(ctx, "SELECT COALESCE(max(ordinal), 0) FROM "+own(schema.Dataset, commitsTable)+" WHERE target = $1", []any{schema.Name}, &highest)
	if err == nil {
		err = p.pruneVersions(ctx)
	}
	if err != nil {
		return err
	}
	return p.pruneCommits(ctx, highest)
}

// historyPruner is one pass through a schema's history, and then through its commits.
type historyPruner struct {
	engine *Engine
	schema *catalog.Schema
	// inUse is the ordinals of the commits that still have rows, and list many keys or none. The walk notes them, which costs no look-ups.
	inUse map[int64]bool
}

// query gives up rather than wait behind DDL. It follows the primary keys, whatever the statistics say.
func (p historyPruner) query(ctx context.Context, sql string, arguments []any, into ...any) error {
	var batch pgx.Batch
	batch.Queue(`SELECT set_config('lock_timeout', '100ms', true), set_config('jit', 'off', true),
		set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true)`)
	queueDeploymentCheck(&batch, p.schema.Dataset, true)
	batch.Queue(sql, arguments...).QueryRow(func(row pgx.Row) error { return row.Scan(into...) })
	return p.engine.briefly(ctx, p.schema.Dataset, &batch)
}

// isExpired is SQL for whether a time is past the retention. It checks the package too, since the server runs
// the whole of a batch whatever the client makes of the first answers.
func (p historyPruner) isExpired(time string) string {
	return fmt.Sprintf("%s < now() - interval '%d microseconds' AND (SELECT fingerprint FROM %s ORDER BY number DESC LIMIT 1) = %s",
		time, p.schema.Retain.Microseconds(), own(p.schema.Dataset, deploymentsTable), quote(p.schema.Dataset.Fingerprint))
}

func (p historyPruner) column(name string) string { return sqlgen.SystemColumn(p.schema, name) }

// pruneVersions starts each page with the last row of the one before, which could not see that row's next version.
func (p historyPruner) pruneVersions(ctx context.Context) error {
	dataset := p.schema.Dataset
	sql := fmt.Sprintf(`WITH page AS MATERIALIZED (
  SELECT *, lead(updated) OVER (PARTITION BY id ORDER BY version) AS replaced FROM (
    SELECT ctid AS place, %[2]s AS id, %[3]s AS version, %[4]s AS updated, %[5]s AS transaction_id
    FROM %[1]s WHERE (%[2]s, %[3]s) >= ($1, $2) ORDER BY %[2]s, %[3]s LIMIT %[6]d) AS h
), gone AS (
  DELETE FROM %[1]s WHERE ctid = ANY (ARRAY(SELECT ctid FROM %[1]s WHERE ctid = ANY (ARRAY(
    SELECT place FROM page WHERE %[7]s AND (SELECT follow_up IS NOT NULL FROM %[8]s AS l WHERE l.id = page.transaction_id) IS NOT TRUE
  )) FOR UPDATE SKIP LOCKED)) RETURNING ctid AS place
)
SELECT (SELECT count(*) FROM page), COALESCE(max(id), ''), COALESCE(max(version), 0), ARRAY(
  SELECT c.ordinal FROM (SELECT DISTINCT transaction_id, updated FROM page WHERE place NOT IN (SELECT place FROM gone)) AS kept,
    LATERAL (SELECT * FROM %[9]s WHERE transaction_id = kept.transaction_id OFFSET 0) AS c
  WHERE c.target = $3 AND c.written_at = kept.updated AND NOT %[10]s)
FROM (SELECT id, version FROM page ORDER BY id DESC, version DESC LIMIT 1) AS last`,
		sqlgen.Table(*p.schema.History), p.column(catalog.ID), p.column(catalog.Version), p.column(catalog.Updated), p.column(catalog.Transaction),
		versionsAtOnce, p.isExpired("replaced"), own(dataset, ledgerTable), own(dataset, commitsTable), listsFew)
	id, version := "", int64(math.MinInt64)
	for seen := versionsAtOnce; seen == versionsAtOnce; {
		var inUse []int64
		if err := p.query(ctx, sql, []any{id, version, p.schema.Name}, &seen, &id, &version, &inUse); err != nil {
			return err
		}
		for _, ordinal := range inUse {
			p.inUse[ordinal] = true
		}
	}
	return nil
}

func (p historyPruner) pruneCommits(ctx context.Context, highest int64) error {
	sql := fmt.Sprintf(`WITH page AS MATERIALIZED (
  SELECT ctid AS place, * FROM %[1]s WHERE target = $1 AND ordinal > $2 AND ordinal < $3 ORDER BY ordinal LIMIT %[2]d
), gone AS (
  DELETE FROM %[1]s WHERE ctid = ANY (ARRAY(SELECT ctid FROM %[1]s WHERE ctid = ANY (ARRAY(
    SELECT place FROM page WHERE %[3]s AND transaction_id <> '' AND ordinal <> ALL (COALESCE($4::bigint[], '{}')) AND NOT EXISTS (
      SELECT FROM unnest(CASE WHEN %[7]s THEN ids END, CASE WHEN %[7]s THEN versions END) AS k (id, version)
      WHERE (SELECT true FROM %[4]s AS h WHERE h.%[5]s = k.id AND h.%[6]s = k.version))
  )) FOR UPDATE SKIP LOCKED))
)
SELECT count(*), COALESCE(max(ordinal), 0) FROM page`,
		own(p.schema.Dataset, commitsTable), commitsAtOnce, p.isExpired("written_at"),
		sqlgen.Table(*p.schema.History), p.column(catalog.ID), p.column(catalog.Version), listsFew)
	inUse, after := slices.Sorted(maps.Keys(p.inUse)), int64(math.MinInt64)
	for seen := commitsAtOnce; seen == commitsAtOnce; {
		// Each statement is sent only a page of those in use, and stops short of the next.
		passed, _ := slices.BinarySearch(inUse, after+1)
		inUse = inUse[passed:]
		next, before := inUse, highest
		if len(inUse) > commitsAtOnce {
			next, before = inUse[:commitsAtOnce], min(highest, inUse[commitsAtOnce])
		}
		if err := p.query(ctx, sql, []any{p.schema.Name, after, before, next}, &seen, &after); err != nil {
			return err
		}
	}
	return nil
}
