package runner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/scheduler"
)

// maxRecordBatch is how many outcomes that wrote nothing share a commit.
const maxRecordBatch = 128

// unrecorded has the outcomes that wait for the lock on a ledger. The one that gets it stores the others too.
type unrecorded struct {
	mutex   sync.Mutex
	waiting []*outcome
}

// outcome is an entry on its way to the ledger.
type outcome struct {
	*transaction
	entry       dialect.Entry
	stopWaiting context.CancelFunc
	// wasInBatch is true once a batch has taken it. If that fails, it may still have committed.
	wasInBatch atomic.Bool
	// stored is set before stopWaiting is called.
	stored atomic.Pointer[dialect.Entry]
}

// record stores an entry that goes with no data, and gives the ledger's entry.
func (t *transaction) record(ctx context.Context, entry dialect.Entry) (stored dialect.Entry, err error) {
	lastAttempt := t.attempts.number
	err = t.retry(ctx, func(ctx context.Context) (err error) {
		stored, err = t.tryRecord(ctx, entry)
		return err
	})
	if failure, ok := errors.AsType[*txn.Error](err); ok {
		t.log.Warn("the outcome is not in the ledger", "code", failure.Code)
		t.exporter.releaseUnrecorded(ctx, entry.Result.Error, lastAttempt)
		return entry, nil
	}
	return stored, err
}

func (t *transaction) tryRecord(ctx context.Context, entry dialect.Entry) (_ dialect.Entry, err error) {
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	own := &outcome{transaction: t, entry: entry, stopWaiting: stopWaiting}
	t.runner.unrecorded.add(own)
	// One at a time, so that a dataset whose ledger is slow cannot take every spare slot.
	grant, err := t.acquire(waiting, scheduler.Request{Executor: t.executor, Locks: []string{"the ledger of " + t.dataset.Name}, MayUseSpare: true, Finishing: true})
	t.runner.unrecorded.remove(own)
	if err == nil {
		defer func() { grant.Release(err) }()
		ctx = dialect.WithLockWaitHook(ctx, grant.WaitsInDatabase)
		own.leadBatch(ctx)
	}
	if stored := own.stored.Load(); stored != nil {
		return *stored, nil
	} else if err != nil {
		return entry, err
	}
	t.attempts.inDoubt = t.attempts.inDoubt || own.wasInBatch.Load()
	return t.engine.Record(ctx, t.dataset, entry, t.runner.RetentionCutoff())
}

// leadBatch stores the outcome together with those that wait. If that fails, each is stored alone, and meets its own error.
func (o *outcome) leadBatch(ctx context.Context) {
	recorder, ok := o.engine.(dialect.BatchRecorder)
	if !ok || o.wasInBatch.Load() {
		return
	}
	batch := o.runner.unrecorded.takeBatch(o)
	if len(batch) == 1 {
		return
	}
	entries := make([]dialect.Entry, len(batch))
	for i, member := range batch {
		member.wasInBatch.Store(true)
		entries[i] = member.entry
	}
	stored, err := recorder.RecordAll(ctx, o.dataset, entries, o.runner.RetentionCutoff())
	if err != nil {
		return
	}
	for i, member := range batch {
		member.stored.Store(&stored[i])
		member.stopWaiting()
	}
}

func (u *unrecorded) add(o *outcome) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	u.waiting = append(u.waiting, o)
}

func (u *unrecorded) remove(o *outcome) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	u.waiting = slices.DeleteFunc(u.waiting, func(other *outcome) bool { return other == o })
}

// takeBatch gives the leader, and then waiting outcomes of its dataset and executor that have other ids.
func (u *unrecorded) takeBatch(leader *outcome) []*outcome {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	batch := []*outcome{leader}
	u.waiting = slices.DeleteFunc(u.waiting, func(o *outcome) bool {
		hasSameID := func(other *outcome) bool { return other.entry.Result.ID == o.entry.Result.ID }
		joins := len(batch) < maxRecordBatch && o.dataset == leader.dataset && o.executor == leader.executor && !slices.ContainsFunc(batch, hasSameID)
		if joins {
			batch = append(batch, o)
		}
		return joins
	})
	return batch
}
