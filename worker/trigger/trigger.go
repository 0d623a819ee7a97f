// Package trigger turns S3 events into transactions.
package trigger

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/runner"
)

// Trigger is one of the config's triggers.
type Trigger struct{ catalog.Trigger }

// Match finds the first trigger that takes a created object.
func Match(triggers []catalog.Trigger, event Event) (Trigger, bool) {
	index := slices.IndexFunc(triggers, func(t catalog.Trigger) bool { return Trigger{t}.takes(event) })
	if index < 0 {
		return Trigger{}, false
	}
	return Trigger{triggers[index]}, true
}

func (t Trigger) takes(event Event) bool {
	prefix := t.prefix()
	rest, under := strings.CutPrefix(event.Key, prefix)
	if event.Bucket != t.Bucket || !under || !strings.HasSuffix(event.Key, t.Suffix) || strings.HasSuffix(event.Key, "/") {
		return false
	}
	if prefix != "" && !strings.HasSuffix(prefix, "/") {
		rest = "x" + rest // the prefix has begun this name
	}
	if t.Suffix != "" {
		rest, _ = path.Split(rest) // the suffix has told data from markers and checksums
	}
	// Tools write their unfinished files under hidden names, and then copy them. A marker such as _SUCCESS
	// may still start actions that read something else.
	return !storage.Hidden(rest) || !slices.ContainsFunc(t.Actions, readsObject)
}

// prefix is a whole folder for DMS, so that the trigger for orders does not take orders_archive.
func (t Trigger) prefix() string {
	if _, dms := t.dmsAction(); dms && t.Prefix != "" {
		return storage.Folder(t.Prefix)
	}
	return t.Prefix
}

func (t Trigger) dmsAction() (txn.Action, bool) {
	for _, action := range t.Actions {
		if readsObject(action) && action.Format == txn.DMS {
			return action, true
		}
	}
	return txn.Action{}, false
}

// readsObject reports whether an action needs a source and has none.
func readsObject(a txn.Action) bool {
	sourceless := a.Operation == txn.Call || a.Operation == txn.Refresh || a.Operation == txn.Export
	return !sourceless && a.LocationURI == "" && a.Source == "" && a.Data == nil
}

// Submission is the transaction that an event starts. The caller adds the message's id.
func (t Trigger) Submission(event Event, store *storage.Store) runner.Submission {
	feed := t.feed(event, store)
	_, dms := t.dmsAction()
	actions := slices.Clone(t.Actions)
	for i := range actions {
		if readsObject(actions[i]) {
			actions[i].LocationURI = feed.URI()
			actions[i].AllowEmpty = actions[i].AllowEmpty || dms
		}
	}
	context, _ := json.Marshal(struct { // strings always encode
		Trigger string `json:"trigger"`
		URI     string `json:"uri"`
	}{t.Name, event.URI()}, jsontext.AllowInvalidUTF8(true))
	return runner.Submission{Feed: feed, Request: txn.Request{
		ID: t.id(event), Dataset: txn.DatasetRef{ID: t.Dataset}, Actions: actions, Context: context, IncludeActionResults: true,
	}}
}

func (t Trigger) feed(event Event, store *storage.Store) runner.Feed {
	if action, dms := t.dmsAction(); dms {
		return &dmsFeed{store: store, trigger: t, action: action, event: event}
	}
	return &objectFeed{store: store, trigger: t, event: event}
}

// id is the same for every repeat of an event. Ledgers hold it, so it must not change between releases.
func (t Trigger) id(event Event) string {
	const longestName = 100
	name := []rune(t.Name)
	return string(name[:min(len(name), longestName)]) + "-" +
		digest(16, t.Name, event.Bucket, event.Key, cmp.Or(event.Version, event.ETag), event.Sequencer)
}

func digest(bytes int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:bytes])
}

// Validate checks the request that the trigger would make, before any object arrives. The error is a *txn.Error.
func (t Trigger) Validate(r *runner.Runner) error {
	sample := t.Submission(Event{Kind: Created, Bucket: t.Bucket, Key: t.prefix() + "*" + t.Suffix}, nil)
	return r.Validate(sample.Request, sample.FileAccess)
}
