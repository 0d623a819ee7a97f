package storage

import (
	"context"
	"errors"
	"io"
)

// MaxCopySize is the largest object that S3 copies in one request, and so that Copy can.
const MaxCopySize = 5_000_000_000

var errAborted = errors.New("the upload was given up")

// Upload is a file being written. It appears at Close, whole, or not at all.
type Upload struct {
	pipe *io.PipeWriter
	done chan struct{}
	err  error
	size int64
}

// Create starts to write a file. The caller must Close or Abort it.
func (s *Store) Create(ctx context.Context, uri string) *Upload {
	content, pipe := io.Pipe()
	upload := &Upload{pipe: pipe, done: make(chan struct{})}
	go func() {
		defer close(upload.done)
		upload.err = s.backend(uri).put(ctx, uri, content)
		content.CloseWithError(upload.err)
	}()
	return upload
}

func (u *Upload) Write(p []byte) (int, error) {
	n, err := u.pipe.Write(p)
	u.size += int64(n)
	return n, err
}

// Size is the bytes written so far.
func (u *Upload) Size() int64 { return u.size }

// Close finishes the file.
func (u *Upload) Close() error {
	_ = u.pipe.Close()
	<-u.done
	return u.err
}

// Abort drops what was written. After Close it does nothing.
func (u *Upload) Abort() {
	u.pipe.CloseWithError(errAborted)
	<-u.done
}

// Copy copies an object within its bucket or machine. If the object is gone, the reason is txn.SourceChanged.
func (s *Store) Copy(ctx context.Context, from Object, to string) error {
	return s.backend(to).copy(ctx, from, to)
}

// Link is Copy for an object that is never written again. A disk that has hard links then copies no bytes.
func (s *Store) Link(ctx context.Context, from Object, to string) error {
	if d, ok := s.backend(to).(disk); ok && ctx.Err() == nil && d.link(from, to) {
		return nil
	}
	return s.Copy(ctx, from, to)
}

// Remove deletes files of one bucket or machine. A file that is already gone is no error.
func (s *Store) Remove(ctx context.Context, uris []string) error {
	if len(uris) == 0 {
		return nil
	}
	return s.backend(uris[0]).remove(ctx, uris)
}
