package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// A request costs more than a small file's bytes do, so those are fetched ahead, within these bounds.
const (
	smallFile  = 2 << 20
	filesAhead = 96
	bytesAhead = 16 << 20
)

// Each calls visit with each object in order, and stops at the first error. A File is valid only during
// its visit. If a read fails, that error is returned, whatever visit makes of it.
func (s *Store) Each(ctx context.Context, objects []Object, visit func(index int, file *File) error) error {
	var fetches sync.WaitGroup
	defer fetches.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var window []*File
	var held int64
	for index := range objects {
		for _, object := range objects[index+len(window):] {
			if len(window) == filesAhead || held+heldBytes(object) > bytesAhead {
				break
			}
			file := &File{ctx: ctx, backend: s.backend(object.URI), object: object}
			if object.Size <= smallFile {
				file.fetched = make(chan struct{})
				fetches.Go(file.fetch)
			}
			window, held = append(window, file), held+heldBytes(object)
		}
		if err := window[0].visit(func(file *File) error { return visit(index, file) }); err != nil {
			return err
		}
		window[0] = nil
		window, held = window[1:], held-heldBytes(objects[index])
	}
	return nil
}

func heldBytes(object Object) int64 {
	if object.Size > smallFile {
		return 0
	}
	return object.Size
}

// File reads one object, as it was when it was listed. ReadAt and BytesRead are safe for concurrent use.
type File struct {
	ctx     context.Context
	backend backend
	object  Object

	// fetched closes once a small file is in memory. It is nil for a large one.
	fetched chan struct{}
	memory  *bytes.Reader
	stream  *download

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

// Read gives io.EOF only after the last byte.
func (f *File) Read(p []byte) (int, error) {
	if f.memory != nil {
		return f.memory.Read(p)
	}
	if f.stream == nil {
		f.stream = &download{file: f, end: f.Size()}
	}
	return f.stream.Read(p)
}

// ReadAt costs a request, unless the file is small.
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
	if err := f.fill(p[:length], offset); err != nil {
		return 0, err
	}
	if length < int64(len(p)) {
		return int(length), io.EOF
	}
	return len(p), nil
}

func (f *File) fill(p []byte, offset int64) error {
	_, err := io.ReadFull(&download{file: f, offset: offset, end: offset + int64(len(p))}, p)
	return err
}

func (f *File) fetch() {
	defer close(f.fetched)
	content := make([]byte, f.Size())
	if f.fill(content, 0) == nil {
		f.memory = bytes.NewReader(content)
	}
}

func (f *File) visit(visit func(*File) error) error {
	if f.fetched != nil {
		<-f.fetched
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
