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

const (
	// farBehind is how many later uploads an event reads by itself. With more, the prefix is listed and caught up first,
	// or a shuffled backlog would read every file once for each that comes before it.
	farBehind = 16
	// longestUpload is how long before its event an object that is now gone may have been modified.
	longestUpload = time.Hour
	// clockSlack covers S3's rounding of LastModified to whole seconds.
	clockSlack = 2 * time.Second
)

// eventFeed gives the event's object, if it is still the one that the event told of.
type eventFeed struct {
	uploadFeed
	event    Event
	arrived  time.Time
	caughtUp bool
	// prefetch is nil if there is none, or once an attempt has taken it.
	prefetch *prefetch
}

// Name lets uploads whose order does not matter run at the same time.
func (f *eventFeed) Name() string {
	if t := f.trigger; !t.isOrdered() && !t.isSnapshot() {
		return t.Name + "/" + f.event.Key
	}
	return f.trigger.Name
}

func (f *eventFeed) URI() string { return f.event.URI() }

// identify sets f.own, if the upload is still there. gone is what to do if it is not.
func (f *eventFeed) identify(ctx context.Context) (object storage.Object, gone, err error) {
	f.own = nil
	object, exists, err := f.trigger.runner.Store.Stat(ctx, f.URI(), f.event.Version)
	switch {
	case err != nil:
		return object, nil, err
	case !exists:
		return object, errRemoved, nil
	case f.event.isReplacedBy(object):
		return object, errReplaced, nil
	}
	f.setOwn(object)
	return object, nil, nil
}

func (e Event) isReplacedBy(object storage.Object) bool {
	return e.Version == "" && e.ETag != "" && object.ETag != e.ETag
}

func (f *eventFeed) setOwn(object storage.Object) { f.own = []dialect.Upload{f.uploadOf(object)} }

func (f *eventFeed) uploadOf(object storage.Object) dialect.Upload {
	upload := f.trigger.uploadOf(object)
	upload.Sequencer, upload.EventTime = f.event.Sequencer, f.event.Time.Truncate(time.Microsecond)
	return upload
}

// since is the time from which the record's rows of the event's key bear on it.
func (f *eventFeed) since(upload dialect.Upload) time.Time {
	return earlier(upload.Modified, f.event.Time.Add(-longestUpload))
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func (f *eventFeed) Open(ctx context.Context) (runner.Choice, error) {
	t := f.trigger
	r, err := t.record()
	if err != nil {
		return runner.Choice{}, err
	}
	if (t.isOrdered() || t.isSnapshot()) && t.loading.Load() {
		return runner.Choice{}, &runner.Wait{Until: t.awaitLoading}
	}
	early := f.takePrefetched(ctx)
	object, isPrefetched := early.object, early.object.URI != ""
	var gone error
	if isPrefetched {
		f.setOwn(object)
	} else {
		object, gone, err = f.identify(ctx)
	}
	if err != nil && (t.readsObject() || !txn.HasCode(err, txn.AccessDenied)) {
		return runner.Choice{}, err
	}
	upload := dialect.Upload{Feed: r.feed, Key: f.event.Key, ETag: f.event.ETag, Modified: f.event.Time, Sequencer: f.event.Sequencer, EventTime: f.event.Time}
	if f.own != nil {
		upload = f.own[0]
	}
	query := dialect.UploadQuery{Feed: r.feed, Keys: []string{upload.Key}, Since: f.since(upload)}
	// After a catch-up most events are replays, and need not each read all of the rows that come later.
	if t.known.contains(upload) {
		rows, err := r.read(ctx, query)
		if err == nil {
			err = f.replayIfHandled(rows, upload)
		}
		if err != nil {
			return runner.Choice{}, err
		}
	}
	rows, check, err := f.check(ctx, r, query, upload)
	if err != nil {
		return runner.Choice{}, err
	}
	if err := f.replayIfHandled(rows, upload); err != nil {
		return runner.Choice{}, err
	}
	// Another upload of the key may have replaced this one and been loaded since, and no time tells two in one second apart.
	if isPrefetched && slices.ContainsFunc(rows, func(row dialect.Upload) bool { return row.Key == upload.Key }) {
		// The attempt starts again, so that files that load side by side do not wait while it asks S3.
		return runner.Choice{}, &runner.Wait{Until: func(context.Context) {}}
	}
	if !t.readsObject() {
		f.own = []dialect.Upload{upload} // A marker counts even if it is gone, or may not be read.
		return f.choose(ctx, r, nil, nil, check)
	} else if gone != nil {
		return runner.Choice{}, gone
	}
	later := t.later(rows, upload)
	if len(later) > farBehind && !f.caughtUp {
		f.caughtUp = true
		return runner.Choice{}, &runner.Wait{Until: func(ctx context.Context) { t.catchUp(ctx, upload, later[len(later)-1], f.arrived) }}
	}
	newer, err := t.newerVersions(ctx, rows, upload)
	if err != nil {
		return runner.Choice{}, err
	} else if len(newer) > 0 && t.isSnapshot() {
		return runner.Choice{}, &runner.Skip{Reason: "A later version of the snapshot has been applied"}
	}
	choice, err := f.choose(ctx, r, []storage.Object{object}, append(newer, later...), check)
	choice.Store = early.store
	return choice, err
}

// newerVersions gives the loaded versions of the upload's key that replaced it within the same second.
// If a listing found them, no time tells them from it. But a listing sees only the latest version, so they are newer unless the upload is that.
func (t *Trigger) newerVersions(ctx context.Context, rows []dialect.Upload, upload dialect.Upload) ([]dialect.Upload, error) {
	tied := slices.DeleteFunc(slices.Clone(rows), func(row dialect.Upload) bool {
		return !succeeded(row) || row.Version == upload.Version || t.compare(row, upload) != 0
	})
	if len(tied) == 0 || upload.Version == "" || !t.isOrdered() && !t.isSnapshot() {
		return nil, nil
	}
	latest, _, err := t.runner.Store.Stat(ctx, t.uri(upload.Key), "")
	if err != nil || latest.CurrentVersion == upload.Version {
		return nil, err
	}
	return tied, nil
}

// replayIfHandled gives the error that makes the event a replay, if one of the rows has handled its upload.
func (f *eventFeed) replayIfHandled(rows []dialect.Upload, upload dialect.Upload) error {
	index := slices.IndexFunc(rows, func(row dialect.Upload) bool { return f.isHandledBy(row, upload) })
	if index < 0 {
		return nil
	}
	f.trigger.known.add(rows[index]) // The object that is there now may be a later upload of the same bytes.
	f.own = nil
	return replayOf(rows[index])
}

// isHandledBy reports whether the row makes the event a replay. A failure does not, so that a redrive runs.
func (f *eventFeed) isHandledBy(row, upload dialect.Upload) bool {
	// Another trigger gives the same event another id.
	isSameEvent := row.Feed != f.trigger.feed() && !row.EventTime.IsZero() && row.Key == upload.Key && row.ETag == upload.ETag && row.Sequencer == upload.Sequencer
	if isSameEvent || row.Transaction == f.trigger.eventID(f.event) {
		return succeeded(row)
	}
	// Another event is another upload, even of the same bytes. A listing has only the time to go by.
	if !row.EventTime.IsZero() || row.Key != upload.Key || row.ETag != upload.ETag || !succeeded(row) && row.Status != txn.Cancelled {
		return false
	}
	if f.own == nil {
		return row.Modified.Before(f.event.Time.Add(clockSlack))
	}
	uploadedAgain := f.event.Time.Add(clockSlack).Before(upload.Modified)
	return row.Modified.Equal(upload.Modified) || uploadedAgain && row.Modified.Before(f.event.Time.Add(clockSlack))
}

func (f *eventFeed) Unloaded(ctx context.Context, status txn.Status) []dialect.Upload {
	if f.own == nil && status != txn.Skipped {
		_, _, _ = f.identify(ctx) // It ended before it was opened. Without a record, a listing will try it.
	}
	return f.own
}
