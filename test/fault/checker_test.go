//go:build unix

package fault

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/awsemu"
	"github.com/depot/depot/test/harness"
)

// order is a transaction that the soak sent. Each appends rows that hold its id, so that a second apply shows.
type order struct {
	id   string
	rows int
	// outcomes are those that it may have.
	outcomes []string
	exports  bool
}

func (s *soak) send(count int) {
	for range count {
		o := order{id: fmt.Sprint("t", len(s.sent)), rows: 1, outcomes: []string{"SUCCEEDED"}}
		actions := []string{appendNote(o.id)}
		switch n := s.dice.IntN(100); {
		case n < 8:
			o.rows, actions = 2, append(actions, sleep(10), upsert("p.Count", fmt.Sprintf(`{"id":%d,"count":%d}`, n, len(s.sent))), appendNote(o.id))
		case n < 16:
			o.rows, actions = 5, []string{s.appendFile(o.id, 5)}
		case n < 18:
			o.rows, actions = manyRows, []string{s.appendFile(o.id, manyRows)}
		case n < 22:
			o.exports, actions = true, append(actions, s.export("p.Item", o.id, 30))
		case n < 26:
			o.outcomes, actions = []string{"DUPLICATE_ID"}, append(actions, upsert("p.Count", `{"id":1},{"id":1}`))
		case n < 31: // A second run of this one would as likely as not end the other way.
			o.outcomes, actions = []string{"SUCCEEDED", "SQL_ERROR"}, append(actions, call("p.Gamble"))
		}
		s.sent = append(s.sent, o)
		s.Send(request(o.id, actions...))
		// A new message rightly runs a failed id again, so only those with one outcome are sent twice.
		if s.dice.IntN(20) == 0 && len(o.outcomes) == 1 && s.resends {
			s.Send(request(o.id, actions...))
		}
	}
}

// evidence is what the workers left behind, by transaction id.
type evidence map[string]*traces

type traces struct {
	rows        int
	files       []string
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

func (s *stack) gather() evidence {
	e := evidence{}
	decode := func(text string) (result txn.Result) {
		s.must(json.Unmarshal([]byte(text), &result))
		return result
	}
	for _, row := range harness.Query(s.t, s.admin, "SELECT note, count(*) FROM shop.p_log GROUP BY note") {
		e.of(row[0]).rows, _ = strconv.Atoi(row[1])
	}
	for _, row := range harness.Query(s.t, s.admin, "SELECT id, result FROM shop."+ledger) {
		e.of(row[0]).stored = new(decode(row[1]))
	}
	visible, _ := s.exported()
	for id, files := range visible {
		e.of(id).files = files
	}
	for _, body := range s.take(s.Results) {
		result := decode(body)
		e.of(result.ID).published = append(e.of(result.ID).published, result)
	}
	for _, body := range s.take(s.DeadLetters) {
		request, err := txn.Parse([]byte(body))
		s.must(err)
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

// verdict names the transactions that broke each promise.
type verdict struct {
	transactions, failed, results int
	// lost lack their result, their rows, their files or their dead letter.
	lost, twice []string
	// contradictory have results that disagree with each other, the ledger, the tables or the dead-letter queue.
	contradictory []string
	// unexpected have an outcome that their actions do not call for.
	unexpected []string
	unrecorded []string
}

func (e evidence) judge(sent []order) verdict {
	v := verdict{transactions: len(sent)}
	for _, o := range sent {
		found := e.of(o.id)
		note := func(list *[]string, broken bool) {
			if broken {
				*list = append(*list, o.id)
			}
		}
		note(&v.unrecorded, found.stored == nil)
		v.results += len(found.published)
		if len(found.published) == 0 {
			note(&v.lost, true)
			continue
		}
		first := found.published[0]
		differs := func(other txn.Result) bool { return essence(other) != essence(first) }
		disagrees := slices.ContainsFunc(found.published, differs) || found.stored != nil && differs(*found.stored)
		note(&v.unexpected, !slices.Contains(o.outcomes, outcome(first)))
		if first.Status != txn.Succeeded {
			v.failed++
			note(&v.lost, found.deadLetters == 0)
			note(&v.contradictory, disagrees || found.rows > 0 || len(found.files) > 0)
			continue
		}
		var files []string
		if o.exports {
			files = first.ActionResults[1].Export.Files
		}
		note(&v.lost, found.rows < o.rows || slices.ContainsFunc(files, func(file string) bool { return !slices.Contains(found.files, file) }))
		note(&v.twice, found.rows > o.rows || len(found.files) > len(files))
		note(&v.contradictory, disagrees || found.deadLetters > 0)
	}
	return v
}

// essence is what every result of one id must share. A failed id may rightly run again, at another time.
func essence(result txn.Result) string {
	if result.Status != txn.Succeeded {
		return outcome(result)
	}
	result.Replayed = false
	return result.Encode(1 << 20)
}

func (v verdict) clean() bool {
	return len(slices.Concat(v.lost, v.twice, v.contradictory, v.unexpected, v.unrecorded)) == 0
}

func (v verdict) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d transactions, of which %d failed; %d results", v.transactions, v.failed, v.results)
	line := func(what string, ids []string) {
		fmt.Fprintf(&text, "\n%6d %s %s", len(ids), what, strings.Join(ids[:min(len(ids), 5)], " "))
	}
	line("lost", v.lost)
	line("applied twice", v.twice)
	line("with contradictory results", v.contradictory)
	line("with an unexpected outcome", v.unexpected)
	line("missing from the ledger", v.unrecorded)
	return text.String()
}

func TestCheckerSeesEachBrokenPromise(t *testing.T) {
	success, failure := txn.Result{Status: txn.Succeeded}, txn.Result{Status: txn.Failed, Error: &txn.Error{Code: txn.SQLError}}
	e := evidence{
		"sound":       {rows: 1, stored: &success, published: []txn.Result{success, success}},
		"no-result":   {rows: 1, stored: &success},
		"no-rows":     {stored: &success, published: []txn.Result{success}},
		"no-letter":   {stored: &failure, published: []txn.Result{failure}},
		"doubled":     {rows: 2, stored: &success, published: []txn.Result{success}},
		"two-minds":   {rows: 1, stored: &success, published: []txn.Result{success, failure}},
		"half-failed": {rows: 1, stored: &failure, published: []txn.Result{failure}, deadLetters: 1},
		"dead":        {rows: 1, stored: &success, published: []txn.Result{success}, deadLetters: 1},
	}
	var sent []order
	for _, id := range slices.Sorted(maps.Keys(e)) {
		sent = append(sent, order{id: id, rows: 1, outcomes: []string{"SUCCEEDED"}})
	}
	v := e.judge(sent)
	equal(t, "lost", fmt.Sprint(v.lost), "[no-letter no-result no-rows]")
	equal(t, "applied twice", fmt.Sprint(v.twice), "[doubled]")
	equal(t, "contradictory", fmt.Sprint(v.contradictory), "[dead half-failed two-minds]")
	equal(t, "unexpected", fmt.Sprint(v.unexpected), "[half-failed no-letter]")
}
