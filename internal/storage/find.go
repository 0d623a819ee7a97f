package storage

import (
	"cmp"
	"context"
	"strings"

	"github.com/depot/depot/internal/txn"
)

// pageSize is the most keys that S3 lists in one reply.
const pageSize = 1000

// Find returns an action's files: a set for each schema that has any, in name order.
// No files is no sets and no error. Files of a Delta, Hudi or Iceberg table are INVALID_FILE.
func (s *Store) Find(ctx context.Context, search Search) ([]Set, error) {
	// The listing shows the tables in the folder. Those around it are asked about meanwhile.
	around := search.object()
	if search.Layout == txn.PathSchema || search.Layout == txn.PathDatasetSchema {
		around = search.folder() // of which only sub-folders are listed
	}
	probed := make(chan error, 1)
	go func() { probed <- s.refuseTablesAbove(ctx, probeTable, around) }()

	watcher := tableWatcher{s.backend(search.URI), map[string]*tableFormat{}}
	sets, err := (&Store{remote: watcher, local: watcher}).find(ctx, search)
	probeErr := <-probed
	if txn.HasCode(probeErr, txn.InvalidFile) {
		return nil, probeErr
	}
	if err := cmp.Or(watcher.refusal(search.folder(), sets), err, probeErr); err != nil {
		return nil, err
	}
	return sets, nil
}

func (s *Store) find(ctx context.Context, search Search) ([]Set, error) {
	switch search.Layout {
	case txn.PathExplicit:
		return s.findExplicit(ctx, search)
	case "":
		return s.findAny(ctx, search)
	case txn.PathDirect, txn.PathSchema, txn.PathDatasetSchema: // These name a folder.
	}
	return search.inFolder(s.lister(ctx))
}

func (s *Store) findExplicit(ctx context.Context, search Search) ([]Set, error) {
	object, exists, err := s.Stat(ctx, search.object(), "")
	if err != nil {
		return nil, err
	}
	if exists {
		return search.explicit(object)
	}
	// S3 answers a HEAD alike for a missing key and a missing bucket.
	if _, err := first(s.Scan(ctx, search.folder()), 1); txn.HasCode(err, txn.SourceNotFound) {
		return nil, err
	}
	return nil, nil
}

func (s *Store) findAny(ctx context.Context, search Search) ([]Set, error) {
	// A role that is limited to the prefix day1/ may not ask about the key day1.
	object, exists, err := s.Stat(ctx, search.object(), "")
	if err != nil && !txn.HasCode(err, txn.AccessDenied) {
		return nil, err
	}
	if exists && object.Size > 0 {
		return search.explicit(object)
	}
	if exists {
		// Some tools mark a folder with an empty object of its name, so that is a file only if the folder has none.
		inside, err := first(s.List(ctx, search.URI, ""), 1)
		if err != nil && !txn.HasCode(err, txn.AccessDenied) {
			return nil, err
		}
		if len(inside) == 0 {
			return search.explicit(object)
		}
	}
	list, err := s.cachedLister(ctx, search.folder())
	if err != nil {
		return nil, err
	}
	return search.inFolder(list)
}

func (s *Store) lister(ctx context.Context) lister {
	return func(folder string) objects { return s.List(ctx, folder, "") }
}

// cachedLister answers every question about a folder from one request, if one page holds it all.
func (s *Store) cachedLister(ctx context.Context, root string) (lister, error) {
	page, err := first(s.backend(root).list(ctx, root, "", false), pageSize)
	if err != nil {
		return nil, err
	}
	if len(page) == pageSize {
		return s.lister(ctx), nil
	}
	return listerOf(page), nil
}

func listerOf(all []Object) lister {
	return func(folder string) objects {
		return func(yield func(Object, error) bool) {
			for _, object := range all {
				if strings.HasPrefix(object.URI, folder) && loadable(folder, object) && !yield(object, nil) {
					return
				}
			}
		}
	}
}
