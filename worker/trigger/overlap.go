package trigger

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
)

// Triggers may overlap, and the first in the config takes an object. When one is added or removed, its objects pass to another.
// That one inherits their rows in the record, if it does the same with an object.

// overlap is another trigger that may have taken some of this one's objects. It is stored, since that trigger may be removed.
type overlap struct {
	// Feed names its record.
	Feed string `json:"feed"`
	// Filter is a digest of its prefix and suffix when it was first seen.
	Filter string `json:"filter"`
	// IsAlike is true if the two have ever had the same actions and order. Editing a trigger does not empty its record.
	IsAlike bool `json:"isAlike,omitzero"`
}

// overlapsLife is how soon a worker that still has an older config hears of a trigger that a deploy has added.
const overlapsLife = 2 * time.Second

type cachedOverlaps struct {
	all    []overlap
	readAt time.Time
}

func (t *Trigger) overlaps(other *Trigger) bool {
	prefix, otherPrefix := t.prefix(), other.prefix()
	return t != other && t.Bucket == other.Bucket && (strings.HasPrefix(prefix, otherPrefix) || strings.HasPrefix(otherPrefix, prefix)) &&
		(strings.HasSuffix(t.Suffix, other.Suffix) || strings.HasSuffix(other.Suffix, t.Suffix))
}

// isAlike is false of DMS triggers, each of which must apply its whole folder.
func (t *Trigger) isAlike(other *Trigger) bool {
	return !t.ReadsDMS() && t.Order == other.Order && reflect.DeepEqual(t.Actions, other.Actions)
}

func (t *Trigger) filterDigest() string { return digest(8, t.prefix(), t.Suffix) }

func (t *Trigger) overlapsCursor() string { return "uploads/overlapping/" + t.Name }

// readOverlaps gives the triggers that have ever overlapped this one, and the cursor's text, which may lack some of them.
func (t *Trigger) readOverlaps(ctx context.Context, r record) (all []overlap, stored string, err error) {
	stored, err = readCursor(ctx, r, t.overlapsCursor(), &all)
	if err != nil {
		return nil, "", err
	}
	for _, other := range t.set {
		if !t.overlaps(other) {
			continue
		}
		i := slices.IndexFunc(all, func(o overlap) bool { return o.Feed == other.feed() })
		if i < 0 {
			i, all = len(all), append(all, overlap{Feed: other.feed(), Filter: other.filterDigest()})
		}
		all[i].IsAlike = all[i].IsAlike || t.isAlike(other)
	}
	t.overlapping.Store(&cachedOverlaps{all, time.Now()})
	return all, stored, nil
}

// noteOverlaps stores them, if they have changed.
func (t *Trigger) noteOverlaps(ctx context.Context, r record) error {
	all, stored, err := t.readOverlaps(ctx, r)
	if err != nil || len(all) == 0 {
		return err
	}
	text, err := json.Marshal(all)
	if err != nil || string(text) == stored {
		return err
	}
	return r.engine.MoveCursor(ctx, r.dataset, dialect.CursorMove{Name: t.overlapsCursor(), From: stored, To: string(text)})
}

func (t *Trigger) recentOverlaps(ctx context.Context, r record) ([]overlap, error) {
	if cached := t.overlapping.Load(); cached != nil && time.Since(cached.readAt) < overlapsLife {
		return cached.all, nil
	}
	all, _, err := t.readOverlaps(ctx, r)
	return all, err
}

// inherited is the rows that the query picks in other triggers' records, and that count as this trigger's own.
func (t *Trigger) inherited(ctx context.Context, r record, query dialect.UploadQuery) (rows []dialect.Upload, err error) {
	overlaps, err := t.recentOverlaps(ctx, r)
	if err != nil {
		return nil, err
	}
	for _, other := range overlaps {
		if !other.IsAlike {
			continue
		}
		more, err := r.read(ctx, t.queryOf(other, query))
		if err != nil {
			return nil, err
		}
		rows = append(rows, slices.DeleteFunc(more, func(row dialect.Upload) bool { return t.set.Match(t.Bucket, row.Key) != t })...)
	}
	return rows, nil
}

// queryOf is the query for the other's record. By name, most of that could come later, though none of it passes to this trigger:
// its keys beyond the prefix, or all of them while it is ahead in the config and takes what it always has.
func (t *Trigger) queryOf(other overlap, query dialect.UploadQuery) dialect.UploadQuery {
	query.Feed, query.Prefix = other.Feed, t.prefix()
	isAhead := slices.ContainsFunc(t.set[:slices.Index(t.set, t)], func(ahead *Trigger) bool {
		return ahead.feed() == other.Feed && ahead.filterDigest() == other.Filter
	})
	if isAhead && query.ByName {
		query.From = nil
	}
	return query
}

// readWithInherited also counts the rows that are in the trigger's own record, which come first.
func (t *Trigger) readWithInherited(ctx context.Context, r record, query dialect.UploadQuery) (rows []dialect.Upload, own int, err error) {
	rows, err = r.read(ctx, query)
	if err != nil {
		return nil, 0, err
	}
	more, err := t.inherited(ctx, r, query)
	return append(rows, more...), len(rows), err
}

// withoutOthers drops the uploads that any overlapping trigger has handled. Only a backfill runs other actions on those.
func (t *Trigger) withoutOthers(ctx context.Context, r record, due []dialect.Upload) ([]dialect.Upload, error) {
	if len(due) == 0 {
		return nil, nil
	}
	overlaps, err := t.recentOverlaps(ctx, r)
	if err != nil {
		return nil, err
	}
	for _, other := range overlaps {
		var rows []dialect.Upload
		r.feed = other.Feed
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
