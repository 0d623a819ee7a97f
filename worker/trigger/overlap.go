package trigger

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
)

// Triggers may overlap, and the first in the config takes an object. When one is added or removed, its objects pass
// to another, whose listing must not load them a second time.

func (t *Trigger) overlaps(other *Trigger) bool {
	prefix, otherPrefix := t.prefix(), other.prefix()
	return t != other && t.Bucket == other.Bucket && (strings.HasPrefix(prefix, otherPrefix) || strings.HasPrefix(otherPrefix, prefix)) &&
		(strings.HasSuffix(t.Suffix, other.Suffix) || strings.HasSuffix(other.Suffix, t.Suffix))
}

// noteOverlaps gives the names of the records of the triggers that have ever overlapped this one, and stores those that are new.
func (t *Trigger) noteOverlaps(ctx context.Context, r record) (feeds []string, err error) {
	move := dialect.CursorMove{Name: "uploads/overlaps/" + t.Name}
	move.From, err = readCursor(ctx, r, move.Name, &feeds)
	stored := len(feeds)
	for _, other := range t.set {
		if t.overlaps(other) && !slices.Contains(feeds, other.feed()) {
			feeds = append(feeds, other.feed())
		}
	}
	if err != nil || len(feeds) == stored {
		return feeds, err
	}
	text, err := json.Marshal(feeds)
	if err != nil {
		return nil, err
	}
	move.To = string(text)
	return feeds, r.engine.MoveCursor(ctx, r.dataset, move)
}

// withoutOthers drops the uploads that one of those triggers has handled in the same dataset.
func (t *Trigger) withoutOthers(ctx context.Context, r record, due []dialect.Upload) ([]dialect.Upload, error) {
	for _, feed := range t.overlapping {
		var rows []dialect.Upload
		r.feed = feed
		for some := range slices.Chunk(due, keysPerQuery) {
			more, err := r.read(ctx, r.queryFor(some))
			if err != nil {
				return nil, err
			}
			rows = append(rows, more...)
		}
		recorded := byKey(rows)
		due = slices.DeleteFunc(due, func(upload dialect.Upload) bool {
			isHandled := len(recorded.of(upload)) > 0
			if isHandled {
				t.known.add(upload)
			}
			return isHandled
		})
	}
	return due, nil
}
