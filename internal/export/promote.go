package export

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

const copiesAtOnce = 16

// Promote brings a committed export's files into view and, if it overwrites, removes those of earlier
// exports. It is safe to repeat, to crash in and to run twice at once. An export that a later one has
// overwritten in the meantime stays out of view.
func Promote(ctx context.Context, store *storage.Store, staged Staged) error {
	hidden, err := stagedFiles(ctx, store, staged.Folder)
	if err != nil {
		return err
	}
	visible, err := finalFiles(ctx, store, staged.Folder)
	if err != nil {
		return err
	}
	// No staged file goes before all are copied, so if one is missing the copying is over.
	own := where(hidden, staged.owns)
	if len(own) == staged.Files && !staged.replacedBy(visible) {
		if err := copyMissing(ctx, store, staged, own, visible); err != nil {
			return err
		}
		// Of two exports that copy at the same time, at least one now sees the other's files.
		visible, err = finalFiles(ctx, store, staged.Folder)
		if err != nil {
			return err
		}
	}
	var claims []file
	if staged.ID.overwrites() {
		claims, err = claimFiles(ctx, store, staged.Folder)
		if err != nil {
			return err
		}
	}
	replaced := staged.replacedBy(visible)
	return store.Remove(ctx, urisOf(slices.Concat(
		where(hidden, staged.replaces),
		where(visible, func(f file) bool { return staged.replaces(f) || replaced && staged.owns(f) }),
		where(hidden, staged.owns),
		where(claims, staged.replaces),
	)))
}

func copyMissing(ctx context.Context, store *storage.Store, staged Staged, own, visible []file) error {
	// Copying a file again would notify whoever watches the folder again.
	copied := map[string]bool{}
	for _, file := range visible {
		copied[file.URI] = true
	}
	copies, ctx := errgroup.WithContext(ctx)
	copies.SetLimit(copiesAtOnce)
	for part, file := range own {
		to := staged.finalURI(part)
		if !copied[to] {
			copies.Go(func() error { return store.Link(ctx, file.Object, to) })
		}
	}
	err := copies.Wait()
	if txn.ReasonOf(err) == txn.SourceChanged {
		return nil // another worker has finished this export, or has overwritten it
	}
	return err
}

// discard removes an export whose transaction is known not to have committed.
func discard(ctx context.Context, store *storage.Store, staged Staged) error {
	uris := make([]string, staged.Files)
	for part := range uris {
		uris[part] = staged.stagedURI(part)
	}
	return store.Remove(ctx, uris)
}

func (s Staged) owns(f file) bool { return f.export == s.ID }

func (s Staged) replaces(f file) bool { return s.ID.replaces(f.export) && s.covers(f) }

func (s Staged) replacedBy(files []file) bool {
	return slices.ContainsFunc(files, func(f file) bool { return f.export.replaces(s.ID) && !f.toSubFolder })
}

func where(files []file, keep func(file) bool) []file {
	return slices.DeleteFunc(slices.Clone(files), func(f file) bool { return !keep(f) })
}

func urisOf(files []file) []string {
	uris := make([]string, len(files))
	for i, file := range files {
		uris[i] = file.URI
	}
	return uris
}
