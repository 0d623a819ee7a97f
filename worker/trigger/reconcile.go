package trigger

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

// ReconcileNow runs the uploads that have been made since the trigger's start and have no record.
// It looks for them until ctx ends, and runs them until work ends.
func (t *Trigger) ReconcileNow(ctx, work context.Context) error {
	t.listing.Lock()
	defer t.listing.Unlock()
	return t.reconcile(ctx, work, dialect.Upload{}, nil)
}

// Start marks the time from which uploads are the trigger's to find, if deploy has not.
func (t *Trigger) Start(ctx context.Context) error {
	t.listing.Lock()
	defer t.listing.Unlock()
	_, err := t.startOnce(ctx)
	return err
}

func (t *Trigger) startOnce(ctx context.Context) (r record, err error) {
	r, err = t.record()
	if err != nil || t.filters != nil {
		return r, err
	}
	err = t.noteOverlaps(ctx, r)
	if err == nil {
		t.filters, err = t.started(ctx, r)
	}
	return r, err
}

// catchUp reconciles for a late event, unless that has been done since it arrived. The event's own upload is left to it.
// last is the latest upload that has been loaded.
func (t *Trigger) catchUp(ctx context.Context, own, last dialect.Upload, arrived time.Time) {
	t.listing.Lock()
	defer t.listing.Unlock()
	if t.listed.After(arrived) {
		return
	}
	if err := t.reconcile(ctx, ctx, own, &last); err != nil && ctx.Err() == nil {
		t.runner.Log.Warn("the trigger could not catch up, so a late file is loaded by itself", "trigger", t.Name, "error", err)
	}
}

func (t *Trigger) reconcile(ctx, work context.Context, except dialect.Upload, last *dialect.Upload) error {
	t.listed = time.Now()
	r, err := t.startOnce(ctx)
	if err != nil {
		return err
	}
	ended := t.known.beginListing()
	found, err := t.find(ctx, r, func(upload dialect.Upload) bool {
		return t.isSought(upload) && !t.known.noteListed(upload) && hashOf(upload) != hashOf(except)
	}, func(rows []dialect.Upload) bool { return len(rows) == 0 })
	if err == nil {
		found.due, err = t.withoutOthers(ctx, r, found.due)
	}
	if err != nil {
		return err
	}
	ended()
	// If few are late, the backlog is coming roughly in order. Its events load the rest much faster than a listing would.
	if last != nil {
		if late, _ := slices.BinarySearchFunc(found.due, *last, t.compare); len(found.due)-late > max(late, farBehind) {
			found.due = found.due[:late]
		}
	}
	if len(found.due)+len(found.unfinished) == 0 {
		return nil
	}
	t.loading.Store(true)
	defer t.loading.Store(false)
	return t.load(work, r, found, false, t.report)
}

// awaitLoading keeps events from running ahead of a reconciliation, which would make each of its uploads late.
func (t *Trigger) awaitLoading(ctx context.Context) {
	for t.loading.Load() {
		if !retry.Sleep(ctx, 20*time.Millisecond) {
			return
		}
	}
}

// findings is what a listing leaves to do.
type findings struct {
	// due is in order.
	due []dialect.Upload
	// unfinished is uploads whose transactions have committed, but whose exports or replication are not done.
	// No message will come again to finish those that a listing began.
	unfinished []dialect.Upload
}

// find lists the prefix. It looks up the uploads that isCandidate picks, and takes those whose rows isDue picks.
func (t *Trigger) find(ctx context.Context, r record, isCandidate func(dialect.Upload) bool, isDue func([]dialect.Upload) bool) (found findings, err error) {
	var candidates []dialect.Upload
	unfinished := sync.OnceValues(func() ([]string, error) { return t.unfinished(ctx, r) })
	current := sync.OnceValues(func() (record, error) { return t.currentRecord(ctx, r) })
	lookUp := func() error {
		if len(candidates) == 0 {
			return nil
		}
		r, err := current()
		if err != nil {
			return err
		}
		rows, _, err := t.readWithInherited(ctx, r, r.queryFor(candidates))
		ids, idsErr := unfinished()
		if err := cmp.Or(err, idsErr); err != nil {
			return err
		}
		recorded := byKey(rows)
		for _, upload := range candidates {
			own := recorded.of(upload)
			isUnfinished := func(row dialect.Upload) bool { return row.Feed == r.feed && slices.Contains(ids, row.Transaction) }
			switch index := slices.IndexFunc(own, isUnfinished); {
			case isDue(own):
				found.due = append(found.due, upload)
			case index >= 0:
				found.unfinished = append(found.unfinished, own[index])
			default:
				t.known.add(upload)
			}
		}
		candidates = candidates[:0]
		return nil
	}
	for object, err := range t.runner.Store.Scan(ctx, t.uri(t.prefix())) {
		if upload := t.uploadOf(object); err == nil && t.takes(object) && isCandidate(upload) {
			candidates = append(candidates, upload)
		}
		if err == nil && len(candidates) == keysPerQuery {
			err = lookUp()
		}
		if err != nil {
			return found, err
		}
	}
	err = lookUp()
	slices.SortFunc(found.due, t.compare)
	return found, err
}

func (t *Trigger) takes(object storage.Object) bool {
	return t.set.Match(t.Bucket, t.key(object.URI)) == t && (!t.ReadsDMS() || t.isDMSFile(object))
}

func (t *Trigger) unfinished(ctx context.Context, r record) ([]string, error) {
	if r.dataset.Secondary == nil && !slices.ContainsFunc(t.Actions, func(a txn.Action) bool { return a.Operation == txn.Export }) {
		return nil, nil
	}
	return r.engine.Unfinished(ctx, r.dataset)
}
