package storage

import (
	"bytes"
	"context"
	"io"
)

// Preload reads a whole object into memory. The store that it gives reads that object from there, and all others as s does.
func (s *Store) Preload(ctx context.Context, object Object) (*Store, error) {
	content := make([]byte, object.Size)
	err := s.Each(ctx, []Object{object}, func(_ int, file *File) error {
		_, err := io.ReadFull(file, content)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Store{remote: preloaded{s.remote, object, content}, local: preloaded{s.local, object, content}, buffers: s.buffers}, nil
}

// preloaded is a backend that has one object in memory.
type preloaded struct {
	backend
	object  Object
	content []byte
}

func (p preloaded) open(ctx context.Context, object Object, offset, length int64) (io.ReadCloser, error) {
	if object != p.object {
		return p.backend.open(ctx, object, offset, length)
	}
	return io.NopCloser(io.NewSectionReader(bytes.NewReader(p.content), offset, length)), nil
}
