// Package storage finds, reads and writes files, on S3 or on this machine.
//
// A URI is s3://bucket/key, file:///path or a plain path, and is taken literally. Whether a request
// may use it is the planner's business. Errors are a *txn.Error or a *txn.TransientError wherever the cause is known.
package storage

import (
	"context"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

const s3Scheme = "s3://"

// Object is a file as it was when it was listed.
type Object struct {
	URI  string
	Size int64
	// ETag has no quotes. A local file's is made of its size and time.
	ETag string
	// Version is set only if Stat was asked for one, since reading by version needs a further permission.
	Version  string
	Modified time.Time
	// CurrentVersion is the version that Stat found, if the bucket keeps versions. Reads do not use it.
	CurrentVersion string
	// Archived is true if a listing found it in Glacier Flexible Retrieval or Deep Archive.
	Archived bool
}

// objects is a listing in name order. It ends at its first error.
type objects = iter.Seq2[Object, error]

// backend is one kind of place that holds files.
type backend interface {
	stat(ctx context.Context, uri, version string) (Object, bool, error)
	// list yields the objects whose URI starts with prefix and sorts after the URI after.
	// It may leave out what is hidden below the prefix's folder, unless that is asked for.
	list(ctx context.Context, prefix, after string, withHidden bool) objects
	// children yields what is directly in a folder. A sub-folder's URI ends in a slash.
	children(ctx context.Context, folder string) objects
	// peek gives up to limit of the objects under a folder, hidden ones too, in one request.
	peek(ctx context.Context, folder string, limit int32) ([]Object, error)
	// above is the folders that hold uri, the outermost first. A URI that ends in a slash is the last of them.
	above(uri string) []string
	// open reads a range of the object, or fails if it is no longer the one that was listed.
	open(ctx context.Context, object Object, offset, length int64) (io.ReadCloser, error)
	// put makes the object appear whole or not at all.
	put(ctx context.Context, uri string, content io.Reader) error
	copy(ctx context.Context, from Object, to string) error
	remove(ctx context.Context, uris []string) error
}

// Store reaches files wherever they are. It is safe for concurrent use.
type Store struct {
	remote, local backend
	probes        probeCache
	buffers       *buffers
}

// New makes a store that calls config only once an s3:// URI is used.
func New(config func(context.Context) (aws.Config, error)) *Store {
	return &Store{remote: &s3Backend{clients: &s3Clients{load: config}}, local: disk{}, buffers: newBuffers(rangeSize)}
}

// Local makes a store that never calls AWS: s3://bucket/key is the file root/bucket/key.
func Local(root string) *Store {
	return &Store{remote: disk{s3Root: root}, local: disk{}, buffers: newBuffers(rangeSize)}
}

func (s *Store) backend(uri string) backend {
	if strings.HasPrefix(uri, s3Scheme) {
		return s.remote
	}
	return s.local
}

// Stat describes an object, at the given version if that is not empty, and reports whether it exists.
func (s *Store) Stat(ctx context.Context, uri, version string) (Object, bool, error) {
	return s.backend(uri).stat(ctx, uri, version)
}

// List yields, in name order, the files under a folder that a load would read: no hidden or empty ones.
// It starts after the file startAfter, which is a URI or a path below the folder, if that is not empty.
func (s *Store) List(ctx context.Context, folderURI, startAfter string) iter.Seq2[Object, error] {
	folder := Folder(folderURI)
	if startAfter != "" {
		startAfter = folder + strings.TrimPrefix(startAfter, folder)
	}
	return where(s.backend(folder).list(ctx, folder, startAfter, false), func(object Object) bool {
		return loadable(folder, object)
	})
}

// Scan yields, in name order, every object whose URI starts with prefix, hidden and empty ones too.
func (s *Store) Scan(ctx context.Context, prefix string) iter.Seq2[Object, error] {
	return s.backend(prefix).list(ctx, prefix, "", true)
}

// Children yields what is directly in a folder, hidden or not. A sub-folder's URI ends in a slash.
func (s *Store) Children(ctx context.Context, folderURI string) iter.Seq2[Object, error] {
	return s.backend(folderURI).children(ctx, Folder(folderURI))
}

// Folder is uri with one slash at its end, so that day1 does not match day10.
func Folder(uri string) string { return strings.TrimSuffix(uri, "/") + "/" }

// Hidden reports whether a path below a folder has a name or a sub-folder that starts with "_" or ".".
func Hidden(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") {
			return true
		}
	}
	return false
}

func isPartition(name string) bool {
	return strings.HasSuffix(name, "/") && strings.Index(name, "=") > 0
}

// loadable also skips keys that end in a slash, which some tools write to mark a folder.
func loadable(folder string, object Object) bool {
	return object.Size > 0 && !strings.HasSuffix(object.URI, "/") && !Hidden(object.URI[len(folder):])
}

func where(all objects, keep func(Object) bool) objects {
	return func(yield func(Object, error) bool) {
		for object, err := range all {
			if (err != nil || keep(object)) && !yield(object, err) {
				return
			}
		}
	}
}

// first collects up to limit objects, and asks the listing for no more than that.
func first(all objects, limit int) ([]Object, error) {
	var found []Object
	for object, err := range all {
		if err != nil {
			return nil, err
		}
		found = append(found, object)
		if len(found) == limit {
			break
		}
	}
	return found, nil
}
