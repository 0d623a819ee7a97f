package runner

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/scheduler"
)

// No error tells a transaction that takes the database down from one that was running when it went down. An experiment does:
// watch the database for much longer than an attempt lasts, and only then make the attempt. An outage with another cause
// falls in the watch more often than in the attempt.
const (
	// interruptionsBeforeTrial spares the transactions of an ordinary restart any watch.
	interruptionsBeforeTrial = 3
	trialsToFail             = 5
	// A watch lasts between so many attempts. It is random, so that nothing periodic, and no other worker, stays in step with it.
	shortestWatch, longestWatch = 3, 9
	// leastAttempt is what a quicker attempt counts as. It doubles up to mostLeastAttempt with each watch that is cut short,
	// so that of two workers that spoil each other's trials one gives way.
	leastAttempt, mostLeastAttempt = 200 * time.Millisecond, 5 * time.Second
)

// crashLoop is the evidence that a transaction causes the outages that it meets.
type crashLoop struct {
	interruptions int
	last          *dialect.Interruption
	// longest is the most time that an attempt lasted before it was interrupted.
	longest time.Duration
	// trials counts the interruptions in a row that each followed a clean watch.
	trials int
}

// attemptOrTrial is attempt. Once the transaction has often been interrupted, each attempt is a trial, and it can fail.
func (t *transaction) attemptOrTrial(ctx context.Context) (*dialect.Entry, error) {
	loop := &t.attempts.crashLoop
	if loop.interruptions < interruptionsBeforeTrial {
		entry, err := t.attempt(ctx)
		loop.note(err, 0)
		return entry, err
	}
	// One at a time, so that a transaction's trial is not interrupted by that of the one that is the cause.
	grant, err := t.acquire(ctx, scheduler.Request{Locks: []string{"a trial on executor " + t.executor.Name}, NoSlot: true})
	if err != nil {
		return nil, err
	}
	defer grant.Release(nil)
	watched, err := loop.watch(ctx, t.runner.scheduler.Draining())
	if err != nil {
		return nil, err
	}
	entry, err := t.attempt(ctx)
	loop.note(err, watched)
	if loop.trials < trialsToFail {
		return entry, err
	}
	return entry, txn.Errorf(txn.RetriesExhausted, "The transaction itself seems to break the connection: the database was up before each of its last %d attempts, "+
		"and each was interrupted. Look for a foreign server that is down, or a crash in the database's log. The last ended with: %v", trialsToFail, err)
}

// note takes the error of an attempt that followed a clean watch of so long.
func (c *crashLoop) note(err error, watched time.Duration) {
	interruption, ok := errors.AsType[*dialect.Interruption](err)
	if !ok || txn.ReasonOf(err) != txn.DatabaseDown {
		if txn.ReasonOf(err) == txn.DatabaseDown {
			c.trials = 0 // The database went away without this transaction's help.
		}
		return
	}
	c.interruptions++
	c.last, c.longest = interruption, max(c.longest, interruption.After)
	if watched > 0 && watched >= shortestWatch*interruption.After {
		c.trials++
	} else {
		c.trials = 0
	}
}

// watch gives the time for which the database stayed up without the transaction.
func (c *crashLoop) watch(ctx, draining context.Context) (time.Duration, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(draining, func() { cancel(context.Cause(draining)) })()

	unit := max(c.longest, leastAttempt)
	period := shortestWatch*unit + rand.N((longestWatch-shortestWatch)*unit)
	// The database may still be recovering from the last attempt, which says nothing either way.
	const recoveryPolls, pollEvery = 20, 250 * time.Millisecond
	for polls := 1; ; polls++ {
		err := c.last.Watch(ctx, period)
		_, cutShort := errors.AsType[*dialect.Interruption](err)
		switch {
		case err == nil:
			return period, nil
		case ctx.Err() != nil:
			return 0, context.Cause(ctx)
		case cutShort:
			c.trials, c.longest = 0, max(c.longest, min(2*unit, mostLeastAttempt))
			fallthrough
		case polls == recoveryPolls:
			// Not wrapped: whatever ended the watch, it is not the transaction's outcome.
			return 0, txn.Transient(txn.DatabaseDown, errors.New(err.Error()))
		}
		retry.Sleep(ctx, pollEvery)
	}
}
