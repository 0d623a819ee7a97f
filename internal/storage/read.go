package storage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Each calls visit with each object in order, and stops at the first error. A File is valid only during
// its visit. If a read fails, that error is returned, whatever visit makes of it.
func (s *Store) Each(ctx context.Context, objects []Object, visit func(index int, file *File) error) error {
	ctx, cancel := context.WithCancel(ctx)
	ahead := &readAhead{ctx: ctx, store: s, unopened: objects}
	defer ahead.close()
	defer cancel()

	for index := range objects {
		if err := ahead.current().visit(func(file *File) error { return visit(index, file) }); err != nil {
			return err
		}
		ahead.advance()
	}
	return nil
}

// File reads one object, as it was when it was listed. ReadAt and BytesRead are safe for concurrent use.
type File struct {
	ctx     context.Context
	cancel  context.CancelFunc
	backend backend
	object  Object
	ahead   *readAhead

	// memory is all of a small file.
	memory *bytes.Reader
	// stream is the start of a large file that was not read ahead, or all of one that cannot be split.
	stream *download
	// parts come after stream, and end at requested.
	parts     []*part
	requested int64
	// position is how much Read has given.
	position int64

	bytesRead atomic.Int64
	failure   atomic.Pointer[error]
}

// URI names the file.
func (f *File) URI() string { return f.object.URI }

// Modified is when the object was written.
func (f *File) Modified() time.Time { return f.object.Modified }

// Size is the file's length in bytes.
func (f *File) Size() int64 { return f.object.Size }

// BytesRead is how many bytes have been fetched so far.
func (f *File) BytesRead() int64 { return f.bytesRead.Load() }

// Ahead is the nth file after this one, if it is small and has been fetched. It never waits.
// The result has its own position, so another goroutine may read it before Each gets to that file.
func (f *File) Ahead(n int) (_ *File, ok bool) {
	if n >= len(f.ahead.window) {
		return nil, false
	}
	next := f.ahead.window[n]
	if !next.small() || len(next.parts) == 0 || !next.parts[0].fetched() {
		return nil, false
	}
	return &File{object: next.object, memory: bytes.NewReader(next.parts[0].data)}, true
}

// Read gives io.EOF only after the last byte.
func (f *File) Read(p []byte) (int, error) {
	if f.memory != nil {
		return f.memory.Read(p)
	}
	failure := f.failure.Load()
	if failure != nil {
		return 0, *failure
	}
	if f.position == f.Size() {
		return 0, io.EOF
	}
	n, err := f.readLarge(p)
	f.position += int64(n)
	f.fail(err)
	return n, err
}

func (f *File) readLarge(p []byte) (int, error) {
	size := f.ahead.store.buffers.rangeSize
	if f.requested == 0 {
		// The start is streamed, so that decoding begins at once.
		f.requested = f.Size()
		if f.splittable() {
			f.requested = size
		}
		f.stream = &download{ctx: f.ctx, file: f, end: f.requested}
	}
	// A caller that only looks at a header causes no further request.
	if f.position >= size/8 && !f.ahead.sequential {
		f.ahead.sequential = true
		f.ahead.request()
	}
	if f.stream != nil && f.position < f.stream.end {
		return f.stream.Read(p)
	}
	next := f.parts[0]
	if err := cmp.Or(next.wait(), f.ctx.Err()); err != nil {
		return 0, err
	}
	n := copy(p, next.data[f.position-next.offset:])
	if f.position+int64(n) == next.offset+int64(len(next.data)) {
		f.ahead.releaseFirst(f)
		f.ahead.request()
	}
	return n, nil
}

func (f *File) small() bool { return f.Size() <= f.ahead.store.buffers.rangeSize }

// splittable reports whether parallel ranges are faster, and are sure to come from one version of the object.
func (f *File) splittable() bool {
	_, remote := f.backend.(*s3Backend)
	return remote && (f.object.ETag != "" || f.object.Version != "")
}

// ReadAt costs a request, or several side by side for a long range, unless the file is small.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	if f.memory != nil {
		return f.memory.ReadAt(p, offset)
	}
	if offset < 0 {
		return 0, errors.New("reading before the start of the file")
	}
	if offset >= f.Size() {
		return 0, io.EOF
	}
	length := min(int64(len(p)), f.Size()-offset)
	failure := f.failure.Load()
	if failure != nil {
		return 0, *failure
	}
	if err := f.fillInParallel(p[:length], offset); err != nil {
		f.fail(err)
		return 0, err
	}
	if length < int64(len(p)) {
		return int(length), io.EOF
	}
	return len(p), nil
}

// fillInParallel needs no memory but p.
func (f *File) fillInParallel(p []byte, offset int64) error {
	count := min(int64(len(p))/(f.ahead.store.buffers.rangeSize/4), rangesAhead)
	if count < 2 || !f.splittable() {
		return f.fill(f.ctx, p, offset)
	}
	group, ctx := errgroup.WithContext(f.ctx)
	for i := range count {
		start, end := int64(len(p))*i/count, int64(len(p))*(i+1)/count
		group.Go(func() error { return f.fill(ctx, p[start:end], offset+start) })
	}
	return group.Wait()
}

func (f *File) fill(ctx context.Context, p []byte, offset int64) error {
	_, err := io.ReadFull(&download{ctx: ctx, file: f, offset: offset, end: offset + int64(len(p))}, p)
	return err
}

func (f *File) visit(visit func(*File) error) error {
	if f.small() {
		whole := f.parts[0]
		f.fail(whole.wait())
		f.memory = bytes.NewReader(whole.data)
	}
	err := f.ctx.Err()
	if err == nil && f.failure.Load() == nil {
		err = visit(f)
	}
	if f.stream != nil {
		f.fail(f.stream.close())
	}
	failure := f.failure.Load()
	if failure != nil {
		return *failure
	}
	return err
}

func (f *File) fail(err error) {
	if err != nil {
		f.failure.CompareAndSwap(nil, new(err))
	}
}
