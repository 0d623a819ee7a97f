package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
)

// persistence is how hard work is tried.
type persistence uint8

const (
	// tenAttempts gives up on a failure at once, and on a passing fault that is not an outage the tenth time.
	tenAttempts persistence = iota
	// untilDone is for work after the commit, when it is too late to fail.
	untilDone
)

const (
	mostAttempts = 10
	// impatientAttempts is how often a command tries before it tells its user of an outage.
	impatientAttempts = 5
)

func newBackOff(longest time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: longest}
}

// retry runs work until it succeeds, or ends in an error that another attempt would not mend.
func (t *transaction) retry(ctx context.Context, how persistence, work func(context.Context) error) error {
	pause, outagePause := newBackOff(2*time.Second), newBackOff(10*time.Second)
	for faults, outages := 0, 0; ; {
		t.nextAttempt()
		err := t.recovering(ctx, work)
		if err == nil {
			return nil
		}
		reason := txn.ReasonOf(err)
		t.unsure = t.unsure || reason != txn.Busy
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, ErrDraining), errors.Is(err, dialect.ErrSuperseded), how == tenAttempts && isOutcome(err):
			return err
		}
		wait := pause
		if reason.Outage() || how == untilDone && reason.Limited() {
			if outages++; outages == impatientAttempts && !t.runner.options.RetryForever {
				return errors.New(err.Error()) // not wrapped: whatever it was, it is not this transaction's outcome
			}
			wait = outagePause
		} else if reason.Limited() {
			if faults++; faults == mostAttempts {
				return txn.Errorf(txn.RetriesExhausted, "Gave up after %d attempts. The last ended with: %v", mostAttempts, err)
			}
		}
		t.runner.options.Observer.Retry(reason)
		if err := t.backOff(ctx, wait.NextBackOff(), reason, err); err != nil {
			return err
		}
	}
}

func (t *transaction) backOff(ctx context.Context, wait time.Duration, reason txn.Reason, cause error) error {
	level, text := slog.LevelWarn, cause.Error()
	if failure, ok := errors.AsType[*txn.Error](cause); ok {
		text = string(failure.Code) // Its message may quote a row.
	} else if reason == txn.Busy || reason == txn.Overtaken {
		level = slog.LevelDebug
	}
	t.log(level, "will try again", "reason", reason, "error", text)
	t.faulted(cause)
	select {
	case <-time.After(wait):
		return nil
	case <-t.runner.turns.drained:
		return ErrDraining
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// recovering makes a panic the failure of one transaction, and not the end of all the others.
func (t *transaction) recovering(ctx context.Context, work func(context.Context) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			t.log(slog.LevelError, "panic", "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			err = txn.Errorf(txn.Internal, "Depot has a bug, and the worker's log has the stack; please report it: %v", cause)
		}
	}()
	return work(ctx)
}
