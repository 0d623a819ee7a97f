package queue

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	redriveLease = 5 * time.Minute
	// redriveWait makes the poll a long one, which asks all of SQS's servers.
	redriveWait = time.Second
)

// Redrive moves up to limit dead letters to the request queue, and calls moved after each. It leaves one that
// fails again meanwhile, which would go round for ever. A letter is deleted only once its copy is sent,
// so an interruption can repeat one and never loses one.
func (s Set) Redrive(ctx context.Context, limit int, moved func()) error {
	scan := &Scan{set: s, facts: s.DeadLetters.Facts, held: map[string]Message{}}
	err := scan.Redrive(ctx, limit, func(Message) bool { return true }, moved)
	return errors.Join(err, scan.Close(ctx))
}

// Redrive is Set.Redrive for the letters that are wanted. It moves them as they come, since a FIFO group
// shows its later letters only once the earlier ones are gone.
func (s *Scan) Redrive(ctx context.Context, limit int, wanted func(Message) bool, moved func()) error {
	started, origins := time.Now(), map[string]bool{}
	var unfit error
	for limit > 0 {
		letters, err := s.next(ctx, limit)
		if err != nil || len(letters) == 0 {
			return errors.Join(err, unfit)
		}
		var due []Message
		for _, letter := range letters {
			if wanted(letter) && (!origins[letter.Origin()] || letter.Sent.Before(started)) {
				origins[letter.Origin()] = true
				due = append(due, letter)
			}
		}
		for _, failure := range s.moveBatch(ctx, due) {
			switch {
			case failure == nil:
				limit--
				moved()
			case errors.Is(failure, ErrUnfit):
				unfit = failure
			default:
				err = failure
			}
		}
		if err != nil {
			return err
		}
	}
	return unfit
}

// Move sends held letters to the request queue in their order, and calls moved after each.
func (s *Scan) Move(ctx context.Context, letters []Message, moved func()) error {
	for _, letter := range letters {
		if err := s.moveBatch(ctx, []Message{letter})[0]; err != nil {
			return err
		}
		moved()
	}
	return nil
}

func (s *Scan) moveBatch(ctx context.Context, letters []Message) []error {
	failures := make([]error, len(letters))
	requests := s.set.Requests
	var moves sync.WaitGroup
	for i, letter := range letters {
		moves.Go(func() {
			failures[i] = requests.Send(ctx, letter.Copy(requests.MaxBytes, ""))
			if failures[i] == nil {
				failures[i] = s.Drop(ctx, letter)
			}
		})
		if requests.FIFO() {
			moves.Wait() // to keep their order
			if failures[i] != nil && !errors.Is(failures[i], ErrUnfit) {
				return failures[:i+1] // or later letters would overtake this one
			}
		}
	}
	moves.Wait()
	return failures
}
