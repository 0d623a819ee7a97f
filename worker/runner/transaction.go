package runner

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/export"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// transaction is one submission on its way to a result.
type transaction struct {
	Submission
	runner *Runner

	// dataset, executor and engine are nil as far as the request does not lead to them.
	dataset  *catalog.Dataset
	executor *catalog.Executor
	engine   dialect.Engine
	// Exactly one of intent and refusal is set.
	intent  *planner.Intent
	refusal error
	// draft is the ledger entry, short of its outcome.
	draft dialect.Entry

	// unsure is true once an attempt has ended without word of whether it committed.
	unsure bool
	// conflicts counts the attempts that lost to another writer.
	conflicts int
	// snapshots is the other locations that the running attempt holds at one moment.
	snapshots map[remoteReads]dialect.Snapshot
	claims    claims
	activity
}

func (r *Runner) begin(submission Submission) *transaction {
	request := submission.Request
	t := &transaction{Submission: submission, runner: r, refusal: submission.Refusal}
	t.draft = dialect.Entry{Message: submission.Message, Brief: !request.IncludeActionResults, Result: txn.Result{
		ID: request.ID, Dataset: txn.DatasetName{ID: request.Dataset.ID}, StartedAt: txn.Now(), Tags: request.Tags, Context: request.Context,
	}}
	if t.refusal == nil {
		t.refusal = t.recovering(context.Background(), func(context.Context) (err error) {
			var unfit error
			t.draft.Fingerprint, err = request.Fingerprint()
			t.intent, unfit = r.resolve(request, submission.Reach)
			return cmp.Or(unfit, err)
		})
	}
	if t.dataset, _ = r.catalog.Dataset(request.Dataset.ID); t.dataset == nil {
		return t
	}
	t.draft.Result.Dataset = t.dataset.Names()
	if t.executor, _ = t.dataset.Executor(planner.PurposeOf(request)); t.executor != nil {
		t.draft.Result.Executor = t.executor.Name
	} else if t.executor, _ = t.dataset.AnyExecutor(); t.executor == nil {
		return t
	}
	var err error
	if t.engine, err = r.Engine(t.executor); err != nil {
		t.engine, t.refusal = nil, txn.Errorf(txn.ExecutorNotFound, "Executor could not be located: %v", err)
	}
	return t
}

func (t *transaction) run(ctx context.Context) (txn.Result, error) {
	if t.engine == nil || !txn.ValidID(t.Request.ID) {
		return t.ended(t.refusal).Result, nil // There is no ledger to keep it in.
	}
	cancellable, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer t.runner.board.watch(t, func() { cancel(dialect.ErrCancelled) })()

	var entry dialect.Entry
	err := t.refusal
	if err == nil {
		var release func()
		release, err = t.holdExportFolders(cancellable)
		defer release()
	}
	if err == nil {
		entry, err = t.apply(cancellable)
	}
	if err != nil && ctx.Err() == nil && isOutcome(err) {
		entry, err = t.record(ctx, t.ended(err))
	}
	if err != nil {
		return txn.Result{}, err
	}
	if t.unsure && entry.Message == t.Message && entry.Result.StartedAt.Equal(t.draft.Result.StartedAt) {
		entry.Result.Replayed = false // It was our own commit whose reply was lost.
	}
	if entry.Result.Replayed && entry.Result.Status == txn.Succeeded && t.Feed == nil && entry.Fingerprint != t.draft.Fingerprint {
		t.releaseClaims(ctx, func(owner export.Owner) bool { return owner.Message == t.Message })
		return t.ended(cmp.Or(t.Refusal, errConflict())).Result, nil
	}
	result, err := t.finish(ctx, entry)
	result.Replayed, result.Context = entry.Result.Replayed, t.Request.Context
	return result, err
}

func errConflict() error {
	return txn.Errorf(txn.IDConflict, "A transaction with this id and other actions has already succeeded: give this one a new id")
}

// isOutcome reports whether an error ends the transaction, and not just this delivery of it.
func isOutcome(err error) bool {
	_, failed := errors.AsType[*txn.Error](err)
	_, skipped := errors.AsType[*Skip](err)
	return failed || skipped || errors.Is(err, dialect.ErrCancelled)
}

// ended is the entry of a transaction that err kept from writing.
func (t *transaction) ended(err error) dialect.Entry {
	entry := t.draft
	result := &entry.Result
	result.FinishedAt = txn.Now()
	if skip, ok := errors.AsType[*Skip](err); ok {
		result.Status, result.Reason = txn.Skipped, skip.Reason
	} else if failure, ok := errors.AsType[*txn.Error](err); ok {
		result.Status, result.Error = txn.Failed, failure.Printable()
	} else {
		result.Status = txn.Cancelled
	}
	return entry
}

// record stores an outcome that wrote nothing. The ledger may know better: an earlier delivery may have succeeded,
// with files that have since gone, and so may an attempt that was cancelled as it committed.
func (t *transaction) record(ctx context.Context, entry dialect.Entry) (dialect.Entry, error) {
	standing, lastAttempt := entry, t.snapshot().State.Attempt
	err := t.retry(ctx, tenAttempts, func(ctx context.Context) error {
		turn, err := t.waitForTurn(ctx, need{executor: t.executor, finishes: true})
		if err != nil {
			return err
		}
		defer func() { turn.release(err) }()
		standing, err = t.engine.Record(ctx, t.dataset, entry, t.runner.horizon())
		return err
	})
	if failure, ok := errors.AsType[*txn.Error](err); ok {
		t.log(slog.LevelWarn, "the outcome is not in the ledger", "code", failure.Code)
		t.releaseUnrecorded(ctx, entry.Result.Error, lastAttempt)
		return entry, nil
	}
	return standing, err
}

func (t *transaction) log(level slog.Level, message string, attributes ...any) {
	if log := t.runner.options.Log; log.Enabled(context.Background(), level) {
		id := t.Request.ID
		if !txn.ValidID(id) {
			id = txn.Quote(id)
		}
		log.Log(context.Background(), level, message, append([]any{"transaction", id, "dataset", t.draft.Result.Dataset.Name}, attributes...)...)
	}
}

// logOutcome leaves out the error's message, which may quote a row.
func (t *transaction) logOutcome(result txn.Result) {
	took := time.Since(t.draft.Result.StartedAt).Round(time.Millisecond).Seconds()
	level, attributes := slog.LevelInfo, []any{"status", result.Status, "replayed", result.Replayed, "seconds", took}
	if failure := result.Error; failure != nil {
		level, attributes = slog.LevelWarn, append(attributes, "code", failure.Code)
		if failure.File != "" {
			attributes = append(attributes, "file", failure.File, "line", failure.Line)
		}
	}
	t.log(level, "transaction finished", attributes...)
}
