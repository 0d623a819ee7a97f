package storage

import (
	"context"
	"fmt"
	"io"

	"github.com/depot/depot/internal/txn"
)

// maxResumes is how often in a row a download may break without giving a byte.
const maxResumes = 3

// download reads a range of a file, and opens it again from where it broke off.
type download struct {
	ctx         context.Context
	file        *File
	offset, end int64
	body        io.ReadCloser
}

func (d *download) Read(p []byte) (int, error) {
	if d.offset == d.end {
		return 0, io.EOF
	}
	return d.read(p[:min(int64(len(p)), d.end-d.offset)])
}

func (d *download) read(p []byte) (int, error) {
	for breaks := 0; ; breaks++ {
		if err := d.open(); err != nil {
			return 0, err
		}
		n, err := d.body.Read(p)
		d.offset += int64(n)
		d.file.bytesRead.Add(int64(n))
		if err != nil || d.offset == d.end {
			if err := d.close(); err != nil {
				return 0, err
			}
		}
		switch {
		case n > 0 || err == nil:
			return n, nil
		case d.ctx.Err() != nil:
			return 0, d.ctx.Err()
		case breaks == maxResumes:
			// Not wrapped, so that no one takes an EOF in it for the end of the file.
			return 0, txn.Transient(txn.StorageDown, fmt.Errorf("reading %s keeps breaking off at byte %d: %s", d.file.URI(), d.offset, err.Error()))
		}
	}
}

func (d *download) open() (err error) {
	if d.body == nil {
		d.body, err = d.file.backend.open(d.ctx, d.file.object, d.offset, d.end-d.offset)
	}
	return err
}

// close fails only if the file changed while it was open.
func (d *download) close() error {
	if d.body == nil {
		return nil
	}
	err := d.body.Close()
	d.body = nil
	if txn.ReasonOf(err) != txn.SourceChanged {
		return nil
	}
	return err
}

func changed(uri string) error {
	return txn.Transient(txn.SourceChanged, fmt.Errorf("%s was replaced or removed after it was listed", uri))
}
