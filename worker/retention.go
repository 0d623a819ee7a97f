package worker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/worker/control"
)

// pruneHistories looks every second, to catch a warehouse that a transaction has just used.
func (w *Worker) pruneHistories(ctx context.Context) {
	due := map[*catalog.Schema]time.Time{}
	for _, dataset := range w.Catalog.Datasets {
		for _, tier := range dataset.Tiers() {
			for _, schema := range tier.Schemas {
				if schema.Retain > 0 {
					due[schema] = time.Now().Add(min(schema.Retain, time.Minute))
				}
			}
		}
	}
	for len(due) > 0 && retry.Sleep(ctx, time.Second) {
		for schema, at := range due {
			if time.Now().Before(at) {
				continue
			}
			pause, err := control.New(w.Runner).PruneHistory(ctx, schema)
			due[schema] = time.Now().Add(pause)
			if err != nil && ctx.Err() == nil && !errors.Is(err, dialect.ErrSuperseded) {
				w.Log.Warn("old versions were not removed", "dataset", schema.Dataset.Name, "schema", schema.Name, "error", err)
			}
		}
	}
}

// pruneLedgers only frees space: the ledger ignores an entry that is past its retention.
// It looks often, to catch a warehouse that a transaction has just used.
func (w *Worker) pruneLedgers(ctx context.Context) {
	every := min(w.Catalog.Worker.Retention.Duration, time.Hour)
	first, next := time.Now().Add(min(every, time.Minute)), map[*catalog.Dataset]time.Time{}
	for retry.Sleep(ctx, min(every, time.Second)) {
		for _, dataset := range w.Catalog.Datasets {
			for _, tier := range dataset.Tiers() {
				if time.Now().Before(cmp.Or(next[tier], first)) {
					continue
				}
				tried, err := control.New(w.Runner).Prune(ctx, tier)
				if tried {
					next[tier] = time.Now().Add(every)
				}
				if err != nil && ctx.Err() == nil {
					w.Log.Warn("old transaction ids were not removed", "dataset", tier.Name, "error", err)
				}
			}
		}
	}
}
