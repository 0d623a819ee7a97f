package trigger

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
)

// filter is which of a bucket's objects a trigger takes. Its JSON is a stored format.
type filter struct {
	Prefix string `json:"prefix"`
	Suffix string `json:"suffix"`
}

func (t *Trigger) filter() filter { return filter{t.prefix(), t.Suffix} }

func (f filter) overlaps(other filter) bool {
	return (strings.HasPrefix(f.Prefix, other.Prefix) || strings.HasPrefix(other.Prefix, f.Prefix)) &&
		(strings.HasSuffix(f.Suffix, other.Suffix) || strings.HasSuffix(other.Suffix, f.Suffix))
}

// filtersAhead is those of the triggers that come first in the config, and take some of the objects that this one would.
func (t *Trigger) filtersAhead() (filters []filter) {
	for _, other := range t.set[:slices.Index(t.set, t)] {
		if other.Bucket == t.Bucket && other.filter().overlaps(t.filter()) {
			filters = append(filters, other.filter())
		}
	}
	return filters
}

// restartIfUncovered moves the trigger's start to now if one that was ahead of it has gone. That one's uploads are not
// in this one's record, and a listing would load them a second time.
func (t *Trigger) restartIfUncovered(ctx context.Context, r record) (err error) {
	var before []filter
	now, move := t.filtersAhead(), dialect.CursorMove{Name: "uploads/ahead/" + t.Name}
	move.From, err = readCursor(ctx, r, move.Name, &before)
	if err != nil || slices.Equal(before, now) {
		return err
	}
	if slices.ContainsFunc(before, func(f filter) bool { return !slices.Contains(now, f) }) {
		if _, err := setTime(ctx, r, t.startCursor(), nextSecond(ctx), true); err != nil {
			return err
		}
	}
	text, err := json.Marshal(now)
	if err != nil {
		return err
	}
	move.To = string(text)
	return r.engine.MoveCursor(ctx, r.dataset, move)
}
