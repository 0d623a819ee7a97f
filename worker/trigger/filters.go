package trigger

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
)

// filter is a prefix and a suffix that the trigger has had. The uploads that it matches are the trigger's to find from Start to End,
// so a change of either neither loses an upload nor loads the old objects that it newly takes.
type filter struct {
	Prefix string    `json:"prefix"`
	Suffix string    `json:"suffix"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end,omitzero"`
}

type filters []filter

// isSought reports whether a reconciliation looks for the upload. A filter that the trigger has gone back to has no end.
func (t *Trigger) isSought(upload dialect.Upload) bool {
	return slices.ContainsFunc(t.filters, func(f filter) bool {
		inTime := !upload.Modified.Before(f.Start) && (t.isCurrent(f) || !upload.Modified.After(f.End))
		return inTime && strings.HasPrefix(upload.Key, f.Prefix) && strings.HasSuffix(upload.Key, f.Suffix)
	})
}

func (t *Trigger) filtersCursor() string { return "uploads/filters/" + t.feed() }

func (t *Trigger) isCurrent(f filter) bool { return f.Prefix == t.prefix() && f.Suffix == t.Suffix }

// noteFilter gives the trigger's filters, and starts the current one if it is new. An upgrade starts it again, and forgets the others.
func (t *Trigger) noteFilter(ctx context.Context, r record, upgraded time.Time) (all filters, err error) {
	move := dialect.CursorMove{Name: t.filtersCursor()}
	move.From, err = readCursor(ctx, r, move.Name, &all)
	if err != nil || upgraded.IsZero() && slices.ContainsFunc(all, t.isCurrent) {
		return all, err
	}
	start := time.Now().Truncate(time.Second)
	if !upgraded.IsZero() {
		all, start = nil, upgraded
	}
	if len(all) > 0 {
		all[len(all)-1].End = start.UTC()
	}
	text, err := json.Marshal(append(all, filter{Prefix: t.prefix(), Suffix: t.Suffix, Start: start.UTC()}))
	if err != nil {
		return nil, err
	}
	move.To = string(text)
	if err := r.engine.MoveCursor(ctx, r.dataset, move); err != nil {
		return nil, err
	}
	// Another process may have moved the cursor first.
	return t.noteFilter(ctx, r, time.Time{})
}
