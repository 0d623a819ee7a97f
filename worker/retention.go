package worker

import (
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
