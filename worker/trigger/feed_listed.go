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

// mostRereads is how many readings of later files it is worth to give each late upload a transaction of its own.
const mostRereads = 1000

// listedFeed gives the first of the uploads that a listing found, and perhaps some that follow it.
type listedFeed struct {
	uploadFeed
	// due is in order.
	due []dialect.Upload
	// retries is true if a recorded failure does not count as handled.
	retries bool
	// most is how many uploads may share the transaction, and taken how many of due the last attempt dealt with.
	most, taken int
}

// Name is not that of events, which may hold theirs while they wait for this.
func (f *listedFeed) Name() string { return f.trigger.Name + " listed" }

func (f *listedFeed) URI() string { return f.trigger.uri(f.due[0].Key) }

func (f *listedFeed) Open(ctx context.Context) (runner.Choice, error) {
	t, first := f.trigger, f.due[0]
	f.own, f.taken = f.due[:1], 1
	r, err := t.record()
	if err != nil {
		return runner.Choice{}, err
	}
	rows, check, err := f.check(ctx, r, r.queryFor(f.own), first)
	if later := t.later(rows, first); err == nil && len(later) > 0 {
		late, _ := slices.BinarySearchFunc(f.due, later[len(later)-1], t.compare)
		if f.most > 1 && late*len(later) > mostRereads && t.mayLoadTogether() {
			f.taken = max(1, min(late, f.most))
			rows, check, err = f.check(ctx, r, r.queryFor(f.due[:f.taken]), first)
		}
	}
	if err != nil {
		return runner.Choice{}, err
	}
	recorded := byKey(rows)
	if row, handled := handledBy(recorded.of(first), f.retries); handled {
		f.own, f.taken = nil, 1
		return runner.Choice{}, replayOf(row)
	}
	objects, err := f.identify(ctx, recorded)
	if err != nil {
		return runner.Choice{}, err
	}
	return f.choose(ctx, r, objects, t.later(rows, first), check)
}

// handledBy gives the row that keeps a listed upload from running.
func handledBy(rows []dialect.Upload, retries bool) (dialect.Upload, bool) {
	if index := slices.IndexFunc(rows, succeeded); index >= 0 {
		return rows[index], true
	}
	if len(rows) == 0 || retries {
		return dialect.Upload{}, false
	}
	return rows[0], true
}

// identify sets f.own to those of the taken uploads that are still to load, and gives their objects.
func (f *listedFeed) identify(ctx context.Context, recorded rowsByKey) (objects []storage.Object, err error) {
	taken := f.due[:f.taken]
	found, err := f.trigger.stat(ctx, taken)
	if err != nil {
		return nil, err
	}
	f.own = nil
	for i, upload := range taken {
		_, handled := handledBy(recorded.of(upload), f.retries)
		// S3 gives a listing's times and an object's to different precision.
		isCurrent := found[i].URI != "" && (found[i].Version != "" || found[i].Modified.Sub(upload.Modified).Abs() < time.Second)
		if isCurrent && !handled {
			upload.Version = found[i].CurrentVersion
			f.own, objects = append(f.own, upload), append(objects, found[i])
		} else if i == 0 {
			f.taken = 1
			return nil, errReplaced
		}
	}
	return objects, nil
}

// Unloaded blames no upload for the failure of several. They are tried again in smaller numbers.
func (f *listedFeed) Unloaded(_ context.Context, status txn.Status) []dialect.Upload {
	switch {
	case f.taken == 0:
		f.own, f.taken = f.due[:1], 1
	case f.taken > 1 && status == txn.Failed:
		f.own = nil
	}
	return f.own
}

// mayLoadTogether is true if several files in one transaction do what they would do in one each.
// The limits of rejects and expect are meant for each file.
func (t *Trigger) mayLoadTogether() bool {
	return !slices.ContainsFunc(t.Actions, func(a txn.Action) bool {
		return !readsObject(a) || a.Operation != txn.Upsert && a.Operation != txn.Merge || a.Rejects != nil || a.Expect != nil
	})
}
