package scheduler

import (
	"context"
	"slices"
)

// ParkedPerSlot bounds the parked grants, since each keeps a connection. Beyond it, a grant waits in its slot.
const ParkedPerSlot = 2

// slots counts the grants that are at work.
type slots struct {
	// free is below zero if grants came back from a wait in the database while all were taken.
	free      int
	parked    []*Grant
	maxParked int
	// freed, if it is not nil, is closed once a slot is free.
	freed chan struct{}
}

func newSlots(concurrency int) slots {
	return slots{free: concurrency, maxParked: ParkedPerSlot * concurrency}
}

func (s *slots) take(g *Grant) {
	if g.hasSlot || g.NoSlot {
		return
	}
	s.release(g)
	s.free--
	g.hasSlot = true
}

func (s *slots) park(g *Grant) {
	if g.hasSlot && len(s.parked) < s.maxParked {
		s.release(g)
		s.parked = append(s.parked, g)
	}
}

func (s *slots) release(g *Grant) {
	if g.hasSlot {
		s.free++
	}
	g.hasSlot = false
	s.parked = slices.DeleteFunc(s.parked, func(parked *Grant) bool { return parked == g })
}

// hasParked reports whether the request would only join a wait that is already taking up a connection.
func (s *slots) hasParked(r Request) bool {
	return (r.Reads != "" || len(r.Locks) > 0) && slices.ContainsFunc(s.parked, func(g *Grant) bool {
		return g.Reads == r.Reads && g.Downloads == r.Downloads && slices.Equal(g.Locks, r.Locks)
	})
}

func (s *slots) announce() {
	if s.free > 0 && s.freed != nil {
		close(s.freed)
		s.freed = nil
	}
}

// AwaitFreeSlot returns when a request could start at once.
func (s *Scheduler) AwaitFreeSlot(ctx context.Context) error {
	s.mutex.Lock()
	if s.slots.free > 0 {
		s.mutex.Unlock()
		return ctx.Err()
	}
	if s.slots.freed == nil {
		s.slots.freed = make(chan struct{})
	}
	freed := s.slots.freed
	s.mutex.Unlock()
	select {
	case <-freed:
	case <-ctx.Done():
	}
	return ctx.Err()
}
