package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

const (
	mostGuests = 127
	// probeEvery is how often one transaction may try an executor that is down.
	probeEvery = 250 * time.Millisecond
)

// turns decides which transactions use a database now. One gets a slot only when its tables are free and its
// executor is up, so that those who queue behind a slow table or a dead executor keep no one else waiting.
// The database has its own locks, which are what keeps several workers apart.
type turns struct {
	drained chan struct{}
	drain   func()

	mutex    sync.Mutex
	free     int
	freed    chan struct{} // closed when free rises from 0
	arrivals uint64
	waiting  []*turn
	holders  map[string]*turn
	outages  map[*catalog.Executor]*outage
}

// outage is an executor that is down.
type outage struct{ probing bool }

// need is what a transaction waits for.
type need struct {
	executor *catalog.Executor
	dataset  *catalog.Dataset
	tables   []string
	// party is set if the transaction may share a commit with others of the same need.
	party *guest
	// finishes is true for work that ends a transaction under way, and so goes on while draining.
	finishes bool
	// slotless is true for a turn at something other than a database.
	slotless bool
}

// turn is a place in the queue, and then the right to go.
type turn struct {
	need
	turns   *turns
	arrival uint64
	granted chan struct{}
	probe   *outage
	// A turn that isGuest holds nothing: another has it among its guests.
	isGuest bool
	guests  []*guest
}

func newTurns(slots int) *turns {
	drained := make(chan struct{})
	return &turns{
		drained: drained, drain: sync.OnceFunc(func() { close(drained) }), free: slots, freed: make(chan struct{}),
		holders: map[string]*turn{}, outages: map[*catalog.Executor]*outage{},
	}
}

// wait gives a turn, which must be released unless it is a guest's.
func (q *turns) wait(ctx context.Context, n need) (*turn, error) {
	drained := q.drained
	if n.finishes {
		drained = nil
	}
	select {
	case <-drained:
		return nil, ErrDraining
	default:
	}
	q.mutex.Lock()
	q.arrivals++
	t := &turn{need: n, turns: q, arrival: q.arrivals, granted: make(chan struct{})}
	q.waiting = append(q.waiting, t)
	q.dispatch()
	q.mutex.Unlock()

	var err error
	select {
	case <-t.granted:
		return t, nil
	case <-drained:
		err = ErrDraining
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	i := slices.Index(q.waiting, t)
	if i < 0 {
		return t, nil // It was granted in the same moment.
	}
	q.waiting = slices.Delete(q.waiting, i, i+1)
	q.dispatch()
	return nil, err
}

// dispatch grants every turn that can go, the earliest first.
func (q *turns) dispatch() {
	var reserved []string
	for i := 0; i < len(q.waiting) && q.free > 0; i++ {
		t := q.waiting[i]
		blocked, overtaken := false, true
		for _, table := range t.tables {
			if holder := q.holders[table]; holder != nil {
				blocked, overtaken = true, overtaken && holder.arrival > t.arrival
			}
		}
		down := q.outages[t.executor]
		switch {
		case blocked && overtaken:
			// Left alone, writers of one table at a time could keep a writer of several waiting for ever.
			reserved = append(reserved, t.tables...)
		case blocked, down != nil && down.probing, slices.ContainsFunc(t.tables, func(table string) bool { return slices.Contains(reserved, table) }):
		default:
			q.grant(i, down)
			i--
		}
	}
}

func (q *turns) grant(i int, down *outage) {
	t := q.waiting[i]
	if !t.slotless {
		q.free--
	}
	for _, table := range t.tables {
		q.holders[table] = t
	}
	if t.probe = down; down != nil {
		down.probing = true
	}
	later := slices.DeleteFunc(q.waiting[i+1:], t.takesAlong)
	q.waiting = slices.Delete(q.waiting[:i+1+len(later)], i, i+1)
	close(t.granted)
}

// takesAlong makes other a guest, if it can be one.
func (t *turn) takesAlong(other *turn) bool {
	if t.party == nil || other.party == nil || t.probe != nil || len(t.guests) == mostGuests ||
		t.dataset != other.dataset || t.executor != other.executor || !slices.Equal(t.tables, other.tables) {
		return false
	}
	sameID := func(g *guest) bool { return g.Request.ID == other.party.Request.ID }
	if sameID(t.party) || slices.ContainsFunc(t.guests, sameID) {
		return false
	}
	t.guests, other.isGuest = append(t.guests, other.party), true
	close(other.granted)
	return true
}

// release ends the turn. outcome shows whether its executor is up.
func (t *turn) release(outcome error) {
	q := t.turns
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for _, table := range t.tables {
		delete(q.holders, table)
	}
	if !t.slotless {
		q.free++
	}
	if q.free == 1 {
		close(q.freed)
		q.freed = make(chan struct{})
	}
	switch down := q.outages[t.executor]; {
	case txn.ReasonOf(outcome) != txn.DatabaseDown:
		delete(q.outages, t.executor)
	case down == nil || down == t.probe:
		down = &outage{probing: true}
		q.outages[t.executor] = down
		time.AfterFunc(probeEvery, func() { q.change(func() { down.probing = false }) })
	}
	q.dispatch()
}

// reached notes that an executor is up, without waiting for the end of a transaction that may be long.
func (q *turns) reached(executor *catalog.Executor) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.outages[executor] != nil {
		delete(q.outages, executor)
		q.dispatch()
	}
}

func (q *turns) change(apply func()) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	apply()
	q.dispatch()
}

func (q *turns) room(ctx context.Context) error {
	for {
		q.mutex.Lock()
		free, freed := q.free, q.freed
		q.mutex.Unlock()
		if free > 0 {
			return ctx.Err()
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
