package runner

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

// asker is one wait for a turn. The tests run on synctest's clock.
type asker struct {
	turn atomic.Pointer[turn]
	err  error
}

func ask(ctx context.Context, q *turns, executor *catalog.Executor, tables ...string) *asker {
	a := &asker{}
	go func() {
		turn, err := q.wait(ctx, need{executor: executor, tables: tables})
		a.turn.Store(turn)
		a.err = err
	}()
	synctest.Wait()
	return a
}

func (a *asker) release(outcome error) {
	a.turn.Load().release(outcome)
	synctest.Wait()
}

func wantGoing(t *testing.T, want string, askers ...*asker) {
	t.Helper()
	got := ""
	for _, a := range askers {
		got += map[bool]string{true: "+", false: "-"}[a.turn.Load() != nil]
	}
	if got != want {
		t.Fatalf("those that have a turn are %s, want %s", got, want)
	}
}

func TestThoseBehindASlowTableTakeNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, ctx := newTurns(2), t.Context()
		slow, second, both, other, noSlot := ask(ctx, q, nil, "a"), ask(ctx, q, nil, "a"), ask(ctx, q, nil, "a", "b"), ask(ctx, q, nil, "b"), ask(ctx, q, nil, "c")
		wantGoing(t, "+--+-", slow, second, both, other, noSlot)
		other.release(nil)
		slow.release(nil)
		wantGoing(t, "+-+", second, both, noSlot)
	})
}

func TestAWriterOfSeveralTablesIsNotStarved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, ctx := newTurns(8), t.Context()
		a1, both, b1, a2 := ask(ctx, q, nil, "a"), ask(ctx, q, nil, "a", "b"), ask(ctx, q, nil, "b"), ask(ctx, q, nil, "a")
		a1.release(nil)
		wantGoing(t, "--", both, a2)
		b1.release(nil)
		wantGoing(t, "+-", both, a2)
	})
}

func TestADeadExecutorGetsOneProbeAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, ctx, dead, alive := newTurns(3), t.Context(), &catalog.Executor{}, &catalog.Executor{}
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
		q.reached(dead)
		synctest.Wait()
		wantGoing(t, "+", d)
	})
}

func TestDrainSendsAwayOnlyThoseThatWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newTurns(1)
		running, waiting := ask(t.Context(), q, nil, "a"), ask(t.Context(), q, nil, "b")
		q.drain()
		synctest.Wait()
		running.release(nil)
		if late := ask(t.Context(), q, nil, "c"); !errors.Is(late.err, ErrDraining) || !errors.Is(waiting.err, ErrDraining) {
			t.Errorf("got %v and %v", waiting.err, late.err)
		}
		if _, err := q.wait(t.Context(), need{finishes: true}); err != nil {
			t.Errorf("finishing work got %v", err)
		}
	})
}
