package trigger

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/runner"
)

// load runs what a listing found, in order. With retries, an upload's recorded failure does not stop it.
func (t *Trigger) load(ctx context.Context, r record, found findings, retries bool, report Reporter) error {
	// An error in the config or the deployment must not be recorded against every upload.
	if err := cmp.Or(t.Validate(), r.engine.Check(ctx, r.dataset)); err != nil {
		return err
	}
	for _, upload := range slices.CompactFunc(found.unfinished, func(a, b dialect.Upload) bool { return a.Transaction == b.Transaction }) {
		if _, err := t.run(ctx, t.submission(upload.Transaction, upload.Key, t.feedFor([]dialect.Upload{upload}))); err != nil {
			return err
		}
	}
	if t.ReadsDMS() && len(found.due) > 0 {
		return t.loadDMS(ctx, &dmsFeed{trigger: t, found: found.due}, report)
	}
	for due, most := found.due, keysPerQuery; len(due) > 0; {
		feed := &listedFeed{uploadFeed: uploadFeed{trigger: t}, due: due, retries: retries, most: most}
		result, err := t.run(ctx, t.submission(t.listedID(due[0]), due[0].Key, feed))
		switch {
		case err != nil:
			return err
		case result.Replayed:
			t.known.add(due[0])
			due, err = t.withoutHandled(ctx, r, due[1:], retries)
		case feed.taken > 1 && result.Status == txn.Failed:
			most = fewer(feed.taken, slices.IndexFunc(due[:feed.taken], func(u dialect.Upload) bool { return t.uri(u.Key) == result.Error.File }))
		default:
			due, most = due[max(feed.taken, 1):], keysPerQuery
			err = t.reportEach(ctx, report, result, feed.own)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Trigger) feedFor(due []dialect.Upload) runner.Feed {
	if t.ReadsDMS() {
		return &dmsFeed{trigger: t, found: due}
	}
	return &listedFeed{uploadFeed: uploadFeed{trigger: t}, due: due, most: 1}
}

// fewer is how many uploads to try after so many failed together. culprit is the index of the one to blame, or -1.
func fewer(failed, culprit int) int {
	if culprit < 0 {
		return failed / 2
	}
	return max(culprit, 1)
}

func (t *Trigger) run(ctx context.Context, submission runner.Submission) (txn.Result, error) {
	submission.Message = uuid.NewString()
	return t.runner.Run(ctx, submission)
}

// reportEach gives each upload of a transaction its result. Only the first has the counts, which are of them all.
func (t *Trigger) reportEach(ctx context.Context, report Reporter, result txn.Result, uploads []dialect.Upload) error {
	for _, upload := range uploads {
		result.Context = t.context(upload.Key)
		if report != nil {
			if err := report(ctx, t.Name, result); err != nil {
				return err
			}
		}
		result.ActionResults = nil
	}
	return nil
}

// withoutHandled drops the uploads at the front that another process has got to first.
func (t *Trigger) withoutHandled(ctx context.Context, r record, due []dialect.Upload, retries bool) ([]dialect.Upload, error) {
	for size := 4; len(due) > 0; size = min(2*size, keysPerQuery) {
		some := due[:min(size, len(due))]
		rows, err := r.read(ctx, r.queryFor(some))
		if err != nil {
			return nil, err
		}
		recorded := byKey(rows)
		for _, upload := range some {
			if _, handled := handledBy(recorded.of(upload), retries); !handled {
				return due, nil
			}
			t.known.add(upload)
			due = due[1:]
		}
	}
	return nil, nil
}
