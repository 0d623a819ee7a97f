package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/scheduler"
)

// attemptLog is what a transaction's attempts so far have shown.
type attemptLog struct {
	number int
	// conflicts counts those that lost to another writer.
	conflicts int
	// inDoubt is true once one has ended without word of whether it committed.
	inDoubt   bool
	crashLoop crashLoop
	// batchLimit is set once it has been in a feed's batch that failed.
	batchLimit int
}

// batchSize is the largest of a feed's batches that the transaction may be in.
func (a *attemptLog) batchSize() int { return cmp.Or(a.batchLimit, maxFeedBatch) }

// RetryPolicy retries transient errors, and logs each. It gives up at once on a failure.
func (r *Runner) RetryPolicy(log *slog.Logger) retry.Policy {
	return retry.Policy{
		IsFinal: func(err error) bool { return endsDelivery(err) || isOutcome(err) },
		Forever: r.RetryForever,
		Stop:    r.scheduler.Draining(),
		OnRetry: func(cause error) {
			reason, level, text := txn.ReasonOf(cause), slog.LevelWarn, cause.Error()
			if failure, ok := errors.AsType[*txn.Error](cause); ok {
				text = string(failure.Code) // Its message may quote a row.
			} else if reason == txn.Busy || reason == txn.Overtaken {
				level = slog.LevelDebug
			}
			r.Observer.Retry(reason)
			log.Log(context.Background(), level, "will try again", "reason", reason, "error", text)
		},
	}
}

// endsDelivery reports whether the transaction has to be left to another worker.
func endsDelivery(err error) bool {
	return errors.Is(err, scheduler.ErrDraining) || errors.Is(err, dialect.ErrSuperseded)
}

func (t *transaction) retry(ctx context.Context, work func(context.Context) error) error {
	return t.retryWith(ctx, t.runner.RetryPolicy(t.log), work)
}

// retryUntilDone is for work after the commit, when it is too late to fail.
func (t *transaction) retryUntilDone(ctx context.Context, work func(context.Context) error) error {
	policy := t.runner.RetryPolicy(t.log)
	policy.IsFinal, policy.NeverExhaust = endsDelivery, true
	return t.retryWith(ctx, policy, work)
}

func (t *transaction) retryWith(ctx context.Context, policy retry.Policy, work func(context.Context) error) error {
	logRetry := policy.OnRetry
	policy.OnRetry = func(cause error) {
		logRetry(cause)
		t.progress.backOff(cause)
	}
	return policy.Do(ctx, func(ctx context.Context) error {
		t.attempts.number++
		t.progress.startAttempt(t.attempts.number)
		err := recovering(t.log, func() error { return work(ctx) })
		if err != nil && txn.ReasonOf(err) != txn.Busy {
			t.attempts.inDoubt = true
		}
		if txn.ReasonOf(err) == txn.Conflict {
			t.attempts.conflicts++
		}
		return err
	})
}

// recovering makes a panic the failure of one transaction, and not the end of all the others.
func recovering(log *slog.Logger, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("panic", "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			err = txn.Errorf(txn.Internal, "Depot has a bug, and the worker's log has the stack; please report it: %v", cause)
		}
	}()
	return work()
}
