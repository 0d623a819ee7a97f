package scenario

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/depot/depot/internal/storage"
)

// copyFiles puts a scenario's local files at their URIs. It copies, so that an EXPORT cannot write among the user's files.
func (f *File) copyFiles(ctx context.Context, store *storage.Store, files map[string]string) error {
	for _, uri := range slices.Sorted(maps.Keys(files)) {
		if err := copyPath(ctx, store, f.resolve(files[uri]), uri); err != nil {
			return err
		}
	}
	return nil
}

func copyPath(ctx context.Context, store *storage.Store, path, uri string) error {
	file, isFile, err := store.Stat(ctx, path, "")
	if err != nil {
		return err
	}
	if isFile {
		if strings.HasSuffix(uri, "/") {
			uri += filepath.Base(path)
		}
		return store.Copy(ctx, file, uri)
	}
	folder := storage.Folder(path)
	for file, err := range store.Scan(ctx, folder) {
		if err == nil {
			err = store.Copy(ctx, file, storage.Folder(uri)+file.URI[len(folder):])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
