package trigger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

// keysPerQuery is how many keys are looked up at once, and so also the most uploads that share a transaction.
const keysPerQuery = 2000

// record is a trigger's uploads and cursors in its dataset.
type record struct {
	engine  dialect.Engine
	dataset *catalog.Dataset
	feed    string
}

func (t *Trigger) record() (record, error) {
	t.opening.Do(func() {
		t.opened.dataset, t.opened.engine, t.openErr = t.runner.LedgerOf(t.sample())
		t.opened.feed = t.feed()
	})
	return t.opened, t.openErr
}

// feed names the trigger's record. A wider prefix keeps it, so that nothing is loaded twice.
func (t *Trigger) feed() string { return t.Name + "/" + digest(4, t.Bucket) }

// uploadOf keeps whole seconds. Some stores list finer times than they give for one object, and the two must agree.
func (t *Trigger) uploadOf(object storage.Object) dialect.Upload {
	return dialect.Upload{
		Feed: t.feed(), Key: t.key(object.URI), ETag: object.ETag, Version: object.CurrentVersion,
		Size: object.Size, Modified: object.Modified.Truncate(time.Second),
	}
}

// rowsByKey is part of a record.
type rowsByKey map[string][]dialect.Upload

func byKey(rows []dialect.Upload) rowsByKey {
	found := rowsByKey{}
	for _, row := range rows {
		found[row.Key] = append(found[row.Key], row)
	}
	return found
}

// of gives the rows about the very upload.
func (r rowsByKey) of(upload dialect.Upload) []dialect.Upload {
	return slices.DeleteFunc(slices.Clone(r[upload.Key]), func(row dialect.Upload) bool {
		return row.ETag != upload.ETag || !row.Modified.Equal(upload.Modified)
	})
}

func succeeded(row dialect.Upload) bool { return row.Status == txn.Succeeded }

// queryFor picks at least the rows about the uploads, of which there must be one or more.
func (r record) queryFor(uploads []dialect.Upload) dialect.UploadQuery {
	query := dialect.UploadQuery{Feed: r.feed, Since: uploads[0].Modified}
	for _, upload := range uploads {
		query.Keys = append(query.Keys, upload.Key)
		query.Since = earlier(query.Since, upload.Modified)
	}
	return query
}

func (r record) read(ctx context.Context, query dialect.UploadQuery) ([]dialect.Upload, error) {
	return r.engine.Uploads(ctx, r.dataset, query)
}

// readCursor decodes a cursor's JSON, if it has any, and gives that text.
func readCursor[Position any](ctx context.Context, r record, name string, into *Position) (string, error) {
	text, err := r.engine.Cursor(ctx, r.dataset, name)
	if err != nil || text == "" {
		return "", err
	}
	if err := json.Unmarshal([]byte(text), into); err != nil {
		return "", fmt.Errorf("the trigger's stored position: %w", err)
	}
	return text, nil
}

// compare gives the trigger's order. Only events know an upload's time to better than a second, and only among themselves.
func (t *Trigger) compare(a, b dialect.Upload) int {
	var byName, byEvent int
	if t.Order == catalog.OrderName && !t.isSnapshot() {
		byName = strings.Compare(a.Key, b.Key)
	}
	if !a.EventTime.IsZero() && !b.EventTime.IsZero() {
		byEvent = a.EventTime.Compare(b.EventTime)
		if a.Key == b.Key {
			byEvent = cmp.Or(compareSequencers(a.Sequencer, b.Sequencer), byEvent)
		}
	}
	return cmp.Or(byName, byEvent, a.Modified.Compare(b.Modified), strings.Compare(a.Key, b.Key))
}

// compareSequencers orders two events of one key. They are hexadecimal numbers.
func compareSequencers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}
