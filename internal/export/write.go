package export

import (
	"bytes"
	"context"
	"io"
	"slices"
	"time"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/partition"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

const cleanUpTimeout = 10 * time.Second

// Write streams rows into a hidden folder below the claim's. If it fails it removes what it wrote,
// and an error from rows comes back unchanged. Rows should be sorted by the spec's Keys, since each change of partition starts a file.
func Write(ctx context.Context, store *storage.Store, spec Spec, claim Claim, rows value.Rows) (Staged, error) {
	keys, err := spec.Keys()
	if err != nil {
		return Staged{}, err
	}
	id, err := filesID(ctx, store, claim)
	if err != nil {
		return Staged{}, err
	}
	w := &writer{ctx: ctx, store: store, spec: spec, keys: keys, seen: map[string]bool{}, closing: newClosing(), staged: Staged{
		Folder: claim.Folder, ID: id, Extension: format.Extension(spec.Format, spec.Options), PartitionColumns: spec.Options.PartitionColumns,
	}}
	err = w.writeAll(rows)
	if w.upload != nil {
		w.upload.Abort()
	}
	if closeErr := w.closing.wait(); err == nil {
		err = closeErr
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
		defer cancel()
		_ = discard(ctx, store, w.staged) // what stays goes with the claim
		return Staged{}, err
	}
	return w.staged, nil
}

// DryRun encodes the rows as Write would, and stores nothing.
func DryRun(spec Spec, rows value.Rows) (*txn.ExportResult, error) {
	keys, err := spec.Keys()
	if err != nil {
		return nil, err
	}
	w := &writer{spec: spec, keys: keys, seen: map[string]bool{}}
	err = w.writeAll(rows)
	return &txn.ExportResult{Rows: w.staged.Rows}, err
}

// writer spreads rows over files, one at a time.
type writer struct {
	ctx       context.Context
	store     *storage.Store // nil in a dry run
	spec      Spec
	staged    Staged
	sizeLimit sizeLimit

	keys partition.Keys
	// kept is the positions of the columns that go in the files, and narrowed is the current row with only those.
	kept     []int
	narrowed value.Row
	// path is the current file's partition, and rowPath the current row's.
	path, rowPath []byte
	seen          map[string]bool

	// upload and file are nil between files.
	upload  *storage.Upload
	file    format.Writer
	closing *closing
}

func (w *writer) writeAll(rows value.Rows) (err error) {
	w.leaveOutKeys()
	w.sizeLimit, err = newSizeLimit(w.spec)
	if err != nil {
		return err
	}
	w.spec.Options.MaxFileSize = w.sizeLimit.fullAt

	if err := rows(w.write); err != nil {
		return err
	}
	// Even without rows there is a file, to show the columns, unless it would be empty or belong to no partition.
	if w.staged.Rows == 0 {
		if len(w.keys) > 0 {
			return nil
		}
		if err := w.startFile(); err != nil || !format.Lookup(w.spec.Format).Container && w.file.Size() == 0 {
			return err
		}
	}
	return w.endFile()
}

func (w *writer) leaveOutKeys() {
	var columns []value.Column
	for i, column := range w.spec.Columns {
		if !slices.Contains(w.keys.Positions(), i) {
			w.kept, columns = append(w.kept, i), append(columns, column)
		}
	}
	w.spec.Columns, w.narrowed.Values = columns, make([]value.Value, len(columns))
}

func (w *writer) write(row *value.Row) (err error) {
	if len(w.keys) > 0 {
		if err := w.enterPartition(row); err != nil {
			return err
		}
		for i, position := range w.kept {
			w.narrowed.Values[i] = row.Values[position]
		}
		w.narrowed.Line, row = row.Line, &w.narrowed
	}
	fits := false
	if w.file != nil {
		if fits, err = w.sizeLimit.fits(w.file, row); err != nil {
			return err
		}
	}
	if !fits {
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

// enterPartition ends the current file if the row belongs in another folder.
func (w *writer) enterPartition(row *value.Row) (err error) {
	w.rowPath, err = w.keys.AppendPath(w.rowPath[:0], row)
	if err != nil || bytes.Equal(w.rowPath, w.path) {
		return err
	}
	w.path, w.rowPath = w.rowPath, w.path
	path := string(w.path)
	w.seen[path] = true
	if len(w.seen) > txn.MaxPartitions {
		return partition.TooMany()
	}
	err = w.endFile()
	w.staged.Partitions = append(w.staged.Partitions, Partition{Path: path, FirstFile: w.staged.Files})
	return err
}

func (w *writer) startFile() (err error) {
	if w.staged.Files == txn.MaxFiles {
		return txn.Errorf(txn.LimitExceeded, "The export needs more than %d files: raise exportOptions.maxFileSize", txn.MaxFiles)
	}
	to := io.Discard
	if w.store != nil {
		w.upload = w.store.Create(w.ctx, w.staged.stagedURI(w.staged.Files))
		to = w.upload
	}
	w.file, err = format.NewWriter(to, w.spec.Format, w.spec.Columns, w.spec.Options)
	return err
}

func (w *writer) endFile() error {
	if w.file == nil {
		return nil
	}
	if err := w.file.Close(); err != nil {
		return err
	}
	if w.upload != nil {
		if err := w.closing.add(w.ctx, w.upload); err != nil {
			return err
		}
	}
	w.upload, w.file = nil, nil
	w.staged.Files++
	return nil
}
