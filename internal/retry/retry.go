// Package retry repeats work that failed for a transient reason. It has Depot's one backoff.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/depot/depot/internal/txn"
)

// Backoff gives waits that double, with jitter so that workers do not return from an outage in step.
type Backoff struct{ exponential *backoff.ExponentialBackOff }

// NewBackoff starts at first, and grows to about longest.
func NewBackoff(first, longest time.Duration) Backoff {
	return Backoff{&backoff.ExponentialBackOff{InitialInterval: first, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: longest}}
}

// Wait sleeps for the next interval, and reports whether that passed before ctx ended.
func (b Backoff) Wait(ctx context.Context) bool { return Sleep(ctx, b.exponential.NextBackOff()) }

// Reset goes back to the first interval.
func (b Backoff) Reset() { b.exponential.Reset() }

// Sleep reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

const (
	// MaxAttempts is how often work is tried for reasons that count towards a limit.
	MaxAttempts = 10
	// maxOutages is how often a command tries before it tells its user of an outage.
	maxOutages = 5
)

// Policy says what to retry, and for how long.
type Policy struct {
	// IsFinal picks the errors that another attempt would not change.
	IsFinal func(error) bool
	// Forever waits out an outage however long it lasts.
	Forever bool
	// NeverExhaust treats every other error as an outage. It is for work after a commit, when it is too late to fail.
	NeverExhaust bool
	// Stop, if it is not nil, ends a wait between attempts with its cause.
	Stop context.Context
	// OnRetry hears of each error before the wait that follows it.
	OnRetry func(error)
}

// Do runs work until it succeeds or the policy gives up. After MaxAttempts the error is RETRIES_EXHAUSTED.
func (p Policy) Do(ctx context.Context, work func(context.Context) error) error {
	const first = 50 * time.Millisecond
	short, long := NewBackoff(first, 2*time.Second), NewBackoff(first, 10*time.Second)
	for failures, outages := 0, 0; ; {
		err := work(ctx)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case p.IsFinal(err):
			return err
		}
		wait, reason := short, txn.ReasonOf(err)
		switch {
		case reason.Outage() || p.NeverExhaust && reason.Limited():
			wait = long
			outages++
			if !p.Forever && outages == maxOutages {
				return errors.New(err.Error()) // Not wrapped: whatever it was, it is not the work's outcome.
			}
		case reason.Limited():
			failures++
			if failures == MaxAttempts {
				return txn.Errorf(txn.RetriesExhausted, "Gave up after %d attempts. The last ended with: %v", MaxAttempts, err)
			}
		}
		p.OnRetry(err)
		if err := p.wait(ctx, wait); err != nil {
			return err
		}
	}
}

func (p Policy) wait(ctx context.Context, b Backoff) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if p.Stop != nil {
		defer context.AfterFunc(p.Stop, func() { cancel(context.Cause(p.Stop)) })()
	}
	if b.Wait(ctx) {
		return nil
	}
	return context.Cause(ctx)
}
