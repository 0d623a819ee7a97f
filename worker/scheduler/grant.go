package scheduler

import (
	"context"
	"time"

	"github.com/depot/depot/internal/txn"
)

// Grant is a request's place in the queue, and then its permission to run.
type Grant struct {
	Request
	scheduler *Scheduler

	// These change under the scheduler's mutex.
	ready                                 chan struct{}
	started, hasSlot, downloading, locked bool
	// lockWaits counts its connections that wait in the database.
	lockWaits int
	released  bool
	probe     *outage
	// A member of another's batch holds nothing itself.
	isMember bool
	members  []*Member
}

// LockTables implements dialect.TableLocker. The grant is parked while it waits.
func (g *Grant) LockTables(ctx context.Context) error {
	if g.locked {
		return nil
	}
	return g.scheduler.wait(ctx, g, func() {
		if !g.scheduler.locks.areFree(g) {
			g.scheduler.slots.park(g)
		}
	})
}

// WaitsInDatabase parks the grant while it waits for a lock in the database. It is a hook for dialect.WithLockWaitHook.
// The database does not ask before it goes on, so the grant then takes a slot even if none is free.
func (g *Grant) WaitsInDatabase(waiting bool) {
	g.scheduler.update(func() {
		if waiting {
			g.lockWaits++
		} else {
			g.lockWaits--
		}
		switch {
		case g.released:
		case g.lockWaits > 0:
			g.scheduler.slots.park(g)
		default:
			g.scheduler.slots.take(g)
		}
	})
}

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
		s.slots.release(g)
		if txn.ReasonOf(outcome) != txn.DatabaseDown {
			delete(s.breaker, g.Executor)
		} else if opened := s.breaker.open(g.Executor, g.probe); opened != nil {
			time.AfterFunc(probeEvery, func() { s.update(func() { opened.blocked = false }) })
		}
	})
}
