package storage

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// writeDurably syncs in the background as it goes, so that the last sync has little left to wait for.
func writeDurably(file *os.File, content io.Reader) error {
	const syncEvery = 4 << 20
	var syncs errgroup.Group
	syncs.SetLimit(1)
	buffer := make([]byte, 64<<10)
	for {
		// The wrapper hides ReadFrom, which would bring a smaller buffer of its own.
		n, err := io.CopyBuffer(struct{ io.Writer }{file}, io.LimitReader(content, syncEvery), buffer)
		if err != nil || n < syncEvery {
			return errors.Join(err, syncs.Wait(), file.Sync())
		}
		syncs.TryGo(file.Sync)
	}
}

// link gives an object a second name, and reports whether it could.
func (d disk) link(from Object, to string) bool {
	path := d.path(to)
	hidden := filepath.Join(filepath.Dir(path), partialPrefix+rand.Text())
	if os.MkdirAll(filepath.Dir(path), 0o777) != nil || os.Link(d.path(from.URI), hidden) != nil {
		prune(filepath.Dir(path))
		return false
	}
	defer os.Remove(hidden) // It outlives even a rename, if the file has that name already.
	info, err := os.Stat(hidden)
	return err == nil && diskObject(from.URI, info).ETag == from.ETag && os.Rename(hidden, path) == nil
}
