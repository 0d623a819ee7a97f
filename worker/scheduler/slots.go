package scheduler

import (
	"context"
	"slices"
)

// Each grant keeps a connection, so the Postgres pool's size counts on these.
const (
	// parkedPerSlot bounds the parked grants. Beyond it, a grant waits in its slot until there is room.
	parkedPerSlot = 2
	// spareSlots are kept for requests with MayUseSpare.
	spareSlots = 2
)

// place is what a grant occupies.
type place uint8

const (
	nowhere place = iota
	inSlot
	inSpareSlot
	parked
)

// slots counts the grants that are at work, and those that are parked.
type slots struct {
	// free is below zero if grants came back from a wait in the database while all were taken.
	free, freeSpares  int
	parked, maxParked int
	// grants is those that have a place.
	grants []*Grant
	// freed, if it is not nil, is closed once a slot is free.
	freed chan struct{}
}

func newSlots(concurrency int) slots {
	return slots{free: concurrency, freeSpares: spareSlots, maxParked: parkedPerSlot * concurrency}
}

func (s *slots) hasRoomFor(g *Grant) bool {
	return s.free > 0 || g.NoSlot || g.place == inSlot || g.place == inSpareSlot || g.MayUseSpare && s.freeSpares > 0
}

func (s *slots) take(g *Grant) {
	switch {
	case g.NoSlot || g.place == inSlot || g.place == inSpareSlot:
	case g.MayUseSpare && s.freeSpares > 0:
		s.move(g, inSpareSlot)
	default:
		s.move(g, inSlot)
	}
}

// parkWaiters frees the slots of grants that only wait, as far as there is room. It reports whether it freed any.
func (s *slots) parkWaiters() (freed bool) {
	for _, g := range s.grants {
		if g.place == inSlot && (g.lockWaits > 0 || g.awaitsTables) && s.parked < s.maxParked {
			s.move(g, parked)
			freed = true
		}
	}
	return freed
}

// isCrowded is true once half of the room for parking is used.
func (s *slots) isCrowded() bool { return 2*s.parked >= s.maxParked }

func (s *slots) move(g *Grant, to place) {
	if g.place == nowhere && to != nowhere {
		s.grants = append(s.grants, g)
	} else if to == nowhere {
		s.grants = slices.DeleteFunc(s.grants, g.is)
	}
	s.count(g.place, -1)
	s.count(to, 1)
	g.place = to
}

func (s *slots) count(where place, grants int) {
	switch where {
	case inSlot:
		s.free -= grants
	case inSpareSlot:
		s.freeSpares -= grants
	case parked:
		s.parked += grants
	case nowhere:
	}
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
