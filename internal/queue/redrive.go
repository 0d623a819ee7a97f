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
	r := redrive{Set: s, started: time.Now(), origins: map[string]bool{}, held: map[string]string{}}
	defer r.release(context.WithoutCancel(ctx))
	var unfit error
	for limit > 0 {
		letters, err := s.DeadLetters.Receive(ctx, limit, redriveWait, redriveLease)
		due, anyNew := r.selectDue(letters)
		if err != nil || !anyNew {
			return errors.Join(err, unfit)
		}
		for i, failure := range r.moveAll(ctx, due) {
			switch {
			case failure == nil:
				delete(r.held, due[i].ID)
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

type redrive struct {
	Set
	started time.Time
	origins map[string]bool // of the letters that were moved
	// held has the receipts of the letters that were received and not moved, by id.
	held map[string]string
}

// selectDue picks the letters to move, and reports whether any is one that this redrive has not had before.
func (r *redrive) selectDue(letters []Message) (due []Message, anyNew bool) {
	for _, letter := range letters {
		anyNew = anyNew || r.held[letter.ID] == ""
		r.held[letter.ID] = letter.Receipt
		if !r.origins[letter.Origin()] || letter.Sent.Before(r.started) {
			r.origins[letter.Origin()] = true
			due = append(due, letter)
		}
	}
	return due, anyNew
}

func (r *redrive) moveAll(ctx context.Context, letters []Message) []error {
	failures := make([]error, len(letters))
	var moves sync.WaitGroup
	for i, letter := range letters {
		moves.Go(func() {
			failures[i] = r.Requests.Send(ctx, letter.Copy(r.Requests.MaxBytes, ""))
			if failures[i] == nil {
				failures[i] = r.DeadLetters.Delete(ctx, letter.Receipt)
			}
		})
		if r.Requests.FIFO() {
			moves.Wait() // to keep their order
		}
	}
	moves.Wait()
	return failures
}

func (r *redrive) release(ctx context.Context) {
	var calls sync.WaitGroup
	for _, receipt := range r.held {
		calls.Go(func() { _ = r.DeadLetters.Hide(ctx, receipt, 0) }) // failing that, the lease ends by itself
	}
	calls.Wait()
}
