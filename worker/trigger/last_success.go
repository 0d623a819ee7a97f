package trigger

import (
	"context"
	"time"

	"github.com/depot/depot/dialect"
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
	rows, err := r.read(ctx, dialect.UploadQuery{Feed: r.feed, From: &dialect.Upload{Modified: time.Unix(0, 0)}, LastSuccess: true})
	if err != nil || len(rows) == 0 {
		return time.Time{}, err
	}
	return r.loadedAt(ctx, rows[0])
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
