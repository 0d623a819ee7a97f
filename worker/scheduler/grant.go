package scheduler

import (
	"context"
	"slices"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
)

// Grant is a request's place in the queue, and then its permission to run.
type Grant struct {
	Request
	scheduler *Scheduler

	// These change under the scheduler's mutex.
	ready chan struct{}
	// refusal is set before ready is closed, if the request is turned away.
	refusal                                    error
	place                                      place
	started, downloading, awaitsTables, locked bool
	// lockWaits counts its connections that wait in the database.
	lockWaits int
	released  bool
	probe     *outage
	// A member of another's batch holds nothing itself.
	isMember bool
	members  []*Member
	// batch is the one that it leads, once a request with a Member is granted.
	batch *dialect.Batch
	// follower is a batch that has started already, and gets the tables next.
	follower *Grant
	// follows is nil unless it is a follower. It must leave out these ids, with which it would fail as a whole.
	follows dialect.IDSet
}

// LockTables implements dialect.TableLocker. The grant is parked while it waits.
func (g *Grant) LockTables(ctx context.Context) error {
	if g.locked {
		return nil
	}
	return g.scheduler.wait(ctx, g)
}

// WaitsInDatabase parks the grant while it waits for a lock in the database. It is a hook for dialect.WithLockWaitHook.
// The database does not ask before it goes on, so the grant then takes a slot even if none is free.
func (g *Grant) WaitsInDatabase(waiting bool) {
	s := g.scheduler
	s.update(func() {
		if waiting {
			g.lockWaits++
		} else {
			g.lockWaits--
		}
		s.blocked = slices.DeleteFunc(s.blocked, g.is)
		switch {
		case g.released:
		case g.lockWaits > 0:
			s.blocked = append(s.blocked, g)
		case !g.awaitsTables:
			s.slots.take(g)
		}
	})
}

func (g *Grant) is(other *Grant) bool { return g == other }

// ExecutorIsUp ends an outage, without waiting for the end of a transaction that may be long.
func (g *Grant) ExecutorIsUp() {
	s := g.scheduler
	s.mutex.Lock()
	isDown := s.breaker[g.Executor] != nil
	s.mutex.Unlock()
	if isDown {
		s.update(func() { delete(s.breaker, g.Executor) })
	}
}

// Release ends the grant. outcome shows whether its executor is up.
func (g *Grant) Release(outcome error) {
	if g.isMember {
		return
	}
	s := g.scheduler
	s.update(func() {
		g.released = true
		s.locks.unlock(g)
		s.slots.move(g, nowhere)
		s.blocked = slices.DeleteFunc(s.blocked, g.is)
		if txn.ReasonOf(outcome) != txn.DatabaseDown {
			delete(s.breaker, g.Executor)
		} else if opened := s.breaker.open(g.Executor, g.probe); opened != nil {
			time.AfterFunc(probeEvery, func() { s.update(func() { opened.blocked = false }) })
		}
	})
}
