package scheduler

import (
	"errors"
	"testing"
	"testing/synctest"
)

func (a *asker) block() *asker {
	a.grant.Load().WaitsInDatabase(true)
	synctest.Wait()
	return a
}

func TestAGrantParksOnceThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, ctx := New(1), t.Context()
		first := ask(ctx, q, nil, "a").block()
		ask(ctx, q, nil, "b").block()
		ask(ctx, q, nil, "c").block()
		other := ask(ctx, q, nil, "d")
		wantGoing(t, "-", other)
		first.release(nil)
		wantGoing(t, "+", other)
	})
}

func TestOneLockedTableDoesNotFillTheParking(t *testing.T) {
	table := []string{"t"}
	for name, requests := range map[string][]Request{
		"copies": {{Reads: table, Locks: []string{"a"}}, {Reads: table, Locks: []string{"b"}}, {Reads: table, Locks: []string{"c"}}},
		"mixed":  {{Locks: table}, {Locks: table, Downloads: true}, {Reads: table}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				q, ctx := New(1), t.Context()
				first := askFor(ctx, q, requests[0]).block()
				second, third := askFor(ctx, q, requests[1]), askFor(ctx, q, requests[2])
				other := ask(ctx, q, nil, "other")
				wantGoing(t, "--+", second, third, other)
				other.release(nil)
				first.release(nil)
				wantGoing(t, "+", second)
			})
		})
	}
}

func TestAReaderMayPassABlockedWriterWhileThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, ctx, export := New(4), t.Context(), Request{Reads: []string{"t"}}
		ask(ctx, q, nil, "t").block()
		reader := askFor(ctx, q, export)
		wantGoing(t, "+", reader)
		reader.block()
		wantGoing(t, "-", askFor(ctx, q, export))
	})
}

func TestBriefWorkGoesOnWhenEverySlotIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, ctx, brief := New(1), t.Context(), Request{MayUseSpare: true}
		running := ask(ctx, q, nil, "a")
		first, second, third := askFor(ctx, q, brief), askFor(ctx, q, brief), askFor(ctx, q, brief)
		wantGoing(t, "++-", first, second, third)
		running.release(nil)
		wantGoing(t, "+", third)
	})
}

func TestAWaitInTheDatabaseReservesNoOtherTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, ctx := New(4), t.Context()
		both := askFor(ctx, q, Request{Locks: []string{"t", "u"}, Downloads: true})
		holder := ask(ctx, q, nil, "t")
		go func() { _ = both.grant.Load().LockTables(ctx) }()
		synctest.Wait()
		other := ask(ctx, q, nil, "u")
		wantGoing(t, "-", other)
		holder.block()
		wantGoing(t, "+", other)
	})
}

func TestARequestCanHearThatItIsBlocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, ctx := New(1), t.Context()
		holder := ask(ctx, q, nil, "t")
		waiter := askFor(ctx, q, Request{Locks: []string{"t"}, FailIfBlocked: true})
		if waiter.err != nil {
			t.Fatalf("behind a holder that is at work, got %v", waiter.err)
		}
		holder.block()
		if !errors.Is(waiter.err, ErrBlocked) {
			t.Errorf("got %v", waiter.err)
		}
	})
}
