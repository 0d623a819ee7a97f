package runner

import (
	"context"
	"slices"
	"sort"
	"sync"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/worker/scheduler"
)

// backlog has the transactions that wait for each feed's batch lock, in the order in which they would get it.
type backlog struct {
	mutex   sync.Mutex
	waiting map[string][]*waiter
}

// waiter is a transaction that the holder of its lock may apply.
type waiter struct {
	*transaction
	// ctx ends if the transaction is cancelled.
	ctx         context.Context
	stopWaiting context.CancelFunc
	// claim is held by a leader for as long as it uses the transaction or sets the fields below.
	claim sync.Mutex
	// entry is set if a leader has applied the transaction, and replay if one has found that it need not run.
	entry  *dialect.Entry
	replay *Skip
}

// Backlog is how many transactions wait under a Batcher's BatchName.
func (r *Runner) Backlog(name string) int {
	r.backlog.mutex.Lock()
	defer r.backlog.mutex.Unlock()
	return len(r.backlog.waiting[name])
}

func (b *backlog) add(lock string, w *waiter) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.waiting == nil {
		b.waiting = map[string][]*waiter{}
	}
	queue := b.waiting[lock]
	at := sort.Search(len(queue), func(i int) bool { return queue[i].UploadedAt.After(w.UploadedAt) })
	b.waiting[lock] = slices.Insert(queue, at, w)
}

// remove waits for a leader that has claimed the waiter.
func (b *backlog) remove(lock string, w *waiter) (*dialect.Entry, *Skip) {
	b.mutex.Lock()
	b.waiting[lock] = slices.DeleteFunc(b.waiting[lock], func(other *waiter) bool { return other == w })
	b.mutex.Unlock()
	w.claim.Lock()
	defer w.claim.Unlock()
	return w.entry, w.replay
}

// claim gives the first waiters, as many as fit in a batch of at most size beside its leader. Each one's claim must be unlocked.
func (b *backlog) claim(lock string, size int) (claimed []*waiter) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, w := range b.waiting[lock] {
		if !w.claim.TryLock() {
			break
		}
		if w.entry != nil || w.replay != nil || w.ctx.Err() != nil {
			w.claim.Unlock() // It is about to leave.
			continue
		}
		size = min(size, w.attempts.batchSize())
		if 1+len(claimed) >= size {
			w.claim.Unlock()
			break
		}
		claimed = append(claimed, w)
	}
	return claimed
}

// awaitOrderLocks waits for the transaction's order locks. It gives the ledger's entry if another's batch has applied it meanwhile,
// and a *Skip if another has found it to be a replay.
func (t *transaction) awaitOrderLocks(ctx context.Context, locks *orderLocks) (applied *dialect.Entry, err error) {
	feed := t.batcher()
	switch {
	case feed == nil:
		return nil, t.lockInOrder(ctx, locks)
	case feed.BatchName() == feed.Name():
		return t.waitInBacklog(ctx, feed, &locks.trigger)
	}
	// These run side by side, so only those that can share a commit wait for each other.
	if err := t.lockInOrder(ctx, locks); err != nil || !feed.AwaitSmall(ctx) {
		return nil, err
	}
	applied, err = t.waitInBacklog(ctx, feed, &locks.batch)
	if applied == nil && err == nil && !feed.AwaitSmall(ctx) {
		locks.releaseBatch()
	}
	return applied, err
}

func (t *transaction) waitInBacklog(ctx context.Context, feed Batcher, grant **scheduler.Grant) (_ *dialect.Entry, err error) {
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	w := &waiter{transaction: t, ctx: ctx, stopWaiting: stopWaiting}
	t.runner.backlog.add(feed.BatchName(), w)
	*grant, err = t.acquire(waiting, t.feedLock(feed.BatchName()))
	if entry, replay := t.runner.backlog.remove(feed.BatchName(), w); entry != nil {
		return entry, nil
	} else if replay != nil {
		return nil, replay
	}
	return nil, err
}

// releaseReplays ends the wait of the replays behind this one. After a listing there can be thousands, which would each take the lock and read the record.
func (t *transaction) releaseReplays(ctx context.Context, feed Batcher) {
	ctx, limit := withTimeLimit(ctx, t.runner.Catalog.Worker.Timeout.Duration)
	defer limit.stop()
	release := func(ctx context.Context) error {
		claimed := t.runner.backlog.claim(feed.BatchName(), maxFeedBatch)
		for _, w := range claimed {
			defer w.claim.Unlock()
		}
		replays, err := feed.ReplaysBehind(ctx, feedsOf(claimed))
		for i, replay := range replays {
			if replay != nil {
				claimed[i].replay = replay
				claimed[i].stopWaiting()
			}
		}
		return err
	}
	// After an error, each finds out when it gets the lock.
	_ = recovering(t.log, func() error { return t.withSlot(ctx, limit, nil, release) })
}

func feedsOf(waiters []*waiter) []Feed {
	feeds := make([]Feed, len(waiters))
	for i, w := range waiters {
		feeds[i] = w.Feed
	}
	return feeds
}
