// Package scheduler decides which of a process's transactions use a database now.
//
// A request gets one of the slots only when it can make progress: its tables are free, and its executor is up.
// One that later has to wait, for a table or inside the database, is parked, and its slot goes to another.
// So a slow table or a dead executor holds up no other. The database's own locks keep several processes apart.
package scheduler

import (
	"context"
	"errors"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
)

// ErrDraining is what a request gets if it has to wait once Drain has been called.
var ErrDraining = errors.New("the worker is stopping")

// ErrBlocked is what a request with FailIfBlocked gets once it is behind a grant that waits for a lock in the database.
var ErrBlocked = errors.New("the tables are waiting for a lock in the database")

// Request is what a transaction waits for.
type Request struct {
	// Since is its place in the queue: the earliest goes first.
	Since    time.Time
	Executor *catalog.Executor
	// Locks are held exclusively. They name tables, or anything else that takes one transaction at a time.
	Locks []string
	// Downloads puts the Locks off until Grant.LockTables, so that no table is held while rows are fetched.
	Downloads bool
	// Reads names the tables that it reads, in the same way as Locks. It does not start if it would only join a wait for them.
	Reads []string
	// Member is set if it may share a commit with others that have the same Locks.
	Member *Member
	// NoSlot is for locks on something other than a database.
	NoSlot bool
	// MayUseSpare is for brief work that must go on when every slot is taken.
	MayUseSpare bool
	// FailIfBlocked is for a caller that has something to try before it settles down to a long wait.
	FailIfBlocked bool
	// Finishing is for work that ends a transaction under way, and so goes on while draining.
	Finishing bool
}

// Scheduler is safe for concurrent use.
type Scheduler struct {
	draining context.Context
	drain    context.CancelCauseFunc

	mutex   sync.Mutex
	slots   slots
	locks   lockTable
	breaker breaker
	blocked blockedGrants
	// waiting is in the order of Since.
	waiting []*Grant
}

// New makes a scheduler with so many slots.
func New(concurrency int) *Scheduler {
	s := &Scheduler{slots: newSlots(concurrency), locks: newLockTable(), breaker: breaker{}}
	s.draining, s.drain = context.WithCancelCause(context.Background())
	return s
}

// Drain turns away the requests that are waiting, now and later.
func (s *Scheduler) Drain() { s.drain(ErrDraining) }

// Draining ends, with ErrDraining as its cause, when Drain is called.
func (s *Scheduler) Draining() context.Context { return s.draining }

// Acquire waits until the request can run. The grant must be released.
func (s *Scheduler) Acquire(ctx context.Context, request Request) (*Grant, error) {
	if s.draining.Err() != nil && !request.Finishing {
		return nil, ErrDraining
	}
	g := &Grant{Request: request, scheduler: s}
	if err := s.wait(ctx, g); err != nil {
		return nil, err
	}
	return g, nil
}

// wait queues the grant, and returns once dispatch has taken it off the queue.
func (s *Scheduler) wait(ctx context.Context, g *Grant) error {
	ready := make(chan struct{})
	s.enqueue(g, ready)
	draining := s.draining.Done()
	if g.Finishing {
		draining = nil
	}
	var err error
	select {
	case <-ready:
		return g.refusal
	case <-draining:
		err = ErrDraining
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	s.update(func() {
		if i := slices.Index(s.waiting, g); i >= 0 {
			s.waiting = slices.Delete(s.waiting, i, i+1)
		} else {
			err = g.refusal // It was answered in the same moment.
		}
	})
	return err
}

// enqueue does not dispatch for a new request that only joins the wait for a table. That can grant nothing,
// and would take each arrival through the whole backlog.
func (s *Scheduler) enqueue(g *Grant, ready chan struct{}) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	g.ready, g.awaitsTables = ready, g.started
	at := sort.Search(len(s.waiting), func(i int) bool { return s.waiting[i].Since.After(g.Since) })
	s.waiting = slices.Insert(s.waiting, at, g)
	if g.started || g.Downloads || s.locks.areFree(g) || s.isHeldUp(g) || s.mayFollow(g) {
		s.settle()
	}
}

// update changes the state, and then grants whatever can run.
func (s *Scheduler) update(change func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change()
	s.settle()
}

func (s *Scheduler) settle() {
	s.dispatch()
	for s.slots.parkWaiters() {
		s.dispatch()
	}
	s.slots.announce()
}

func (s *Scheduler) dispatch() {
	var reserved []string
	for i := 0; i < len(s.waiting); i++ {
		g := s.waiting[i]
		switch {
		case g.FailIfBlocked && !g.started && s.isHeldUp(g):
			g.refusal = ErrBlocked
			s.waiting = slices.Delete(s.waiting, i, i+1)
			close(g.ready)
			i--
		case s.slots.hasRoomFor(g) && s.canRun(g, &reserved):
			s.grant(i)
			i--
		}
	}
}

func (s *Scheduler) isHeldUp(g *Grant) bool { return s.blocked.holdUp(&g.Request, s.slots.isCrowded()) }

// canRun adds to reserved the locks that later requests must leave to this one.
func (s *Scheduler) canRun(g *Grant, reserved *[]string) bool {
	switch {
	case !g.started && (s.breaker.blocks(g.Executor) || s.isHeldUp(g)):
		return false
	case g.Downloads && !g.started:
		return s.locks.mayDownload(g)
	case s.blocked.holdAny(g.Locks):
		// Reserving its other tables would spread that wait to them.
		return false
	case s.locks.isStarving(g):
		// Left alone, writers of one table at a time could keep a writer of several waiting for ever.
		*reserved = append(*reserved, g.Locks...)
		return false
	}
	return (s.locks.areFree(g) || s.mayFollow(g)) && !overlap(g.Locks, *reserved)
}

func (s *Scheduler) grant(i int) {
	g := s.waiting[i]
	g.awaitsTables = false
	s.slots.take(g)
	if g.Downloads && !g.started {
		s.locks.startDownload(g)
	} else {
		s.locks.lock(g)
	}
	if !g.started {
		g.started, g.probe = true, s.breaker.startProbe(g.Executor)
		if g.Member != nil {
			g.batch = dialect.NewBatch(g.Member.job)
		}
	}
	later := slices.DeleteFunc(s.waiting[i+1:], g.addToBatch)
	s.waiting = slices.Delete(s.waiting[:i+1+len(later)], i, i+1)
	close(g.ready)
}
