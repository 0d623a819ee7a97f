package export

import (
	"context"
	"time"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

const cleanUpTimeout = 10 * time.Second

// Write streams rows into a hidden folder below the claim's. If it fails it removes what it wrote,
// and an error from rows comes back unchanged.
func Write(ctx context.Context, store *storage.Store, spec Spec, claim Claim, rows value.Rows) (Staged, error) {
	id, err := filesID(ctx, store, claim)
	if err != nil {
		return Staged{}, err
	}
	w := &writer{ctx: ctx, store: store, spec: spec, staged: Staged{
		Folder: claim.Folder, ID: id, Extension: format.Extension(spec.Format, spec.Options),
	}}
	if err := w.writeAll(rows); err != nil {
		if w.upload != nil {
			w.upload.Abort()
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
		defer cancel()
		_ = discard(ctx, store, w.staged) // what stays goes with the claim
		return Staged{}, err
	}
	return w.staged, nil
}

// writer spreads rows over files.
type writer struct {
	ctx       context.Context
	store     *storage.Store
	spec      Spec
	staged    Staged
	sizeLimit sizeLimit

	upload *storage.Upload
	file   format.Writer
}

func (w *writer) writeAll(rows value.Rows) (err error) {
	w.sizeLimit, err = newSizeLimit(w.spec)
	if err != nil {
		return err
	}
	w.spec.Options.MaxFileSize = w.sizeLimit.fullAt

	// Even without rows there is a file, to show the columns, unless it would be empty.
	if err := w.startFile(); err != nil {
		return err
	}
	if err := rows(w.write); err != nil {
		return err
	}
	if w.staged.Rows == 0 && !format.Lookup(w.spec.Format).Container && w.file.Size() == 0 {
		w.upload.Abort()
		return nil
	}
	return w.endFile()
}

func (w *writer) write(row *value.Row) error {
	fits, err := w.sizeLimit.fits(w.file, row)
	if err != nil {
		return err
	}
	if w.staged.Rows > 0 && !fits {
		if err := w.endFile(); err != nil {
			return err
		}
		if err := w.startFile(); err != nil {
			return err
		}
	}
	w.staged.Rows++
	return w.file.Write(row)
}

func (w *writer) startFile() (err error) {
	if w.staged.Files == txn.MaxFiles {
		return txn.Errorf(txn.LimitExceeded, "The export needs more than %d files: raise exportOptions.maxFileSize", txn.MaxFiles)
	}
	w.upload = w.store.Create(w.ctx, w.staged.stagedURI(w.staged.Files))
	w.file, err = format.NewWriter(w.upload, w.spec.Format, w.spec.Columns, w.spec.Options)
	return err
}

func (w *writer) endFile() error {
	if err := w.file.Close(); err != nil {
		return err
	}
	w.staged.Files++
	return w.upload.Close()
}
