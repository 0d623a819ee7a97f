package scheduler

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// asker is one wait for a grant. The tests run on synctest's clock.
type asker struct {
	grant atomic.Pointer[Grant]
	err   error
}

func ask(ctx context.Context, q *Scheduler, executor *catalog.Executor, tables ...string) *asker {
	return askFor(ctx, q, Request{Executor: executor, Locks: tables})
}

func askFor(ctx context.Context, q *Scheduler, request Request) *asker {
	time.Sleep(time.Nanosecond)
	request.Since = time.Now()
	a := &asker{}
	go func() {
		grant, err := q.Acquire(ctx, request)
		a.grant.Store(grant)
		a.err = err
	}()
	synctest.Wait()
	return a
}

func (a *asker) release(outcome error) {
	a.grant.Load().Release(outcome)
	synctest.Wait()
}

func wantGoing(t *testing.T, want string, askers ...*asker) {
	t.Helper()
	got := ""
	for _, a := range askers {
		got += map[bool]string{true: "+", false: "-"}[a.grant.Load() != nil]
	}
	if got != want {
		t.Fatalf("those that have a grant are %s, want %s", got, want)
	}
}

func TestThoseBehindASlowTableTakeNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, ctx := New(2), t.Context()
		slow, second, both, other, noSlot := ask(ctx, q, nil, "a"), ask(ctx, q, nil, "a"), ask(ctx, q, nil, "a", "b"), ask(ctx, q, nil, "b"), ask(ctx, q, nil, "c")
		wantGoing(t, "+--+-", slow, second, both, other, noSlot)
		other.release(nil)
		slow.release(nil)
		wantGoing(t, "+-+", second, both, noSlot)
	})
}

func TestAWriterOfSeveralTablesIsNotStarved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, ctx := New(8), t.Context()
		a1, both, b1, a2 := ask(ctx, q, nil, "a"), ask(ctx, q, nil, "a", "b"), ask(ctx, q, nil, "b"), ask(ctx, q, nil, "a")
		a1.release(nil)
		wantGoing(t, "--", both, a2)
		b1.release(nil)
		wantGoing(t, "+-", both, a2)
	})
}

func TestADeadExecutorGetsOneProbeAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, ctx, dead, alive := New(3), t.Context(), &catalog.Executor{}, &catalog.Executor{}
		down := txn.Transient(txn.DatabaseDown, errors.New("down"))
		ask(ctx, q, dead, "a").release(down)
		b, c, d, other := ask(ctx, q, dead, "b"), ask(ctx, q, dead, "c"), ask(ctx, q, dead, "d"), ask(ctx, q, alive, "e")
		wantGoing(t, "---+", b, c, d, other)
		time.Sleep(time.Minute)
		synctest.Wait()
		wantGoing(t, "+--", b, c, d)
		b.release(down)
		time.Sleep(time.Minute)
		synctest.Wait()
		wantGoing(t, "+-", c, d)
		c.grant.Load().ExecutorIsUp()
		synctest.Wait()
		wantGoing(t, "+", d)
	})
}

func TestDrainTurnsAwayOnlyThoseThatWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(1)
		running, waiting := ask(t.Context(), q, nil, "a"), ask(t.Context(), q, nil, "b")
		q.Drain()
		synctest.Wait()
		running.release(nil)
		if late := ask(t.Context(), q, nil, "c"); !errors.Is(late.err, ErrDraining) || !errors.Is(waiting.err, ErrDraining) {
			t.Errorf("got %v and %v", waiting.err, late.err)
		}
		if _, err := q.Acquire(t.Context(), Request{Finishing: true}); err != nil {
			t.Errorf("finishing work got %v", err)
		}
	})
}

func TestADownloadHoldsNoTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, ctx, load := New(4), t.Context(), Request{Locks: []string{"a"}, Downloads: true}
		first, second, third, small := askFor(ctx, q, load), askFor(ctx, q, load), askFor(ctx, q, load), ask(ctx, q, nil, "a")
		wantGoing(t, "++-+", first, second, third, small)
		var locked atomic.Bool
		go func() { locked.Store(first.grant.Load().LockTables(ctx) == nil) }()
		synctest.Wait()
		// The first waits without its slot.
		wantGoing(t, "++-", ask(ctx, q, nil, "b"), ask(ctx, q, nil, "c"), third)
		if locked.Load() {
			t.Fatal("two have the table")
		}
		small.release(nil)
		second.release(nil)
		wantGoing(t, "+", third)
		if !locked.Load() {
			t.Error("the first did not get the table")
		}
	})
}

func TestAWaitInTheDatabaseTakesNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, ctx, export := New(1), t.Context(), Request{Reads: []string{"a"}}
		blocked, same, other := askFor(ctx, q, export), askFor(ctx, q, export), ask(ctx, q, nil, "b")
		blocked.grant.Load().WaitsInDatabase(true)
		synctest.Wait()
		wantGoing(t, "-+", same, other)
		blocked.grant.Load().WaitsInDatabase(false)
		other.release(nil)
		wantGoing(t, "-", same)
		blocked.release(nil)
		wantGoing(t, "+", same)
	})
}
