package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

// listing is the files that one attempt reads.
type listing struct {
	byAction map[int][]fileSet
	// fed is the feed's choice, if there is a feed.
	fed     Choice
	cursors fileCursors
}

// listFiles runs at each attempt, since files change.
func (t *transaction) listFiles(ctx context.Context) (_ listing, err error) {
	t.progress.enter(txn.PhasePlan)
	var fed Choice
	if t.Feed != nil {
		fed, err = t.Feed.Open(ctx)
		if err != nil {
			return listing{}, err
		}
	}
	return t.listWith(ctx, fed)
}

// listWith gives each action its files, from the feed's choice or from a listing.
func (t *transaction) listWith(ctx context.Context, fed Choice) (_ listing, err error) {
	found := listing{byAction: map[int][]fileSet{}, fed: fed, cursors: fileCursors{}}
	for i, action := range t.intent.Actions {
		if action.Search == nil {
			continue
		}
		search := storage.Search{
			URI: action.LocationURI, Layout: action.PathFormat, Suffix: action.InputSuffix, Pattern: action.Search.Pattern,
			DatasetID: t.dataset.ID, Schemas: t.dataset.SchemaNames(), Target: action.Target, Writable: action.Search.Writable,
		}
		var sets []storage.Set
		switch isFed := t.Feed != nil && action.LocationURI == t.Feed.URI(); {
		case isFed && action.Cursor != "":
			err = CursorOnObject()
		case isFed:
			found.byAction[i], err = found.fed.assign(FeedActions{t.dataset, t.Request.Actions}, search, action.Action)
			for n := range found.byAction[i] {
				found.byAction[i][n].later = fed.Later
			}
			err = cmp.Or(t.runner.Store.RefuseTables(ctx, found.fed.Objects), err)
		case action.Cursor != "":
			sets, err = found.cursors.find(ctx, t, i, search)
			found.byAction[i] = fileSets(sets)
		default:
			sets, err = t.runner.Store.Find(ctx, search)
			found.byAction[i] = fileSets(sets)
		}
		if err != nil {
			return listing{}, txn.InAction(i, err)
		}
	}
	if err := found.cursors.share(found.byAction); err != nil {
		return listing{}, err
	}
	for i, action := range t.intent.Actions {
		if action.Format == txn.DMS {
			for _, set := range found.byAction[i] {
				slices.SortStableFunc(set.Objects, func(a, b storage.Object) int { return format.CompareDMS(a.URI, b.URI) })
			}
		}
	}
	return found, nil
}

// fileSet is the files of one schema. applied and later are nil, or as in Choice.
type fileSet struct {
	storage.Set
	applied []bool
	later   []string
}

func fileSets(sets []storage.Set) []fileSet {
	plain := make([]fileSet, len(sets))
	for i, set := range sets {
		plain[i].Set = set
	}
	return plain
}
