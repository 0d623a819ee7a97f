package trigger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/runner"
)

// objectFeed gives the event's object, if it is still the one that the event told of.
type objectFeed struct {
	store   *storage.Store
	trigger Trigger
	event   Event
}

func (f *objectFeed) Name() string { return f.trigger.Name }

func (f *objectFeed) URI() string { return f.event.URI() }

// Cursor is set for a trigger that loads snapshots, and holds the latest one applied.
func (f *objectFeed) Cursor() string {
	if slices.ContainsFunc(f.trigger.Actions, func(a txn.Action) bool { return a.DeleteMissing }) {
		return "snapshot/" + f.trigger.Name
	}
	return ""
}

func (f *objectFeed) Open(ctx context.Context, position string) (objects []storage.Object, next string, err error) {
	if f.Cursor() != "" {
		if next, err = f.advance(position); err != nil {
			return nil, "", err
		}
	}
	if !slices.ContainsFunc(f.trigger.Actions, readsObject) {
		return nil, next, nil
	}
	object, exists, err := f.store.Stat(ctx, f.URI(), f.event.Version)
	switch {
	case err != nil:
		return nil, "", err
	case !exists:
		return nil, "", &runner.Skip{Reason: "The object was removed before it was read"}
	case f.event.Version == "" && f.event.ETag != "" && object.ETag != f.event.ETag:
		return nil, "", &runner.Skip{Reason: "The object was replaced before it was read; the new one has its own event"}
	}
	return []storage.Object{object}, next, nil
}

// snapshot is the place of an event among those of its trigger.
type snapshot struct {
	Time time.Time `json:"time"`
	// Key is a digest.
	Key       string `json:"key"`
	Sequencer string `json:"sequencer"`
}

func (f *objectFeed) advance(position string) (string, error) {
	this, applied := snapshot{f.event.Time.UTC(), digest(8, f.event.Key), f.event.Sequencer}, snapshot{}
	if err := decodePosition(position, &applied); err != nil {
		return "", err
	}
	if this.before(applied) {
		return "", &runner.Skip{Reason: "A later snapshot, of " + applied.Time.Format(time.RFC3339Nano) + ", has been applied"}
	}
	next, err := json.Marshal(this)
	return string(next), err
}

// before breaks a tie by the sequencer, since EventBridge's times are whole seconds. Sequencers are
// hexadecimal numbers, and order only the events of one key.
func (s snapshot) before(other snapshot) bool {
	if !s.Time.Equal(other.Time) || s.Key != other.Key {
		return s.Time.Before(other.Time)
	}
	a, b := strings.TrimLeft(s.Sequencer, "0"), strings.TrimLeft(other.Sequencer, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) < 0
}

func decodePosition[Position snapshot | dmsPosition](text string, into *Position) error {
	if text == "" {
		return nil
	}
	if err := json.Unmarshal([]byte(text), into); err != nil {
		return fmt.Errorf("the trigger's stored position: %w", err)
	}
	return nil
}
