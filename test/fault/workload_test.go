//go:build unix

package fault

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/depot/depot/internal/catalog"
)

// A kind is one sort of transaction in the soak's workload.
type kind struct {
	name string
	// onPostgres is its share of 1,000 transactions, and onSnowflake of 100.
	onPostgres, onSnowflake int
	// isNew is true if the released binary cannot run it.
	isNew bool
	send  func(*soak)
}

var (
	inlineKind      = kind{"inline rows", 700, 55, false, func(s *soak) { s.submitWithNote(s.next()) }}
	randomKind      = kind{"failing at random", 10, 4, false, (*soak).sendRandomFailure}
	readChangesKind = kind{"a read of changes by cursor", 10, 2, true, (*soak).readChanges}
)

var kinds = []kind{
	inlineKind,
	{"several actions and a procedure", 10, 5, false, (*soak).sendSeveralActions},
	{"a small file", 30, 5, false, func(s *soak) { s.sendFile(5) }},
	{"a file of 8,000 rows", 1, 1, false, func(s *soak) { s.sendFile(manyRows) }},
	{"an export", 10, 3, false, (*soak).sendExport},
	{"failing always", 10, 3, false, (*soak).sendFailure},
	randomKind,
	{"a file with rejects", 20, 3, true, (*soak).sendRejects},
	{"an upload to a trigger that appends", 25, 3, false, (*soak).uploadAppend},
	{"an upload to an ordered trigger", 25, 5, true, (*soak).uploadOrdered},
	{"an upload to a DMS trigger", 5, 2, false, (*soak).uploadDMS},
	{"rows with orderBy, shuffled", 40, 3, true, (*soak).sendLatest},
	{"changes to a replica's source", 50, 4, false, (*soak).sendChanges},
	readChangesKind,
	{"a read of a folder by cursor", 4, 2, true, (*soak).readFolder},
	{"a patch of the application's rows", 40, 0, false, (*soak).patchAccount},
	{"a read and write of the application's rows", 10, 0, true, (*soak).chargeAccount},
}

func (k kind) share(e *engine) int {
	if e.name == catalog.Snowflake {
		return k.onSnowflake
	}
	return k.onPostgres
}

// sentTransaction is a request that the soak sent. Each appends rows that hold its id, so that a second apply shows.
type sentTransaction struct {
	id            string
	rows, rejects int
	// outcomes are those that it may have.
	outcomes []string
	exports  bool
}

// items are the rows of p.Item, which every export reads.
const (
	items     = `{"id":"1","name":"one"},{"id":"2","name":"two"},{"id":"3","name":"three"}`
	itemCount = 3
)

// send draws kinds without replacement, so that a short run has the rare ones too.
func (s *soak) send(count int) {
	for range count {
		if len(s.undrawn) == 0 {
			for _, k := range s.kinds {
				if s.upgraded || !k.isNew {
					s.undrawn = append(s.undrawn, slices.Repeat([]kind{k}, k.share(s.engine))...)
				}
			}
			shuffle(s, s.undrawn)
		}
		s.sendKind(s.undrawn[0])
		s.undrawn = s.undrawn[1:]
	}
	s.flush()
}

func (s *soak) sendKind(k kind) {
	k.send(s)
	s.sentByKind[k.name]++
}

func shuffle[T any](s *soak, list []T) {
	s.random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}

// flush sends the outbox, and mixes into it three in four of the delayed messages, in any order.
func (s *soak) flush() {
	shuffle(s, s.delayed)
	s.delayed = slices.DeleteFunc(s.delayed, func(body string) bool {
		due := s.random.IntN(4) > 0
		if due {
			s.outbox = slices.Insert(s.outbox, s.random.IntN(len(s.outbox)+1), body)
		}
		return due
	})
	for bodies := range slices.Chunk(s.outbox, 10) {
		batch := &sqs.SendMessageBatchInput{QueueUrl: &s.Requests.URL}
		for i, body := range bodies {
			batch.Entries = append(batch.Entries, types.SendMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), MessageBody: &body})
		}
		reply, err := s.SQS.SendMessageBatch(s.t.Context(), batch)
		s.must(err)
		equal(s.t, "messages that SQS refused", len(reply.Failed), 0)
	}
	s.outbox = nil
}

// next is a transaction that appends one row and succeeds.
func (s *soak) next() sentTransaction {
	return sentTransaction{id: fmt.Sprint("t", len(s.sent)), rows: 1, outcomes: []string{"SUCCEEDED"}}
}

func (s *soak) submitWithNote(tx sentTransaction, actions ...string) {
	s.submit(&s.outbox, tx, append([]string{appendNote(tx.id)}, actions...)...)
}

func (s *soak) submit(to *[]string, tx sentTransaction, actions ...string) {
	s.sent = append(s.sent, tx)
	*to = append(*to, request(tx.id, actions...))
	// A new message rightly runs a failed id again, so only those with one outcome are sent twice.
	if s.random.IntN(20) == 0 && len(tx.outcomes) == 1 && s.resends {
		*to = append(*to, request(tx.id, actions...))
	}
}

func (s *soak) sendSeveralActions() {
	tx := s.next()
	tx.rows = 2
	s.submitWithNote(tx, sleep(10), upsert("p.Count", fmt.Sprintf(`{"id":%d,"count":%d}`, s.random.IntN(8), len(s.sent))), appendNote(tx.id))
}

func (s *soak) sendFile(rows int) {
	tx := s.next()
	tx.rows = rows
	s.submit(&s.outbox, tx, s.appendFile(tx.id, rows))
}

func (s *soak) sendExport() {
	tx := s.next()
	tx.exports = true
	s.submitWithNote(tx, s.export("p.Item", tx.id, 30))
}

func (s *soak) sendFailure() {
	tx := s.next()
	tx.outcomes = []string{"DUPLICATE_ID"}
	s.submitWithNote(tx, upsert("p.Count", `{"id":1},{"id":1}`))
}

// A second run of this one would as likely as not end the other way.
func (s *soak) sendRandomFailure() {
	tx := s.next()
	tx.outcomes = []string{"SUCCEEDED", "SQL_ERROR"}
	s.submitWithNote(tx, call("p.Gamble"))
}

// One in four may fail after it has set its rows aside, and must then keep none.
func (s *soak) sendRejects() {
	tx := s.next()
	tx.rows, tx.rejects = 2, 1+s.random.IntN(3)
	uri := s.Put(s.Bucket, "in/"+tx.id+".csv", "note\n"+tx.id+"\n"+strings.Repeat("a,field too many\n", tx.rejects)+tx.id+"\n")
	actions := []string{fmt.Sprintf(`{"operation":"INSERT_RECORD","target":"p.Log","format":"CSV","locationUri":%q,"rejects":{"max":3}}`, uri)}
	if s.random.IntN(4) == 0 {
		tx.outcomes, actions = []string{"SUCCEEDED", "SQL_ERROR"}, append(actions, call("p.Gamble"))
	}
	s.submit(&s.outbox, tx, actions...)
}
