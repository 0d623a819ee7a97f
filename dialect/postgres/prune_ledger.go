package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/internal/catalog"
)

// prunedAtOnce keeps each of Prune's statements short.
const prunedAtOnce = 10_000

// Prune implements dialect.Ledger.
func (e *Engine) Prune(ctx context.Context, dataset *catalog.Dataset, cutoff time.Time) error {
	if err := e.pruneRejects(ctx, dataset, cutoff); err != nil {
		return err
	}
	ledger := own(dataset, ledgerTable)
	for deleted := int64(prunedAtOnce); deleted == prunedAtOnce; {
		var batch pgx.Batch
		queuePruneStatus(&batch, dataset, cutoff)
		batch.Queue(fmt.Sprintf(`WITH gone AS (DELETE FROM %s WHERE id = ANY (ARRAY(
			SELECT id FROM %s WHERE finished_at < $1 AND follow_up IS NULL LIMIT %d FOR UPDATE SKIP LOCKED)) RETURNING 1)
			SELECT count(*) FROM gone`, ledger, ledger, prunedAtOnce), cutoff).QueryRow(func(row pgx.Row) error { return row.Scan(&deleted) })
		if err := e.briefly(ctx, dataset, &batch); err != nil {
			return err
		}
	}
	return nil
}

// pruneRejects removes those of the entries that Prune is about to remove, or that are gone.
func (e *Engine) pruneRejects(ctx context.Context, dataset *catalog.Dataset, cutoff time.Time) error {
	rejects := own(dataset, rejectsTable)
	for deleted := int64(prunedAtOnce); deleted == prunedAtOnce; {
		var batch pgx.Batch
		batch.Queue(fmt.Sprintf(`WITH gone AS (DELETE FROM %s WHERE ctid = ANY (ARRAY(SELECT ctid FROM %[1]s AS r WHERE NOT EXISTS (
			SELECT FROM %s WHERE id = r.transaction_id AND (finished_at >= $1 OR follow_up IS NOT NULL)) LIMIT %d)) RETURNING 1)
			SELECT count(*) FROM gone`, rejects, own(dataset, ledgerTable), prunedAtOnce), cutoff).QueryRow(func(row pgx.Row) error { return row.Scan(&deleted) })
		if err := e.briefly(ctx, dataset, &batch); err != nil {
			return err
		}
	}
	return nil
}
