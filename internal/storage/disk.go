package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/depot/depot/internal/txn"
)

// disk is this machine's files.
type disk struct {
	// s3Root holds a folder for each bucket, if the disk emulates S3.
	s3Root string
}

func (d disk) path(uri string) string {
	if key, ok := strings.CutPrefix(uri, s3Scheme); ok {
		return filepath.Join(d.s3Root, filepath.Clean("/"+key)) // cleaned first, so that ".." stays inside
	}
	return strings.TrimPrefix(uri, "file://")
}

func (d disk) stat(_ context.Context, uri, _ string) (Object, bool, error) {
	info, err := os.Stat(d.path(uri))
	switch {
	case missing(err):
		return Object{}, false, nil
	case err != nil:
		return Object{}, false, diskError(err, uri)
	case !info.IsDir() && !info.Mode().IsRegular():
		return Object{}, false, fileError(txn.InvalidURI, uri, "%s is a pipe or a device: save its content to a file first", uri)
	}
	return diskObject(uri, info), !info.IsDir(), nil
}

func (d disk) list(ctx context.Context, prefix, after string, withHidden bool) objects {
	return func(yield func(Object, error) bool) {
		var walk func(folder string, above []fs.FileInfo) bool
		walk = func(folder string, above []fs.FileInfo) bool {
			entries, err := d.entries(folder, prefix, withHidden)
			if err == nil {
				err = ctx.Err()
			}
			if err != nil {
				yield(Object{}, diskError(err, folder))
				return false
			}
			for _, entry := range entries {
				// A link may lead back to a folder above.
				if entry.IsDir() && !slices.ContainsFunc(above, entry.is) && !walk(entry.uri, append(above, entry.FileInfo)) {
					return false
				}
				if entry.Mode().IsRegular() && entry.uri > after && !yield(diskObject(entry.uri, entry), nil) {
					return false
				}
			}
			return true
		}
		root := prefix[:strings.LastIndex(prefix, "/")+1]
		info, _ := os.Stat(d.path(root)) // reading the folder reports what is wrong with it
		walk(root, []fs.FileInfo{info})
	}
}

func (d disk) children(_ context.Context, folder string) objects {
	return func(yield func(Object, error) bool) {
		entries, err := d.entries(folder, folder, true)
		if err != nil {
			yield(Object{}, diskError(err, folder))
		}
		for _, entry := range entries {
			if !yield(diskObject(entry.uri, entry), nil) {
				return
			}
		}
	}
}

func (d disk) peek(ctx context.Context, folder string, limit int32) ([]Object, error) {
	return first(d.children(ctx, folder), int(limit))
}

// above follows links and "..", since the folders that matter are those that the file is really in.
func (d disk) above(uri string) []string {
	if strings.HasPrefix(uri, s3Scheme) {
		return foldersAbove(uri, len(s3Scheme))
	}
	path, err := filepath.Abs(d.path(uri))
	if err != nil {
		return nil
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if strings.HasSuffix(uri, "/") {
		path = Folder(path)
	}
	return foldersAbove(path, 0)
}

type entry struct {
	fs.FileInfo
	// uri ends in a slash for a folder, so that entries sort as S3's keys do.
	uri string
}

func (e entry) is(other fs.FileInfo) bool { return os.SameFile(e.FileInfo, other) }

func (d disk) entries(folder, prefix string, withHidden bool) ([]entry, error) {
	names, err := os.ReadDir(d.path(folder))
	if err != nil && !missing(err) {
		return nil, err
	}
	var entries []entry
	for _, name := range names {
		uri := folder + name.Name()
		if !strings.HasPrefix(uri, prefix) || !withHidden && Hidden(name.Name()+"/") && !isTableLog(name.Name()) {
			continue
		}
		info, err := os.Stat(d.path(uri))
		if missing(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if info.IsDir() {
			uri += "/"
		}
		entries = append(entries, entry{info, uri})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.uri, b.uri) })
	return entries, nil
}

func (d disk) open(_ context.Context, object Object, offset, length int64) (io.ReadCloser, error) {
	file, err := os.Open(d.path(object.URI))
	if missing(err) {
		return nil, changed(object.URI)
	} else if err != nil {
		return nil, diskError(err, object.URI)
	}
	section := diskSection{io.NewSectionReader(file, offset, length), file, object}
	if !section.unchanged() {
		_ = file.Close()
		return nil, changed(object.URI)
	}
	return section, nil
}

type diskSection struct {
	io.Reader
	file   *os.File
	object Object
}

func (s diskSection) unchanged() bool {
	info, err := s.file.Stat()
	return err == nil && diskObject(s.object.URI, info).ETag == s.object.ETag
}

// Close fails if the file was written to in the meantime.
func (s diskSection) Close() error {
	defer s.file.Close()
	if !s.unchanged() {
		return changed(s.object.URI)
	}
	return nil
}

func (d disk) put(_ context.Context, uri string, content io.Reader) error {
	path := d.path(uri)
	partial, err := createIn(filepath.Dir(path))
	if err != nil {
		return diskError(err, uri)
	}
	err = errors.Join(writeDurably(partial, content), partial.Close())
	if err == nil {
		err = os.Rename(partial.Name(), path)
	}
	if err != nil {
		_ = os.Remove(partial.Name())
		prune(filepath.Dir(path))
	}
	return diskError(err, uri)
}

// partialPrefix hides a file until it is renamed into place.
const partialPrefix = ".depot-"

// createIn makes a hidden file and its folder. It tries again if another writer has just pruned that.
func createIn(dir string) (file *os.File, err error) {
	for range 10 {
		err = os.MkdirAll(dir, 0o777)
		if err == nil {
			file, err = os.Create(filepath.Join(dir, partialPrefix+rand.Text()))
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return file, err
}

func (d disk) copy(ctx context.Context, from Object, to string) error {
	content, err := d.open(ctx, from, 0, from.Size)
	if err != nil {
		return err
	}
	defer content.Close()
	return d.put(ctx, to, content)
}

func (d disk) remove(_ context.Context, uris []string) error {
	for _, uri := range uris {
		err := os.Remove(d.path(uri))
		if err != nil && !missing(err) {
			return diskError(err, uri)
		}
		prune(filepath.Dir(d.path(uri)))
	}
	return nil
}

// prune lets a hidden folder or a partition's folders go with their last file, as every folder does on S3.
func prune(dir string) {
	if Hidden(filepath.Base(dir)) {
		_ = syscall.Rmdir(dir) // fails while it has files
		return
	}
	for isPartition(filepath.Base(dir)+"/") && syscall.Rmdir(dir) == nil {
		dir = filepath.Dir(dir)
	}
}

func diskObject(uri string, info fs.FileInfo) Object {
	etag := fmt.Sprintf("%x-%x", info.Size(), info.ModTime().UnixNano())
	return Object{URI: uri, Size: info.Size(), ETag: etag, Modified: info.ModTime()}
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func diskError(err error, uri string) error {
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fileError(txn.AccessDenied, uri, "Access to %s is denied: %v", uri, err)
	case errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ENAMETOOLONG), errors.Is(err, syscall.ELOOP), errors.Is(err, syscall.EINVAL):
		return fileError(txn.InvalidURI, uri, "Cannot use the path %s: %v", txn.Quote(uri), err)
	case errors.Is(err, syscall.ENOSPC):
		return txn.Transient(txn.Resources, err)
	}
	return err
}

func fileError(code txn.Code, uri, format string, args ...any) *txn.Error {
	failure := txn.Errorf(code, format, args...)
	failure.File = uri
	return failure
}
