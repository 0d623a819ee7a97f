package trigger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/worker/runner"
)

// ReplaysBehind implements runner.Batcher, with one read of the record. It asks only about uploads that this process has seen handled.
func (f *eventFeed) ReplaysBehind(ctx context.Context, waiting []runner.Feed) ([]*runner.Skip, error) {
	t, skips := f.trigger, make([]*runner.Skip, len(waiting))
	r, err := t.record()
	if err != nil {
		return nil, err
	}
	query, uploads := dialect.UploadQuery{Feed: r.feed, Since: time.Now()}, map[int]dialect.Upload{}
	for i, feed := range waiting {
		event, ok := feed.(*eventFeed)
		if !ok || event.trigger != t {
			continue
		}
		if object := event.prefetch.peek().object; object.URI != "" && t.known.contains(t.uploadOf(object)) {
			uploads[i] = event.uploadOf(object)
			query.Keys, query.Since = append(query.Keys, uploads[i].Key), earlier(query.Since, event.since(uploads[i]))
		}
	}
	if len(uploads) == 0 {
		return skips, nil
	}
	rows, err := r.read(ctx, query)
	if err != nil {
		return nil, err
	}
	for i, upload := range uploads {
		event, _ := waiting[i].(*eventFeed)
		// These are the rows that its Open would read.
		recent := slices.DeleteFunc(slices.Clone(rows), func(row dialect.Upload) bool { return row.Modified.Before(event.since(upload)) })
		event.own = []dialect.Upload{upload}
		skips[i], _ = errors.AsType[*runner.Skip](event.replayIfHandled(recent, upload))
		event.own = nil
	}
	return skips, nil
}
