package runner

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
)

// findReplay gives the stored entry if the ledger already has this delivery's outcome. It spares a replay the listing
// and the planning; the engine looks again under its lock.
func (t *transaction) findReplay(ctx context.Context, limit *timeLimit) (*dialect.Entry, error) {
	var state dialect.IDState
	// It names no table, so that a replay waits for none.
	err := t.withSlot(ctx, limit, nil, func(ctx context.Context) (err error) {
		state, err = t.engine.Lookup(ctx, t.dataset, t.Request.ID)
		return err
	})
	if err != nil || state.Entry == nil || !state.Entry.IsFinalFor(t.Message, t.runner.RetentionCutoff()) {
		return nil, err
	}
	state.Entry.Result.Replayed = true
	return state.Entry, nil
}

// isOutcome reports whether an error ends the transaction, and not just this delivery of it.
func isOutcome(err error) bool {
	_, failed := errors.AsType[*txn.Error](err)
	_, skipped := errors.AsType[*Skip](err)
	return failed || skipped || errors.Is(err, dialect.ErrCancelled)
}

// entryFor is the entry of a transaction that err kept from writing.
func (t *transaction) entryFor(err error) dialect.Entry {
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

// recordFailure stores an outcome that wrote nothing, and gives the ledger's entry. That may be another: an earlier
// delivery may have succeeded, with files that have since gone, and so may an attempt that was cancelled as it committed.
func (t *transaction) recordFailure(ctx context.Context, cause error) (dialect.Entry, error) {
	entry := t.entryFor(cause)
	if t.Feed != nil {
		entry.Uploads = t.Feed.Unloaded(ctx, entry.Result.Status)
	}
	return t.record(ctx, entry)
}

// isOwnCommit reports whether an entry that looks like a replay is from an attempt whose reply was lost.
func (t *transaction) isOwnCommit(entry dialect.Entry) bool {
	return t.attempts.inDoubt && entry.Message == t.Message && entry.Result.StartedAt.Equal(t.draft.Result.StartedAt)
}

// conflictsWith reports whether other actions have succeeded under the id. A trigger's actions may have been edited.
func (t *transaction) conflictsWith(entry dialect.Entry) bool {
	return entry.Result.Replayed && entry.Result.Status == txn.Succeeded && t.Feed == nil && entry.Fingerprint != t.draft.Fingerprint
}

// IDConflict is the failure of a request whose id other actions have succeeded under.
func IDConflict() *txn.Error {
	return txn.Errorf(txn.IDConflict, "A transaction with this id and other actions has already succeeded: give this one a new id")
}

// report counts and logs a result, and gives it as the request asked for it. The log leaves out the error's message, which may quote a row.
func (t *transaction) report(result txn.Result) txn.Result {
	t.runner.Observer.Finished(result)
	took := time.Since(t.arrived).Round(time.Millisecond).Seconds()
	level, attributes := slog.LevelInfo, []slog.Attr{slog.String("status", string(result.Status)), slog.Bool("replayed", result.Replayed), slog.Float64("seconds", took)}
	if failure := result.Error; failure != nil {
		level, attributes = slog.LevelWarn, append(attributes, slog.String("code", string(failure.Code)))
		if failure.File != "" {
			attributes = append(attributes, slog.String("file", failure.File), slog.Int64("line", failure.Line))
		}
	}
	t.log.LogAttrs(context.Background(), level, "transaction finished", attributes...)
	result.Targets, result.Files = nil, nil
	if t.draft.Brief {
		result.ActionResults = nil
	}
	return result
}
