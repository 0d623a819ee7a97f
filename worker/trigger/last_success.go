package trigger

import (
	"context"
	"slices"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
)

// LastSuccess is when the trigger loaded its newest upload, or zero if it has loaded none.
// If the ledger no longer has that transaction, it is the time of the upload.
func (t *Trigger) LastSuccess(ctx context.Context) (time.Time, error) {
	r, err := t.record()
	if err == nil {
		r, err = t.currentRecord(ctx, r)
	}
	if err != nil {
		return time.Time{}, err
	}
	// A busy trigger's record is long, so read its recent end first.
	now := time.Now()
	for _, since := range []time.Time{now.Add(-time.Hour), now.AddDate(0, 0, -2), now.AddDate(0, -1, 0), time.Unix(0, 0)} {
		rows, err := r.read(ctx, dialect.UploadQuery{Feed: r.feed, From: &dialect.Upload{Modified: since}})
		if err != nil {
			return time.Time{}, err
		}
		rows = slices.DeleteFunc(rows, func(row dialect.Upload) bool { return row.Status != txn.Succeeded })
		if len(rows) > 0 {
			return r.loadedAt(ctx, slices.MaxFunc(rows, func(a, b dialect.Upload) int { return a.Modified.Compare(b.Modified) }))
		}
	}
	return time.Time{}, nil
}

func (r record) loadedAt(ctx context.Context, upload dialect.Upload) (time.Time, error) {
	state, err := r.engine.Lookup(ctx, r.dataset, upload.Transaction)
	if err != nil {
		return time.Time{}, err
	}
	if state.Entry == nil {
		return upload.Modified, nil
	}
	return state.Entry.Result.FinishedAt, nil
}
