package trigger

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/runner"
)

// statsAtOnce is how many objects are asked about at the same time.
const statsAtOnce = 16

// uploadFeed is what events and listings share in loading whole objects.
type uploadFeed struct {
	trigger *Trigger
	// own is the uploads that the last attempt was to load.
	own []dialect.Upload
	// found is the later uploads' objects. An attempt that was overtaken need not ask about them all again.
	found map[dialect.Upload]storage.Object
}

func (f *uploadFeed) Finished() {
	for _, upload := range f.own {
		f.trigger.known.add(upload)
	}
}

// check reads the rows that the query picks and, if order matters, those after first.
func (f *uploadFeed) check(ctx context.Context, r record, query dialect.UploadQuery, first dialect.Upload) ([]dialect.Upload, *dialect.UploadCheck, error) {
	query = f.trigger.withLater(query, first)
	rows, own, err := f.trigger.readWithInherited(ctx, r, query)
	return rows, &dialect.UploadCheck{UploadQuery: query, Rows: own}, err
}

func (t *Trigger) withLater(query dialect.UploadQuery, first dialect.Upload) dialect.UploadQuery {
	if t.isOrdered() {
		query.From, query.ByName = &first, t.Order == catalog.OrderName
	}
	return query
}

// later gives the uploads that have been loaded though they come after first, in order.
func (t *Trigger) later(rows []dialect.Upload, first dialect.Upload) []dialect.Upload {
	if !t.isOrdered() {
		return nil
	}
	later := slices.DeleteFunc(slices.Clone(rows), func(row dialect.Upload) bool { return !succeeded(row) || t.compare(row, first) <= 0 })
	slices.SortFunc(later, t.compare)
	return later
}

// choose gives the choice that loads f.own, whose objects those are, and leaves alone what the later uploads hold.
func (f *uploadFeed) choose(ctx context.Context, r record, objects []storage.Object, later []dialect.Upload, check *dialect.UploadCheck) (choice runner.Choice, err error) {
	t := f.trigger
	choice = runner.Choice{Objects: objects, Uploads: f.own, Check: check}
	if t.isSnapshot() {
		choice.Cursor, err = t.advanceSnapshot(ctx, r, f.own[0])
	}
	for _, upload := range later {
		choice.Later = append(choice.Later, upload.Transaction)
	}
	actions := t.actionsIn(r.dataset)
	if err != nil || len(later) == 0 {
		return choice, err
	}
	if obstacle := actions.Obstacle(readsObject); obstacle != "" {
		return choice, f.tooLate(later[0], ". The trigger's actions "+obstacle+", so Depot cannot put this file in its place", "set order to NONE")
	}
	if !t.anyReader(actions.RereadLater) {
		return choice, nil
	}
	if err := f.findLater(ctx, later); err != nil {
		return choice, err
	}
	choice.Objects = nil
	for own := 0; own < len(objects) || len(later) > 0; {
		isApplied := own == len(objects) || len(later) > 0 && t.compare(later[0], f.own[own]) < 0
		choice.Applied = append(choice.Applied, isApplied)
		if isApplied {
			choice.Objects, later = append(choice.Objects, f.found[later[0]]), later[1:]
		} else {
			choice.Objects, own = append(choice.Objects, objects[own]), own+1
		}
	}
	return choice, nil
}

// findLater fills f.found, and fails if one of the uploads is gone.
func (f *uploadFeed) findLater(ctx context.Context, later []dialect.Upload) error {
	missing := slices.DeleteFunc(slices.Clone(later), func(upload dialect.Upload) bool { return f.found[upload].URI != "" })
	if len(missing) == 0 {
		// Nothing overtook the last attempt, so one of these may be what ended it.
		missing, f.found = later, nil
	}
	objects, err := f.trigger.stat(ctx, missing)
	if err != nil {
		return err
	}
	if f.found == nil {
		f.found = map[dialect.Upload]storage.Object{}
	}
	for i, upload := range missing {
		if objects[i].URI == "" {
			return f.tooLate(upload, " and is now gone or replaced. Depot cannot tell which rows that later file holds", "put the later file back")
		}
		f.found[upload] = objects[i]
	}
	return nil
}

// tooLate is the failure of an upload that cannot be put before a later one.
func (f *uploadFeed) tooLate(later dialect.Upload, why, otherWay string) error {
	own := f.trigger.uri(f.own[0].Key)
	failure := txn.Errorf(txn.InvalidFile, "%s comes before %s, which has been loaded%s: upload this file again so that it comes last in the trigger's order, or %s",
		own, f.trigger.uri(later.Key), why, otherWay)
	failure.File = own
	return failure
}

// stat gives each upload's content, or the zero Object if that is gone. It asks for a version only if it must, since that needs a further permission.
func (t *Trigger) stat(ctx context.Context, uploads []dialect.Upload) ([]storage.Object, error) {
	objects := make([]storage.Object, len(uploads))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(statsAtOnce)
	for i, upload := range uploads {
		group.Go(func() error {
			object, _, err := t.runner.Store.Stat(ctx, t.uri(upload.Key), "")
			if err == nil && object.ETag != upload.ETag && upload.Version != "" {
				object, _, err = t.runner.Store.Stat(ctx, t.uri(upload.Key), upload.Version)
			}
			if object.ETag == upload.ETag {
				objects[i] = object
			}
			return err
		})
	}
	return objects, group.Wait()
}

func replayOf(row dialect.Upload) error {
	return &runner.Skip{Reason: "Transaction " + row.Transaction + " has already handled the upload", ReplayOf: &row}
}

var (
	errRemoved  = &runner.Skip{Reason: "The object was removed before it was read"}
	errReplaced = &runner.Skip{Reason: "The object was replaced before it was read; the new one has its own event"}
)
