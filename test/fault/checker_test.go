//go:build unix

package fault

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/awsemu"
)

// evidence is what the workers left behind, by transaction id.
type evidence map[string]*traces

type traces struct {
	rows        int
	rejects     int
	files       []string
	exported    int // rows in the files
	stored      *txn.Result
	published   []txn.Result
	deadLetters int
}

func (e evidence) of(id string) *traces {
	if e[id] == nil {
		e[id] = &traces{}
	}
	return e[id]
}

// collect takes what the workers have published so far.
func (s *soak) collect() {
	for _, body := range s.take(s.Results) {
		var result txn.Result
		s.must(json.Unmarshal([]byte(body), &result))
		s.published = append(s.published, result)
	}
	s.deadLetters = append(s.deadLetters, s.take(s.DeadLetters)...)
}

// check compares what the workers did with what was sent.
func (s *soak) check() (r report) {
	e := s.gather(&r)
	e.check(s.sent, &r)
	s.checkUploads(e, &r)
	for _, table := range []orderedTable{s.ordered, s.mirror, s.latest} {
		s.checkOrder(table, &r)
	}
	s.checkCursors(&r)
	if s.application != nil {
		s.checkApplication(e, &r)
	}
	return r
}

func (s *soak) gather(r *report) evidence {
	e := evidence{}
	for note, rows := range s.numbers("SELECT note, count(*) FROM {log} GROUP BY note") {
		e.of(note).rows = rows
	}
	for id, rows := range s.numbers("SELECT transaction_id, count(*) FROM {rejects} GROUP BY transaction_id") {
		e.of(id).rejects = rows
	}
	for id, result := range s.db.storedResults() {
		e.of(id).stored = &result
	}
	visible, _ := s.exported()
	for id, files := range visible {
		e.of(id).files, e.of(id).exported = files, s.lines(files)
	}
	for _, result := range s.published {
		e.of(result.ID).published = append(e.of(result.ID).published, result)
	}
	for _, body := range s.deadLetters {
		request, err := txn.Parse([]byte(body))
		r.note(unexpected, "the dead letter "+body, err != nil) // No event should fail.
		e.of(request.ID).deadLetters++
	}
	return e
}

// take empties a queue, and gives the bodies.
func (s *stack) take(queue awsemu.Queue) (bodies []string) {
	for {
		reply, err := s.SQS.ReceiveMessage(s.t.Context(), &sqs.ReceiveMessageInput{QueueUrl: &queue.URL, MaxNumberOfMessages: 10})
		s.must(err)
		if len(reply.Messages) == 0 {
			return bodies
		}
		var receipts []types.DeleteMessageBatchRequestEntry
		for i, message := range reply.Messages {
			bodies = append(bodies, *message.Body)
			receipts = append(receipts, types.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: message.ReceiptHandle})
		}
		_, err = s.SQS.DeleteMessageBatch(s.t.Context(), &sqs.DeleteMessageBatchInput{QueueUrl: &queue.URL, Entries: receipts})
		s.must(err)
	}
}

// A violation is a way to break the guarantees.
type violation int

const (
	// lost lack their result, their rows, their files or their dead letter.
	lost violation = iota
	doubled
	misordered
	// contradictory have results that disagree with each other, the ledger, the tables or the dead-letter queue.
	contradictory
	// unexpected have an outcome that their actions do not call for.
	unexpected
	unrecorded
	lostWrite
	diverged
	lostRejects
	doubledRejects
)

var violationNames = [...]string{
	lost:           "lost",
	doubled:        "applied twice",
	misordered:     "applied out of order",
	contradictory:  "with contradictory results",
	unexpected:     "with an unexpected outcome",
	unrecorded:     "missing from the ledger",
	lostWrite:      "accounts that lost a write of the application's",
	diverged:       "rows of a replica that differ from its source",
	lostRejects:    "with rejects lost",
	doubledRejects: "with rejects doubled",
}

// report names the transactions, files or rows that show each violation.
type report [len(violationNames)][]string

func (r *report) note(v violation, subject string, happened bool) {
	if happened {
		r[v] = append(r[v], subject)
	}
}

func (e evidence) check(sent []sentTransaction, r *report) {
	for _, tx := range sent {
		found := e.of(tx.id)
		r.note(unrecorded, tx.id, found.stored == nil)
		if len(found.published) == 0 {
			r.note(lost, tx.id, true)
			continue
		}
		first := found.published[0]
		differs := func(other txn.Result) bool { return canonical(other) != canonical(first) }
		disagrees := slices.ContainsFunc(found.published[1:], differs) || found.stored != nil && differs(asPublished(*found.stored))
		r.note(unexpected, tx.id, !slices.Contains(tx.outcomes, outcome(first)))
		if first.Status != txn.Succeeded {
			r.note(lost, tx.id, found.deadLetters == 0)
			r.note(contradictory, tx.id, disagrees || found.rows > 0 || found.rejects > 0 || len(found.files) > 0)
			continue
		}
		var files []string
		var exported int
		if tx.exports {
			files, exported = first.ActionResults[1].Export.Files, itemCount
		}
		r.note(lost, tx.id, found.rows < tx.rows || found.exported < exported ||
			slices.ContainsFunc(files, func(file string) bool { return !slices.Contains(found.files, file) }))
		r.note(doubled, tx.id, found.rows > tx.rows || found.exported > exported || len(found.files) > len(files))
		r.note(lostRejects, tx.id, found.rejects < tx.rejects)
		r.note(doubledRejects, tx.id, found.rejects > tx.rejects)
		miscounted := tx.rejects > 0 && first.ActionResults[0].Counts.Rejected != int64(tx.rejects)
		r.note(contradictory, tx.id, disagrees || miscounted || found.deadLetters > 0)
	}
}

// asPublished leaves out what the ledger keeps only for depot status.
func asPublished(stored txn.Result) txn.Result {
	stored.Targets, stored.Files = nil, nil
	return stored
}

// canonical is what every result of one id must share. A failed id may rightly run again, at another time.
func canonical(result txn.Result) string {
	if result.Status != txn.Succeeded {
		return outcome(result)
	}
	result.Replayed = false
	return encoded(result)
}

func (r report) clean() bool { return len(slices.Concat(r[:]...)) == 0 }

func (r report) String() string {
	var text strings.Builder
	for v, subjects := range r {
		fmt.Fprintf(&text, "%7d %s %s\n", len(subjects), violationNames[v], strings.Join(subjects[:min(len(subjects), 5)], ", "))
	}
	return text.String()
}
