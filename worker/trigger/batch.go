package trigger

import (
	"context"
	"slices"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/runner"
)

// BatchName implements runner.Batcher.
func (f *eventFeed) BatchName() string {
	t := f.trigger
	// Files that load side by side into different tables must not wait for each other.
	mayDiffer := slices.ContainsFunc(t.Actions, func(a txn.Action) bool { return a.Target == "" })
	if !t.readsObject() || t.isSnapshot() || mayDiffer && !t.isOrdered() {
		return ""
	}
	return t.Name
}

// AwaitSmall implements runner.Batcher.
func (f *eventFeed) AwaitSmall(ctx context.Context) bool {
	if f.prefetch == nil {
		return false
	}
	select {
	case <-f.prefetch.done:
	case <-time.After(prefetchLife):
	case <-ctx.Done():
	}
	return f.smallChoice() != nil
}

// smallChoice is nil unless the prefetch has ended with a small file. It leaves the prefetch for Open to take.
func (f *eventFeed) smallChoice() *runner.Choice {
	found := f.prefetch.peek()
	choice := &runner.Choice{Objects: []storage.Object{found.object}, Store: found.store}
	if !choice.IsSmall() || f.event.Time.IsZero() {
		return nil
	}
	choice.Uploads = []dialect.Upload{f.uploadOf(found.object)}
	return choice
}

// OpenBehind implements runner.Batcher, with one read of the record. It takes only the plainest case: an upload whose key
// has no recent row, and that comes after all that are loaded or ahead of it. Open would then choose its object and no other.
// An ordered trigger's batch ends before any other event, except a repeat, so as not to make that one late.
func (f *eventFeed) OpenBehind(ctx context.Context, waiting []runner.Feed) ([]*runner.Choice, error) {
	t, choices := f.trigger, make([]*runner.Choice, len(waiting))
	candidates := t.candidates(waiting)
	if len(candidates) == 0 {
		return choices, nil
	}
	r, err := t.record()
	if err != nil {
		return nil, err
	}
	query := t.queryForAll(r, candidates)
	rows, own, err := t.readWithInherited(ctx, r, query)
	if err != nil {
		return nil, err
	}
	check, isOrdered := &dialect.UploadCheck{UploadQuery: query, Rows: own}, t.isOrdered()
	rows = append(rows, f.asLoaded())
	for _, c := range candidates {
		upload, id := c.choice.Uploads[0], t.eventID(c.feed.event)
		isRepeat := func(row dialect.Upload) bool { return row.Transaction == id && succeeded(row) }
		isInTheWay := func(row dialect.Upload) bool {
			return row.Key == upload.Key || isOrdered && succeeded(row) && t.compare(row, upload) > 0
		}
		if !slices.ContainsFunc(rows, isInTheWay) {
			c.feed.own, c.choice.Check, choices[c.index] = c.choice.Uploads, check, c.choice
			rows = append(rows, c.feed.asLoaded())
		} else if isOrdered && !slices.ContainsFunc(rows, isRepeat) {
			break
		}
	}
	return choices, nil
}

// candidate is a waiting event whose small file is in memory.
type candidate struct {
	index  int
	feed   *eventFeed
	choice *runner.Choice
}

func (t *Trigger) candidates(waiting []runner.Feed) (found []candidate) {
	for i, feed := range waiting {
		c := candidate{index: i}
		if event, ok := feed.(*eventFeed); ok && event.trigger == t {
			c.feed, c.choice = event, event.smallChoice()
		}
		if c.choice != nil {
			found = append(found, c)
		} else if t.isOrdered() {
			break
		}
	}
	return found
}

// queryForAll picks at least the rows that Open would read for each candidate.
func (t *Trigger) queryForAll(r record, candidates []candidate) dialect.UploadQuery {
	// The first by event need not be the first by name or by modification, so each field has its own minimum.
	first := candidates[0].choice.Uploads[0]
	query := dialect.UploadQuery{Feed: r.feed, Since: first.Modified}
	for _, c := range candidates {
		upload := c.choice.Uploads[0]
		query.Keys, query.Since = append(query.Keys, upload.Key), earlier(query.Since, c.feed.since(upload))
		first.Key, first.Modified, first.EventTime = min(first.Key, upload.Key), earlier(first.Modified, upload.Modified), earlier(first.EventTime, upload.EventTime)
	}
	return t.withLater(query, first)
}

// asLoaded is the row that the event's commit adds to the record.
func (f *eventFeed) asLoaded() dialect.Upload {
	row := f.own[0]
	row.Transaction, row.Status = f.trigger.eventID(f.event), txn.Succeeded
	return row
}
