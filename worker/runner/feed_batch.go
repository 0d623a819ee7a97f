package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/scheduler"
)

// maxFeedBatch is how many of a feed's transactions share a commit.
const maxFeedBatch = 64

// Batcher is a Feed whose small transactions can share a commit. The holder of their lock leads: it applies its own job,
// and then those of the transactions that wait behind it. If that fails, each is still where it was.
type Batcher interface {
	Feed
	// BatchName is the lock for which they wait, or empty if they never share. It is Name if they must run one at a time.
	BatchName() string
	// AwaitSmall waits a short while for the prefetch, and reports whether that has a small choice.
	AwaitSmall(ctx context.Context) bool
	// OpenBehind follows an Open that gave a small choice. It gives a small choice for each of the waiting feeds that may be
	// applied next, in their order, and nil for the others. Those that it chooses can still be opened by themselves.
	OpenBehind(ctx context.Context, waiting []Feed) ([]*Choice, error)
	// ReplaysBehind follows an Open that found a replay. It gives the error that Open would for each of the waiting feeds
	// that it knows to be a replay too, and nil for the others.
	ReplaysBehind(ctx context.Context, waiting []Feed) ([]*Skip, error)
}

// IsSmall reports whether the choice is one small file that is in memory, and needs no other.
func (c Choice) IsSmall() bool {
	return c.Store != nil && len(c.Objects) == 1 && c.Objects[0].Size <= maxSharedBytes && c.Later == nil && c.Cursor == nil
}

// batcher is nil unless all of the transaction's rows come from its feed or are inline.
func (t *transaction) batcher() Batcher {
	feed, ok := t.Feed.(Batcher)
	if !ok || feed.BatchName() == "" || t.Request.DryRun {
		return nil
	}
	readsMore := func(a txn.Action) bool {
		return a.Operation == txn.Export || a.Data == nil && a.LocationURI != feed.URI()
	}
	engine := t.engine.Capabilities()
	if !engine.GroupCommit || engine.Batch.InlineOnly || inlineBytes(t.Request) > maxSharedBytes || slices.ContainsFunc(t.Request.Actions, readsMore) {
		return nil
	}
	return feed
}

// errBatchFailed says nothing of which transaction failed, or of whether the batch committed.
var errBatchFailed = errors.New("a batch of a feed's transactions failed")

// feedBatch has the leader's job first, and then one for each member.
type feedBatch struct {
	leader  *transaction
	members []*waiter
	*dialect.Batch
}

// leadBatch applies the job together with those of the transactions behind it. It gives nil if there are none to take.
func (t *transaction) leadBatch(ctx context.Context, own *timeLimit, job *dialect.Job) (*dialect.Entry, error) {
	feed := t.batcher()
	if feed == nil || t.attempts.number > 1 || t.attempts.batchSize() == 1 || !job.Source.(*rowSource).files.fed.IsSmall() {
		return nil, nil
	}
	// The others' work must not time the leader out.
	defer own.pause()()
	ctx, limit := withTimeLimit(ctx, t.runner.Catalog.Worker.Timeout.Duration)
	defer limit.stop()

	b := &feedBatch{leader: t, Batch: dialect.NewBatch(job)}
	var entries []dialect.Entry
	err := recovering(t.log, func() error {
		err := t.withSlot(ctx, limit, nil, func(ctx context.Context) error { return b.gather(ctx, feed) })
		if err == nil && len(b.members) > 0 {
			entries, err = b.apply(ctx, limit)
		}
		return err
	})
	if err != nil {
		b.fail(feed)
		return nil, errBatchFailed
	}
	for i, member := range b.members {
		member.entry = &entries[1+i]
		member.stopWaiting()
		member.claim.Unlock()
	}
	if len(b.members) == 0 {
		return nil, nil
	}
	return &entries[0], nil
}

// gather plans the waiters that the feed chooses, up to the first that does not fit. They need no replay check, since the engine makes one.
func (b *feedBatch) gather(ctx context.Context, feed Batcher) error {
	claimed := b.leader.runner.backlog.claim(feed.BatchName(), b.leader.attempts.batchSize())
	defer func() {
		for _, w := range claimed {
			if !slices.Contains(b.members, w) {
				w.claim.Unlock()
			}
		}
	}()
	choices, err := feed.OpenBehind(ctx, feedsOf(claimed))
	if err != nil {
		return err
	}
	tables := locksFor(b.leader.engine, b.Jobs[0].Plan)
	for i, w := range claimed {
		if choices[i] == nil {
			continue
		}
		var job *dialect.Job
		files, err := w.listWith(ctx, *choices[i])
		if err == nil {
			job, err = w.plan(ctx, files)
		}
		if err != nil || !slices.Equal(locksFor(w.engine, job.Plan), tables) || !b.Add(job) {
			break // It meets any error again when it runs by itself.
		}
		w.progress.waitFor(tables, "")
		job.Progress = &runningJob{progress: w.progress}
		b.members = append(b.members, w)
	}
	return nil
}

// apply ends early if a member is cancelled.
func (b *feedBatch) apply(ctx context.Context, limit *timeLimit) (_ []dialect.Entry, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, member := range b.members {
		defer context.AfterFunc(member.ctx, cancel)()
	}
	t, job := b.leader, b.Jobs[0]
	running := &runningJob{progress: t.progress, limit: limit}
	job.Locks, job.Progress = running, running
	resume := limit.pause()
	running.grant, err = t.acquire(ctx, scheduler.Request{Executor: t.executor, Locks: locksFor(t.engine, job.Plan), Downloads: true})
	resume()
	if err != nil {
		return nil, err
	}
	defer func() { running.grant.Release(err) }()
	return t.engine.Apply(dialect.WithLockWaitHook(ctx, running.grant.WaitsInDatabase), b.Jobs...)
}

// fail sends the leader on alone. It halves the members' next batches, so that one bad file costs the others a few commits and not one each.
func (b *feedBatch) fail(feed Batcher) {
	b.leader.attempts.inDoubt, b.leader.attempts.batchLimit = true, 1
	for _, member := range b.members {
		member.attempts.inDoubt, member.attempts.batchLimit = true, len(b.Jobs)/2
		member.progress.waitFor(member.feedLock(feed.BatchName()).Locks, "")
		member.claim.Unlock()
	}
}
