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
)

// evidence is what the workers left behind, by transaction id.
type evidence map[string]*traces

type traces struct {
	rows        int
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

func (s *stack) gather() evidence {
	e := evidence{}
	for _, row := range s.db.query("SELECT note, count(*) FROM {log} GROUP BY note") {
		e.of(row[0]).rows, _ = strconv.Atoi(row[1])
	}
	for id, result := range s.db.storedResults() {
		e.of(id).stored = &result
	}
	visible, _ := s.exported()
	for id, files := range visible {
		e.of(id).files, e.of(id).exported = files, s.lines(files)
	}
	for _, body := range s.take(s.Results) {
		var result txn.Result
		s.must(json.Unmarshal([]byte(body), &result))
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

// report names the transactions that broke each guarantee.
type report struct {
	transactions, failed, results int
	// lost lack their result, their rows, their files or their dead letter.
	lost, twice []string
	// contradictory have results that disagree with each other, the ledger, the tables or the dead-letter queue.
	contradictory []string
	// unexpected have an outcome that their actions do not call for.
	unexpected []string
	unrecorded []string
}

func (e evidence) check(sent []sentTransaction) report {
	r := report{transactions: len(sent)}
	for _, tx := range sent {
		found := e.of(tx.id)
		note := func(list *[]string, broken bool) {
			if broken {
				*list = append(*list, tx.id)
			}
		}
		note(&r.unrecorded, found.stored == nil)
		r.results += len(found.published)
		if len(found.published) == 0 {
			note(&r.lost, true)
			continue
		}
		first := found.published[0]
		differs := func(other txn.Result) bool { return canonical(other) != canonical(first) }
		disagrees := slices.ContainsFunc(found.published, differs) || found.stored != nil && differs(asPublished(*found.stored))
		note(&r.unexpected, !slices.Contains(tx.outcomes, outcome(first)))
		if first.Status != txn.Succeeded {
			r.failed++
			note(&r.lost, found.deadLetters == 0)
			note(&r.contradictory, disagrees || found.rows > 0 || len(found.files) > 0)
			continue
		}
		var files []string
		var exported int
		if tx.exports {
			files, exported = first.ActionResults[1].Export.Files, itemCount
		}
		note(&r.lost, found.rows < tx.rows || found.exported < exported ||
			slices.ContainsFunc(files, func(file string) bool { return !slices.Contains(found.files, file) }))
		note(&r.twice, found.rows > tx.rows || found.exported > exported || len(found.files) > len(files))
		note(&r.contradictory, disagrees || found.deadLetters > 0)
	}
	return r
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
	return result.Encode(1 << 20)
}

func (r report) clean() bool {
	return len(slices.Concat(r.lost, r.twice, r.contradictory, r.unexpected, r.unrecorded)) == 0
}

func (r report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d transactions, of which %d failed; %d results", r.transactions, r.failed, r.results)
	line := func(what string, ids []string) {
		fmt.Fprintf(&text, "\n%6d %s %s", len(ids), what, strings.Join(ids[:min(len(ids), 5)], " "))
	}
	line("lost", r.lost)
	line("applied twice", r.twice)
	line("with contradictory results", r.contradictory)
	line("with an unexpected outcome", r.unexpected)
	line("missing from the ledger", r.unrecorded)
	return text.String()
}

func TestCheckerSeesEachBrokenGuarantee(t *testing.T) {
	success, failure := txn.Result{Status: txn.Succeeded}, txn.Result{Status: txn.Failed, Error: &txn.Error{Code: txn.SQLError}}
	export := txn.Result{Status: txn.Succeeded, ActionResults: []txn.ActionResult{{}, {Export: &txn.ExportResult{Files: []string{"f"}}}}}
	exported := func(rows int, files ...string) *traces {
		return &traces{rows: 1, stored: &export, published: []txn.Result{export}, files: files, exported: rows}
	}
	e := evidence{
		"export":       exported(itemCount, "f"),
		"export-short": exported(itemCount-1, "f"),
		"export-long":  exported(itemCount+1, "f"),
		"sound":        {rows: 1, stored: &success, published: []txn.Result{success, success}},
		"no-result":    {rows: 1, stored: &success},
		"no-rows":      {stored: &success, published: []txn.Result{success}},
		"no-letter":    {stored: &failure, published: []txn.Result{failure}},
		"doubled":      {rows: 2, stored: &success, published: []txn.Result{success}},
		"two-minds":    {rows: 1, stored: &success, published: []txn.Result{success, failure}},
		"half-failed":  {rows: 1, stored: &failure, published: []txn.Result{failure}, deadLetters: 1},
		"dead":         {rows: 1, stored: &success, published: []txn.Result{success}, deadLetters: 1},
	}
	var sent []sentTransaction
	for _, id := range slices.Sorted(maps.Keys(e)) {
		sent = append(sent, sentTransaction{id: id, rows: 1, exports: strings.HasPrefix(id, "export"), outcomes: []string{"SUCCEEDED"}})
	}
	r := e.check(sent)
	equal(t, "lost", fmt.Sprint(r.lost), "[export-short no-letter no-result no-rows]")
	equal(t, "applied twice", fmt.Sprint(r.twice), "[doubled export-long]")
	equal(t, "contradictory", fmt.Sprint(r.contradictory), "[dead half-failed two-minds]")
	equal(t, "unexpected", fmt.Sprint(r.unexpected), "[half-failed no-letter]")
}
