package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// createLoads makes what status reads: the table of each schema's last load, which starts from the ledger's latest entries,
// and an index of the entries that someone on call looks for. It reads results as text, since json refuses a context's \u0000.
func createLoads(dataset *catalog.Dataset) []string {
	loads, ledger := own(dataset, loadsTable), own(dataset, ledgerTable)
	return []string{
		"CREATE TABLE " + loads + " (target text PRIMARY KEY, transaction_id text NOT NULL, finished_at timestamptz NOT NULL)",
		fmt.Sprintf(`INSERT INTO %s SELECT DISTINCT ON (1) found[1], id, finished_at
FROM (SELECT * FROM %s WHERE status = '%s' ORDER BY finished_at DESC LIMIT 100000) AS latest,
  regexp_matches(result::text, '"target":"([^"]+)",(?:"operation":"[A-Z_]+",)?"rowsAffected":[0-9]', 'g') AS found
ORDER BY 1, finished_at DESC`, loads, ledger, txn.Succeeded),
		fmt.Sprintf("CREATE INDEX ON %s (finished_at) WHERE status <> '%s' OR follow_up IS NOT NULL", ledger, txn.Succeeded),
	}
}

// queueLoads waits for no one, since the transaction has the tables' locks.
func queueLoads(batch *pgx.Batch, dataset *catalog.Dataset, entries []dialect.Entry) {
	last := map[string]*txn.Result{}
	for i := range entries {
		if result := &entries[i].Result; result.Status == txn.Succeeded {
			for _, target := range result.Written() {
				last[target] = result
			}
		}
	}
	if len(last) == 0 {
		return
	}
	targets := slices.Sorted(maps.Keys(last))
	batch.Queue("INSERT INTO "+own(dataset, loadsTable)+` SELECT * FROM unnest($1::text[], $2::text[], $3::timestamptz[])
		ON CONFLICT (target) DO UPDATE SET transaction_id = excluded.transaction_id, finished_at = excluded.finished_at`, targets,
		sqlgen.Each(targets, func(target string) string { return last[target].ID }), sqlgen.Each(targets, func(target string) time.Time { return last[target].FinishedAt }))
}

// LastLoads implements dialect.StatusStore.
func (e *Engine) LastLoads(ctx context.Context, dataset *catalog.Dataset) (loads []dialect.Load, err error) {
	var batch pgx.Batch
	batch.Queue("SELECT target, transaction_id, finished_at FROM " + own(dataset, loadsTable)).Query(func(rows pgx.Rows) (err error) {
		loads, err = pgx.CollectRows(rows, pgx.RowToStructByPos[dialect.Load])
		return err
	})
	err = e.briefly(ctx, dataset, &batch)
	return loads, err
}

func renameLoads(schema *catalog.Schema, former string) []string {
	loads := own(schema.Dataset, loadsTable)
	return []string{
		fmt.Sprintf("DELETE FROM %s WHERE target = %s", loads, quote(schema.Name)),
		fmt.Sprintf("UPDATE %s SET target = %s WHERE target = %s", loads, quote(schema.Name), quote(former)),
	}
}
