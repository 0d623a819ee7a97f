package queue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Scan is one pass over the dead-letter queue. SQS cannot peek, so it holds each letter that it receives until Close.
type Scan struct {
	set   Set
	facts Facts
	seen  int
	// exhausted is true once SQS had no more to show.
	exhausted bool

	mu   sync.Mutex
	held map[string]Message // by id
}

// Scan starts a pass, which the caller must close.
func (s Set) Scan(ctx context.Context) (*Scan, error) {
	facts, err := s.DeadLetters.Describe(ctx)
	if err != nil {
		return nil, err
	}
	if facts.MaxReceives > 0 && s.DeadLetters.FIFO() {
		return nil, fmt.Errorf("FIFO queue %s has a redrive policy of its own, so looking at its messages could use up their last receive: "+
			"remove that policy, or move them all with a plain depot redrive", s.DeadLetters.Name())
	}
	return &Scan{set: s, facts: facts, held: map[string]Message{}}, nil
}

// All holds every letter that SQS will show. Those of a FIFO group are in their order.
func (s *Scan) All(ctx context.Context) (all []Message, err error) {
	for {
		letters, err := s.next(ctx, MaxBatch)
		if err != nil {
			return nil, err
		}
		if len(letters) == 0 {
			break
		}
		all = append(all, letters...)
	}
	for i := range all {
		all[i] = s.held[all[i].ID] // One whose lease ran out has a newer receipt.
	}
	return all, nil
}

// next gives letters that are not held yet, and none at the end.
func (s *Scan) next(ctx context.Context, limit int) (fresh []Message, err error) {
	letters, err := s.set.DeadLetters.Receive(ctx, limit, redriveWait, redriveLease)
	for _, letter := range letters {
		if _, again := s.held[letter.ID]; !again {
			fresh = append(fresh, letter)
		}
		s.held[letter.ID] = letter
	}
	s.seen += len(fresh)
	s.exhausted = err == nil && len(fresh) == 0
	return fresh, err
}

// Unseen estimates the letters that SQS would not show: those behind a held one in a FIFO group, and those that another reader holds.
func (s *Scan) Unseen() int {
	if !s.exhausted {
		return 0
	}
	return max(0, s.facts.Visible+s.facts.InFlight+s.facts.Delayed-s.seen)
}

// Drop deletes a held letter.
func (s *Scan) Drop(ctx context.Context, letter Message) error {
	if err := s.set.DeadLetters.Delete(ctx, letter.Receipt); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.held, letter.ID)
	return nil
}

// Close makes the held letters visible again, even if ctx has ended.
func (s *Scan) Close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	var calls errgroup.Group
	calls.SetLimit(10 * MaxBatch)
	for _, letter := range slices.Collect(maps.Values(s.held)) {
		calls.Go(func() error { return s.release(ctx, letter) })
	}
	if err := calls.Wait(); err != nil {
		return fmt.Errorf("some dead letters were not released, and may stay hidden for %s: %w", redriveLease, err)
	}
	return nil
}

// release replaces a letter that has had its last receive by a copy, since the next would send it on to the queue's own dead-letter queue.
func (s *Scan) release(ctx context.Context, letter Message) error {
	dead := s.set.DeadLetters
	if s.facts.MaxReceives > 0 && letter.Receives >= s.facts.MaxReceives && !dead.FIFO() {
		if err := dead.Send(ctx, letter.Copy(s.facts.MaxBytes, letter.Failure())); err != nil {
			return fmt.Errorf("message %s has had its last receive, and will move to %s: %w", letter.ID, s.facts.DeadLetterURL, err)
		}
		return s.Drop(ctx, letter)
	}
	if err := dead.Hide(ctx, letter.Receipt, 0); !errors.Is(err, ErrNotHeld) {
		return err
	}
	return nil
}
