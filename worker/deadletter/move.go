package deadletter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/txn"
)

// MoveAll redrives up to limit of the dataset's letters, and calls moved after each. unseen is as in a Listing.
func (q Queue) MoveAll(ctx context.Context, limit int, moved func()) (unseen int, err error) {
	scan, err := q.queues.Scan(ctx)
	if err != nil {
		return 0, err
	}
	err = scan.Redrive(ctx, limit, func(m queue.Message) bool { return slices.ContainsFunc(q.read(m), q.covers) }, moved)
	return scan.Unseen(), errors.Join(err, scan.Close(ctx))
}

// Move redrives the letters with the ids, in the queue's order. An id that is missing or ambiguous is an error, and does not stop the others.
func (q Queue) Move(ctx context.Context, ids []string, moved func()) error {
	return q.withChosen(ctx, ids, func(scan *queue.Scan, chosen []queue.Message) error { return scan.Move(ctx, chosen, moved) })
}

// Drop deletes the letter with the id, and any exact repeats of it.
func (q Queue) Drop(ctx context.Context, id string) (dropped int, err error) {
	err = q.withChosen(ctx, []string{id}, func(scan *queue.Scan, chosen []queue.Message) error {
		for _, message := range chosen {
			if others := len(q.read(message)) - 1; others > 0 && id != message.Origin() {
				return fmt.Errorf("the message of %s has %d more files: to drop them all, give its message id, %s", txn.Quote(id), others, message.Origin())
			}
			if err := scan.Drop(ctx, message); err != nil {
				return err
			}
			dropped++
		}
		return nil
	})
	return dropped, err
}

// withChosen sees every letter before it acts on any, since a later one may make an id ambiguous.
func (q Queue) withChosen(ctx context.Context, ids []string, act func(*queue.Scan, []queue.Message) error) (err error) {
	scan, err := q.queues.Scan(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scan.Close(ctx)) }()
	messages, err := scan.All(ctx)
	if err != nil {
		return err
	}
	byID := q.index(messages)
	chosen := map[string]bool{}
	for _, id := range ids {
		if refusal := q.checkMatches(id, byID[id], scan.Unseen()); refusal != nil {
			err = errors.Join(err, refusal)
			continue
		}
		for _, m := range byID[id] {
			chosen[m.message.ID] = true
		}
	}
	return errors.Join(err, act(scan, slices.DeleteFunc(messages, func(m queue.Message) bool { return !chosen[m.ID] })))
}

type match struct {
	message queue.Message
	dataset string
}

// index files each message under its transaction ids and its message id.
func (q Queue) index(messages []queue.Message) map[string][]match {
	byID := map[string][]match{}
	for _, message := range messages {
		for _, letter := range q.read(message) {
			if !q.covers(letter) {
				continue
			}
			for _, id := range slices.Compact([]string{letter.ID, letter.MessageID}) {
				byID[id] = append(byID[id], match{message, letter.Dataset})
			}
		}
	}
	return byID
}

// checkMatches passes only one request and its exact repeats.
func (q Queue) checkMatches(id string, matches []match, unseen int) error {
	if len(matches) == 0 {
		text := "no dead letter has the id " + txn.Quote(id)
		if q.dataset != "" {
			text += " in dataset " + q.dataset
		}
		if unseen > 0 {
			text += ", unless it is out of reach: " + q.DescribeUnseen(unseen)
		}
		return errors.New(text)
	}
	if !slices.ContainsFunc(matches, func(m match) bool { return m.message.Body != matches[0].message.Body }) {
		return nil
	}
	choices := make([]string, len(matches))
	for i, m := range matches {
		choices[i] = fmt.Sprintf("%s in dataset %s", m.message.Origin(), txn.Quote(m.dataset))
	}
	return fmt.Errorf("different dead letters have the id %s: choose with --dataset, or give a message id: %s", txn.Quote(id), strings.Join(choices, ", "))
}

// DescribeUnseen says why some messages were out of reach.
func (q Queue) DescribeUnseen(unseen int) string {
	why := "Another reader may hold them, or SQS's count may lag"
	if q.queues.DeadLetters.FIFO() {
		why = "A FIFO queue shows at most the first ten of each group, so move or drop those to reach the rest"
	}
	return fmt.Sprintf("about %d more could not be seen. %s", unseen, why)
}
