// Package trigger turns uploads to S3 into transactions.
//
// An event is only a hint. What loads is decided by the bucket and by the trigger's record of the uploads that it has
// handled, which is written in the same commit as their rows. Events, reconciliation and backfill all go through that.
package trigger

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/worker/runner"
)

// Trigger is one of the config's triggers, with what this process has learnt of it.
type Trigger struct {
	catalog.Trigger
	set    Set
	runner *runner.Runner
	report Reporter

	opening sync.Once
	opened  record
	openErr error
	// pattern is a DMS action's inputPattern.
	compiling sync.Once
	pattern   *regexp.Regexp

	known knownUploads
	// listing is held for the whole of a reconciliation, and guards filters and listed.
	listing sync.Mutex
	filters filters
	listed  time.Time
	// overlapping is nil until it has been read.
	overlapping atomic.Pointer[cachedOverlaps]
	// loading is true while a reconciliation runs what it found.
	loading atomic.Bool

	// events counts those under way, and prefetches has a token for each that holds a prefetched file.
	events     atomic.Int64
	prefetches chan struct{}
}

// prefix is a whole folder for DMS, so that the trigger for orders does not take orders_archive.
func (t *Trigger) prefix() string {
	if t.ReadsDMS() && t.Prefix != "" {
		return storage.Folder(t.Prefix)
	}
	return t.Prefix
}

func (t *Trigger) uri(key string) string { return "s3://" + t.Bucket + "/" + key }

func (t *Trigger) key(uri string) string { return strings.TrimPrefix(uri, t.uri("")) }

// readsObject reports whether an action needs a source and has none.
func readsObject(a txn.Action) bool {
	return planner.LoadsRows(a) && a.LocationURI == "" && a.Source == "" && a.Data == nil
}

func (t *Trigger) readsObject() bool { return slices.ContainsFunc(t.Actions, readsObject) }

func (t *Trigger) isSnapshot() bool {
	return slices.ContainsFunc(t.Actions, func(a txn.Action) bool { return a.DeleteMissing })
}

// isOrdered is true if a late upload must take account of the later ones.
func (t *Trigger) isOrdered() bool {
	dataset, err := t.runner.Catalog.Dataset(t.Dataset)
	actions := t.actionsIn(dataset)
	return err == nil && t.Order != catalog.OrderNone && !t.isSnapshot() && (t.anyReader(actions.NeedOrder) || actions.Obstacle(readsObject) != "")
}

func (t *Trigger) actionsIn(dataset *catalog.Dataset) runner.FeedActions {
	return runner.FeedActions{Dataset: dataset, All: t.Actions}
}

// anyReader reports whether the condition holds of an action that reads the object.
func (t *Trigger) anyReader(holds func(txn.Action) bool) bool {
	return slices.ContainsFunc(t.Actions, func(a txn.Action) bool { return readsObject(a) && holds(a) })
}

// Submission is the transaction that an event starts. The caller adds the message's id.
func (t *Trigger) Submission(event Event) runner.Submission {
	if t.ReadsDMS() {
		return t.submission(t.eventID(event), event.Key, &dmsFeed{trigger: t, event: &event})
	}
	submission := t.submission(t.eventID(event), event.Key, &eventFeed{uploadFeed: uploadFeed{trigger: t}, event: event, arrived: time.Now()})
	submission.UploadedAt = event.Time
	return submission
}

func (t *Trigger) submission(id, key string, feed runner.Feed) runner.Submission {
	actions := slices.Clone(t.Actions)
	for i := range actions {
		if readsObject(actions[i]) {
			actions[i].LocationURI = feed.URI()
			actions[i].AllowEmpty = actions[i].AllowEmpty || t.ReadsDMS()
		}
	}
	return runner.Submission{Feed: feed, Request: txn.Request{
		ID: id, Dataset: txn.DatasetRef{ID: t.Dataset}, Actions: actions, Context: t.context(key), IncludeActionResults: true,
	}}
}

func (t *Trigger) context(key string) jsontext.Value {
	context, _ := json.Marshal(struct { // strings always encode
		Trigger string `json:"trigger"`
		URI     string `json:"uri"`
	}{t.Name, t.uri(key)}, jsontext.AllowInvalidUTF8(true))
	return context
}

// eventID is the same for every repeat of an event. Ledgers hold it, so it must not change between releases.
func (t *Trigger) eventID(event Event) string {
	return t.id(event.Bucket, event.Key, cmp.Or(event.Version, event.ETag), event.Sequencer)
}

// listedID is the same for every worker whose listing finds the upload.
func (t *Trigger) listedID(upload dialect.Upload) string {
	return t.id(t.Bucket, upload.Key, upload.ETag, "listed", strconv.FormatInt(upload.Modified.UnixMilli(), 10))
}

func (t *Trigger) id(parts ...string) string {
	const longestName = 100
	name := []rune(t.Name)
	return string(name[:min(len(name), longestName)]) + "-" + digest(16, append([]string{t.Name}, parts...)...)
}

func digest(bytes int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:bytes])
}

// sample is the request that the trigger would make for any object.
func (t *Trigger) sample() txn.Request {
	return t.Submission(Event{Kind: Created, Bucket: t.Bucket, Key: t.prefix() + "*" + t.Suffix}).Request
}

// Validate checks the request that the trigger would make, before any object arrives. The error is a *txn.Error.
func (t *Trigger) Validate() error {
	for i, action := range t.Actions {
		if readsObject(action) && action.Cursor != "" {
			return txn.InAction(i, runner.CursorOnObject())
		}
	}
	return t.runner.Validate(t.sample(), planner.S3Only)
}
