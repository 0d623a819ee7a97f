package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

// fileCursorFeed names a cursor's record of files, and its counter. It is stored. No trigger's feed ends in a quote.
func fileCursorFeed(name string) string { return "files of cursor " + strconv.QuoteToASCII(name) }

// CursorOnObject refuses a cursor on an action that reads a trigger's own object.
func CursorOnObject() *txn.Error {
	return txn.Errorf(txn.InvalidRequest, "A trigger already loads each upload once: remove cursor, or give the action a folder in locationUri")
}

// fileCursor is one attempt's view of what has been read under a name.
//
// Its record is rows of uploads, in which Version stands for the content and Sequencer is the counter of the commit.
// Every commit that adds to the record moves the counter, so an attempt that read either too early is overtaken.
type fileCursor struct {
	t    *transaction
	feed string
	// from and to are the counter before and after this attempt.
	from, to string
	// searches is by action, unread by URI, and rows by key.
	searches map[int]storage.Search
	unread   map[string]storage.Object
	rows     map[string]dialect.Upload
}

// fileCursorLocks spares this process's readers of one cursor from staging the same files, of which only one could commit.
func (t *transaction) fileCursorLocks() (locks []string) {
	for _, action := range t.intent.Actions {
		if action.Search != nil && action.Cursor != "" {
			locks = append(locks, "cursor "+t.dataset.Name+"/"+action.Cursor)
		}
	}
	slices.Sort(locks)
	return slices.Compact(locks)
}

// fileCursors is an attempt's cursors, by name.
type fileCursors map[string]*fileCursor

// find gives an action the files that are new to its cursor.
func (cursors fileCursors) find(ctx context.Context, t *transaction, action int, search storage.Search) ([]storage.Set, error) {
	search, err := t.runner.Store.AsFolder(ctx, search)
	if err != nil {
		return nil, err
	}
	name := t.intent.Actions[action].Cursor
	if cursors[name] == nil {
		cursors[name], err = t.openFileCursor(ctx, name)
		if err != nil {
			return nil, err
		}
	}
	c := cursors[name]
	search.Filter = func(page []storage.Object) ([]storage.Object, error) { return c.keepUnread(ctx, page) }
	c.searches[action] = search
	return t.runner.Store.Find(ctx, search)
}

func (t *transaction) openFileCursor(ctx context.Context, name string) (*fileCursor, error) {
	feed := fileCursorFeed(name)
	from, err := t.engine.Cursor(ctx, t.dataset, feed)
	count, _ := strconv.ParseInt(from, 10, 64) // It is empty before the first commit.
	return &fileCursor{
		t: t, feed: feed, from: from, to: fmt.Sprintf("%019d", count+1), // padded, so that it sorts as text
		searches: map[int]storage.Search{}, unread: map[string]storage.Object{}, rows: map[string]dialect.Upload{},
	}, err
}

func (c *fileCursor) keepUnread(ctx context.Context, page []storage.Object) (unread []storage.Object, err error) {
	keys := make([]string, len(page))
	for i, object := range page {
		keys[i] = storage.Canonical(object.URI)
	}
	lastRead, err := c.lastRead(ctx, keys)
	if err != nil {
		return nil, err
	}
	for i, object := range page {
		last, wasRead := lastRead[keys[i]]
		if wasRead && last.ETag == object.ETag {
			continue
		}
		content, err := c.t.runner.Store.ContentTag(ctx, object)
		if err != nil {
			return nil, err
		}
		// A local file that was only touched gets a row too, so that it is not hashed at every run.
		c.rows[keys[i]] = dialect.Upload{
			Feed: c.feed, Key: keys[i], ETag: object.ETag, Version: content, Size: object.Size, Modified: object.Modified, Sequencer: c.to,
		}
		if wasRead && last.Version == content {
			delete(c.unread, object.URI)
			continue
		}
		c.unread[object.URI], unread = object, append(unread, object)
	}
	return unread, nil
}

// lastRead is the record's latest row for each of the keys that it has.
func (c *fileCursor) lastRead(ctx context.Context, keys []string) (map[string]dialect.Upload, error) {
	if c.from == "" {
		return nil, nil
	}
	rows, err := c.t.engine.Uploads(ctx, c.t.dataset, dialect.UploadQuery{Feed: c.feed, Keys: keys})
	last := make(map[string]dialect.Upload, len(rows))
	for _, row := range rows {
		if row.Sequencer > last[row.Key].Sequencer {
			last[row.Key] = row
		}
	}
	return last, err
}

// share gives the actions that have one name the same view. A file that arrived between their listings would
// otherwise be recorded as read though only the later action had read it.
func (cursors fileCursors) share(byAction map[int][]fileSet) error {
	for _, c := range cursors {
		if len(c.searches) == 1 {
			continue
		}
		unread := slices.Collect(maps.Values(c.unread))
		for action, search := range c.searches {
			sets, err := search.Among(unread)
			if err != nil {
				return txn.InAction(action, err)
			}
			byAction[action] = fileSets(sets)
		}
	}
	return nil
}

// addTo has the job commit the cursors with its rows. They go in name order, so that two jobs do not deadlock on them.
func (cursors fileCursors) addTo(job *dialect.Job) {
	for _, name := range slices.Sorted(maps.Keys(cursors)) {
		c := cursors[name]
		if len(c.rows) == 0 {
			continue
		}
		job.Pinned = true
		job.Cursors = append(job.Cursors, dialect.CursorMove{Name: c.feed, From: c.from, To: c.to})
		if !c.t.Request.DryRun {
			job.Entry.Uploads = slices.AppendSeq(slices.Clip(job.Entry.Uploads), maps.Values(c.rows))
		}
	}
}
