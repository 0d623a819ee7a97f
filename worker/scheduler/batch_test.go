package scheduler

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/planner"
)

// backlog is small writes to table a.
type backlog struct {
	*testing.T
	*Scheduler
	sent int
}

func (b *backlog) write(id string) *asker {
	job := &dialect.Job{Plan: &planner.Plan{}}
	job.Entry.Result.ID = id
	return askFor(b.Context(), b.Scheduler, Request{Locks: []string{"a"}, Member: NewMember(b.Context(), job)})
}

// add gives the first of so many writes.
func (b *backlog) add(count int) (first *asker) {
	for i := range count {
		b.sent++
		if a := b.write(fmt.Sprint(b.sent)); i == 0 {
			first = a
		}
	}
	return first
}

// startFullBatch gives the leader of a batch that has the table, with the ids 1 to maxBatch.
func startFullBatch(t *testing.T) (*backlog, *asker) {
	b := &backlog{T: t, Scheduler: New(4)}
	before := ask(t.Context(), b.Scheduler, nil, "a")
	leader := b.add(maxBatch)
	before.release(nil)
	return b, leader
}

func TestOneFullBatchStartsBehindAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, first := startFullBatch(t)
		second := b.add(maxBatch - 1)
		wantGoing(t, "+-", first, second)
		b.add(1)
		third := b.add(maxBatch)
		wantGoing(t, "+-", second, third)
		first.release(nil)
		alone := ask(t.Context(), b.Scheduler, nil, "a")
		wantGoing(t, "+-", third, alone)
		third.release(nil) // It has failed, and so must not be given the table.
		wantGoing(t, "-", alone)
		second.release(nil)
		wantGoing(t, "+", alone)
	})
}

func TestAFollowerLeavesOutTheIDsOfTheBatchBefore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := startFullBatch(t)
		repeatsFirst, next, repeatsLater := b.write("1"), b.add(1), b.write("2")
		b.add(maxBatch)
		wantGoing(t, "-+-", repeatsFirst, next, repeatsLater)
	})
}

func TestFollowersDoNotStarveAnotherWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, first := startFullBatch(t)
		other := ask(t.Context(), b.Scheduler, nil, "a")
		second, third := b.add(maxBatch), b.add(maxBatch)
		first.release(nil)
		wantGoing(t, "+--", second, third, other)
		second.release(nil)
		wantGoing(t, "-+", third, other)
	})
}
