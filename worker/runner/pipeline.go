package runner

import (
	"cmp"
	"context"
	"errors"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/scheduler"
)

// Run takes a submission to its result. A transaction that fails is a result, not an error.
//
// An error means that there is no result yet, and that the submission should be made again: ctx ended, the runner is
// draining, the package is superseded (dialect.ErrSuperseded), or an outage outlasted a runner that does not retry for ever.
func (r *Runner) Run(ctx context.Context, submission Submission) (txn.Result, error) {
	t := r.resolve(submission)
	defer t.progress.enter("")
	if !t.hasLedger() {
		return t.report(t.entryFor(t.refusal).Result), nil
	}
	cancellable, stopReporting := r.reporter.watch(ctx, t)
	defer stopReporting()

	if feed, ok := t.Feed.(Prefetcher); ok && t.refusal == nil {
		defer feed.Prefetch(cancellable)()
	}

	result, skip, err := t.run(ctx, cancellable)
	if err == nil && skip == nil && t.Feed != nil && result.Status == txn.Skipped {
		// Another delivery stored a skip while this one ran. It may stand for another transaction's result, and only the feed can say whose.
		result, skip, err = t.run(ctx, cancellable)
	}
	if err != nil {
		return txn.Result{}, err
	}
	if skip != nil && skip.ReplayOf != nil && result.Status == txn.Skipped && result.Reason == skip.Reason {
		result = t.replayOf(ctx, skip.ReplayOf, result)
	}
	return t.report(result), nil
}

// run gives the result that the ledger has for the id, and the feed's skip if there was one. Attempts end with cancellable.
func (t *transaction) run(ctx, cancellable context.Context) (result txn.Result, skip *Skip, err error) {
	var entry *dialect.Entry
	var locks orderLocks
	defer locks.release()
	if err = t.refusal; err == nil {
		entry, err = t.awaitOrderLocks(cancellable, &locks)
	}
	if entry == nil && err == nil {
		err = t.retry(cancellable, func(ctx context.Context) (err error) {
			entry, err = t.attemptWhenDue(ctx, &locks)
			return err
		})
	}
	skip, _ = errors.AsType[*Skip](err)
	if skip != nil && skip.ReplayOf != nil && t.batcher() != nil {
		if t.attempts.number > 0 { // It got the lock, and found the replay itself.
			t.releaseReplays(cancellable, t.batcher())
		}
		locks.release() // The upload is loaded already, so the next event need not wait while this one's entry is stored.
	}
	if err == nil || isOutcome(err) && ctx.Err() == nil {
		result, err = t.finish(ctx, entry, err)
	}
	return result, skip, err
}

// finish follows the attempts, which ended in the entry or, if it is not nil, the outcome.
func (t *transaction) finish(ctx context.Context, entry *dialect.Entry, outcome error) (txn.Result, error) {
	if t.Request.DryRun {
		return t.endDryRun(ctx, entry, outcome)
	}
	if outcome != nil {
		recorded, err := t.recordFailure(ctx, outcome)
		if err != nil {
			return txn.Result{}, err
		}
		entry = &recorded
	}
	result, err := t.postCommit(ctx, *entry)
	if err == nil && t.Feed != nil {
		t.Feed.Finished()
	}
	return result, err
}

// attempt is one try at the transaction. It gives the ledger's entry for the id.
func (t *transaction) attempt(unlimited context.Context) (*dialect.Entry, error) {
	timeout := t.runner.Catalog.Worker.Timeout.Duration
	ctx, limit := withTimeLimit(unlimited, timeout)
	defer func() { limit.stop() }()

	// Inline rows have no listing to be spared, and the engine finds their replay as it claims the id.
	if !t.isInline() {
		replay, err := t.findReplay(ctx, limit)
		if err != nil {
			return nil, limit.explain(err)
		}
		// A skip may stand for another transaction's result, and only the feed can say whose.
		if replay != nil && (t.Feed == nil || replay.Result.Status != txn.Skipped) {
			return replay, nil
		}
	}
	job, err := t.listAndPlan(ctx, limit)
	if err != nil {
		return nil, limit.explain(err)
	}
	if entry, err := t.leadBatch(ctx, limit, job); entry != nil || err != nil {
		return entry, err
	}

	entry, err := t.acquireAndApply(ctx, limit, job, t.mayShareCommit())
	// Each failure halves the batch, so that one bad transaction costs the others a few commits and not one each.
	for {
		failed, wasInBatch := errors.AsType[scheduler.BatchError](err)
		if !wasInBatch {
			return entry, limit.explain(err)
		}
		t.attempts.inDoubt, job.BatchLimits.Steps = true, failed.Steps/2
		if failed.Overlapped {
			limit.stop()
			ctx, limit = withTimeLimit(unlimited, timeout)
		}
		entry, err = t.acquireAndApply(ctx, limit, job, job.BatchLimits.Steps > len(job.Plan.Steps))
	}
}

// listAndPlan takes a slot unless the rows are inline.
func (t *transaction) listAndPlan(ctx context.Context, limit *timeLimit) (job *dialect.Job, err error) {
	work := func(ctx context.Context) error {
		files, err := t.listFiles(ctx)
		if err == nil {
			job, err = t.plan(ctx, files)
		}
		return err
	}
	if t.isInline() {
		err = work(ctx)
	} else {
		err = t.withSlot(ctx, limit, t.sourceNames(), work)
	}
	return job, err
}

// Explain is the SQL that Run would execute. It changes nothing.
func (r *Runner) Explain(ctx context.Context, submission Submission) (string, error) {
	t := r.resolve(submission)
	if t.refusal != nil {
		return "", t.refusal
	}
	files, err := t.listFiles(ctx)
	if err != nil {
		return "", err
	}
	job, err := t.plan(ctx, files)
	if err != nil {
		return "", err
	}
	sql, err := t.engine.Explain(ctx, job)
	return sql, cmp.Or(job.Plan.Fault(), err)
}
