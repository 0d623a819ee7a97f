package storage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/depot/depot/internal/txn"
)

// Filter gives those of some files that are wanted. It may reuse the slice.
type Filter func([]Object) ([]Object, error)

// inPages filters a listing without ever holding all of it.
func (f Filter) inPages(all objects) objects {
	return func(yield func(Object, error) bool) {
		var page []Object
		flush := func() bool {
			wanted, err := f(page)
			page = nil
			if err != nil {
				yield(Object{}, err)
				return false
			}
			for _, object := range wanted {
				if !yield(object, nil) {
					return false
				}
			}
			return true
		}
		for object, err := range all {
			if err != nil {
				yield(Object{}, err)
				return
			}
			page = append(page, object)
			if len(page) == pageSize && !flush() {
				return
			}
		}
		if len(page) > 0 {
			flush()
		}
	}
}

// AsFolder is for a search with a cursor. It refuses one that names a file, and settles the layout from all of the folder's files.
func (s *Store) AsFolder(ctx context.Context, search Search) (Search, error) {
	// As in findAny, the key may be out of the role's reach, or be an empty object that marks the folder.
	object, exists, err := s.Stat(ctx, search.object(), "")
	if err != nil && !txn.HasCode(err, txn.AccessDenied) {
		return search, err
	}
	if search.Layout == txn.PathExplicit || exists && object.Size > 0 {
		return search, txn.Errorf(txn.InvalidRequest, "A cursor needs a folder, and %s names one file: give its folder, or remove cursor", search.URI)
	}
	if search.Layout != "" {
		return search, nil
	}
	bySchema, err := search.hasSchemaFolders(s.lister(ctx))
	search.Layout = txn.PathDirect
	if bySchema {
		search.Layout = txn.PathSchema
	}
	return search, err
}

// Among is what a search from AsFolder would find if those were the only files. It does not use Filter.
func (s Search) Among(files []Object) ([]Set, error) {
	s.Filter = nil
	return s.inFolder(listerOf(files))
}

// Canonical is the same for a local file's absolute path, relative path and file:// URI.
func Canonical(uri string) string {
	if strings.HasPrefix(uri, s3Scheme) {
		return uri
	}
	path, err := filepath.Abs(disk{}.path(uri))
	if err != nil {
		return uri
	}
	return path
}

// ContentTag stands for a file's content. On S3 it is the ETag. A local file is read for it, since its ETag changes with its time.
func (s *Store) ContentTag(ctx context.Context, object Object) (string, error) {
	local, isLocal := s.backend(object.URI).(disk)
	if !isLocal {
		return object.ETag, nil
	}
	body, err := local.open(ctx, object, 0, object.Size)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, body)
	return hex.EncodeToString(hash.Sum(nil)), errors.Join(err, body.Close())
}
