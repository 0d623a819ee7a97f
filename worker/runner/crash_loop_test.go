package runner

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
)

// The server restarts at a fixed interval, on a simulated clock, and the transaction needs longer than that.
func TestRepeatedRestartsAreNotBlamedOnATransaction(t *testing.T) {
	for _, every := range []time.Duration{100 * time.Millisecond, time.Second, time.Minute, time.Hour} {
		var loop crashLoop
		var lost func(after time.Duration) error
		left := every
		watch := func(_ context.Context, period time.Duration) error {
			if period >= left {
				return lost(left)
			}
			left -= period
			return nil
		}
		lost = func(after time.Duration) error {
			left = every
			return txn.Transient(txn.DatabaseDown, &dialect.Interruption{Err: errors.New("restart"), After: after, Watch: watch})
		}
		for range interruptionsBeforeTrial {
			loop.note(lost(left/100), 0)
		}
		for range 1000 {
			if watched, err := loop.watch(t.Context(), t.Context()); err == nil {
				loop.note(lost(left), watched)
			}
			if loop.trials >= trialsToFail {
				t.Fatalf("restarts every %s failed the transaction", every)
			}
		}
	}
}

func TestOutageBetweenTrialsStartsThemAgain(t *testing.T) {
	down := txn.Transient(txn.DatabaseDown, errors.New("connection refused"))
	lost := txn.Transient(txn.DatabaseDown, &dialect.Interruption{Err: errors.New("EOF"), After: time.Second})
	var loop crashLoop
	for i, step := range []struct {
		err     error
		watched time.Duration
		want    int
	}{{lost, 0, 0}, {lost, time.Minute, 1}, {lost, time.Minute, 2}, {down, time.Minute, 0}, {lost, time.Minute, 1}, {lost, 2 * time.Second, 0}} {
		if loop.note(step.err, step.watched); loop.trials != step.want {
			t.Errorf("step %d: %d trials count, want %d", i, loop.trials, step.want)
		}
	}
}
