package runner

import (
	"context"
	"slices"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

// listing is the files that one attempt reads.
type listing struct {
	byAction map[int][]storage.Set
	// cursor is the feed's move past them, if it keeps a position.
	cursor *dialect.CursorMove
}

// listFiles runs at each attempt, since files change.
func (t *transaction) listFiles(ctx context.Context) (listing, error) {
	t.progress.enter(txn.PhasePlan)
	fed, cursor, err := t.openFeed(ctx)
	if err != nil {
		return listing{}, err
	}
	found := listing{byAction: map[int][]storage.Set{}, cursor: cursor}
	for i, action := range t.intent.Actions {
		if action.Search == nil {
			continue
		}
		search := storage.Search{
			URI: action.LocationURI, Layout: action.PathFormat, Suffix: action.InputSuffix, Pattern: action.Search.Pattern,
			DatasetID: t.dataset.ID, Schemas: t.dataset.SchemaNames(), Target: action.Target, Writable: action.Search.Writable,
		}
		if t.Feed != nil && action.LocationURI == t.Feed.URI() {
			found.byAction[i], err = search.Assign(fed)
		} else {
			found.byAction[i], err = t.runner.Store.Find(ctx, search)
		}
		if err != nil {
			return listing{}, txn.InAction(i, err)
		}
		if action.Format == txn.DMS {
			for _, set := range found.byAction[i] {
				slices.SortStableFunc(set.Objects, func(a, b storage.Object) int { return format.CompareDMS(a.URI, b.URI) })
			}
		}
	}
	return found, nil
}

func (t *transaction) openFeed(ctx context.Context) (objects []storage.Object, move *dialect.CursorMove, err error) {
	switch {
	case t.Feed == nil:
		return nil, nil, nil
	case t.Feed.Cursor() == "":
		objects, _, err = t.Feed.Open(ctx, "")
		return objects, nil, err
	}
	move = &dialect.CursorMove{Name: t.Feed.Cursor()}
	move.From, err = t.engine.Cursor(ctx, t.dataset, move.Name)
	if err != nil {
		return nil, nil, err
	}
	objects, move.To, err = t.Feed.Open(ctx, move.From)
	return objects, move, err
}
