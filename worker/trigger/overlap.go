package trigger

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
)

// Triggers may overlap, and the first in the config takes an object. When one is added or removed, its objects pass
// to another, which must not load them a second time.

// overlap is another trigger that may have taken some of this one's objects. It is stored, since that trigger may be removed.
type overlap struct {
	// Feed names its record.
	Feed string `json:"feed"`
	// SharesTarget is true if the two may write one table.
	SharesTarget bool `json:"sharesTarget,omitzero"`
}

func (t *Trigger) overlaps(other *Trigger) bool {
	prefix, otherPrefix := t.prefix(), other.prefix()
	return t != other && t.Bucket == other.Bucket && (strings.HasPrefix(prefix, otherPrefix) || strings.HasPrefix(otherPrefix, prefix)) &&
		(strings.HasSuffix(t.Suffix, other.Suffix) || strings.HasSuffix(other.Suffix, t.Suffix))
}

// sharesTarget takes an action with no target to write any table.
func (t *Trigger) sharesTarget(r record, other *Trigger) bool {
	return slices.ContainsFunc(t.Actions, func(a txn.Action) bool {
		return readsObject(a) && slices.ContainsFunc(other.Actions, func(b txn.Action) bool {
			mine, _ := r.dataset.Schema(a.Target)
			theirs, _ := r.dataset.Schema(b.Target)
			return readsObject(b) && (mine == nil || theirs == nil || mine == theirs)
		})
	})
}

// readOverlaps gives the triggers that have ever overlapped this one, and the move that would store them.
func (t *Trigger) readOverlaps(ctx context.Context, r record) (all []overlap, move dialect.CursorMove, err error) {
	move.Name = "uploads/overlapping/" + t.Name
	move.From, err = readCursor(ctx, r, move.Name, &all)
	if err != nil {
		return nil, move, err
	}
	for _, other := range t.set {
		if !t.overlaps(other) {
			continue
		}
		if found := (overlap{other.feed(), t.sharesTarget(r, other)}); !slices.Contains(all, found) {
			all = append(all, found)
		}
	}
	t.overlapping.Store(&all)
	text, err := json.Marshal(all)
	move.To = string(text)
	return all, move, err
}

// noteOverlaps stores those that are new.
func (t *Trigger) noteOverlaps(ctx context.Context, r record) error {
	all, move, err := t.readOverlaps(ctx, r)
	if err != nil || len(all) == 0 || move.To == move.From {
		return err
	}
	return r.engine.MoveCursor(ctx, r.dataset, move)
}

func anyOverlap(overlap) bool { return true }

// othersRows runs a query by keys on the records, in the same dataset, of the overlapping triggers that count.
func (t *Trigger) othersRows(ctx context.Context, r record, query dialect.UploadQuery, counts func(overlap) bool) (rows []dialect.Upload, err error) {
	if t.overlapping.Load() == nil {
		if _, _, err := t.readOverlaps(ctx, r); err != nil {
			return nil, err
		}
	}
	for _, other := range *t.overlapping.Load() {
		if !counts(other) {
			continue
		}
		more, err := r.read(ctx, dialect.UploadQuery{Feed: other.Feed, Keys: query.Keys, Since: query.Since})
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

// withoutOthers drops the uploads that have a row in one of those records which isHandled picks. It reuses the slice.
func (t *Trigger) withoutOthers(ctx context.Context, r record, due []dialect.Upload, counts func(overlap) bool, isHandled func(dialect.Upload) bool) ([]dialect.Upload, error) {
	left := due[:0]
	for some := range slices.Chunk(due, keysPerQuery) {
		rows, err := t.othersRows(ctx, r, r.queryFor(some), counts)
		if err != nil {
			return nil, err
		}
		recorded := byKey(rows)
		for _, upload := range some {
			if slices.ContainsFunc(recorded.of(upload), isHandled) {
				t.known.add(upload)
			} else {
				left = append(left, upload)
			}
		}
	}
	return left, nil
}
