package snowflake_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/snowflaketest"
	"github.com/depot/depot/worker/control"
)

// traffic is what reaches the emulator from the moment that it is made.
type traffic struct {
	server      *snowflaketest.Server
	firstLogins int

	mu         sync.Mutex
	statements []string
}

// watchTraffic calls before, if it is not nil, ahead of each statement.
func watchTraffic(t *testing.T, before func(sql string)) *traffic {
	server := snowflaketest.Emulator(t)
	tr := &traffic{server: server, firstLogins: server.Logins()}
	server.Intercept(t, func(sql string) error {
		tr.mu.Lock()
		tr.statements = append(tr.statements, sql)
		tr.mu.Unlock()
		if before != nil {
			before(sql)
		}
		return nil
	})
	return tr
}

func (tr *traffic) logins() int { return tr.server.Logins() - tr.firstLogins }

func (tr *traffic) sent(matches func(sql string) bool) []string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(tr.statements), func(sql string) bool { return !matches(sql) })
}

func isBlock(sql string) bool { return strings.HasPrefix(sql, "DECLARE") }

func anyStatement(string) bool { return true }

func upsertDog(id string, age int) string {
	return fmt.Sprintf(`{operation: UPSERT, target: pet.Dog, data: [{id: %s, age: %d}]}`, id, age)
}

// runQueued holds the first block back until the status store shows all of the transactions, and gives their results.
func (f fixture) runQueued(count int, edit func(i int, request *txn.Request)) (*traffic, []txn.Result) {
	queued := make(chan struct{})
	open := sync.OnceFunc(func() { close(queued) })
	tr := watchTraffic(f.T, func(sql string) {
		if isBlock(sql) {
			<-queued
		} else if strings.Count(sql, "'queued ") >= 2*count {
			open()
		}
	})
	results := make([]txn.Result, count)
	var running sync.WaitGroup
	for i := range results {
		submission := f.submission(fmt.Sprint("queued ", i), upsertDog(fmt.Sprint("d", i%(count/2)), i))
		edit(i, &submission.Request)
		running.Go(func() {
			var err error
			if results[i], err = f.runner.Run(f.Context(), submission); err != nil {
				f.Error(err)
			}
		})
	}
	running.Wait()
	return tr, results
}

func TestQueuedTransactionsShareBlocksAndLogins(t *testing.T) {
	f := deployed(t, snowflaketest.Emulator(t).Executor(), dogs)
	tr, results := f.runQueued(100, func(_ int, request *txn.Request) { request.Tags = map[string]string{"team": "a"} })
	if blocks, logins := len(tr.sent(isBlock)), tr.logins(); blocks > 3 || logins > 4 {
		t.Errorf("%d blocks and %d logins, want at most 3, and one login more for the status store", blocks, logins)
	}
	var inserted, updated int64
	for _, result := range results {
		counts := result.ActionResults[0].Counts
		equal(t, "the rows of "+result.ID, counts.Inserted+counts.Updated, 1)
		inserted, updated = inserted+counts.Inserted, updated+counts.Updated
		stored, err := f.engine.Lookup(t.Context(), f.dataset, result.ID)
		f.must(err)
		equal(t, "the stored counts", stored.Entry.Result.ActionResults[0].Counts, counts)
	}
	equal(t, "inserts and updates", []int64{inserted, updated}, []int64{50, 50})
	f.wantRows("SELECT COUNT(*), COUNT(DISTINCT _TRANSACTION), MAX(VERSION) FROM PET_HISTORY.DOG", "100|100|2")
}

func TestOtherTagsGetAnotherBlock(t *testing.T) {
	f := deployed(t, snowflaketest.Emulator(t).Executor(), dogs)
	tr, _ := f.runQueued(12, func(i int, request *txn.Request) { request.Tags = map[string]string{"team": fmt.Sprint(i % 2)} })
	for _, block := range tr.sent(isBlock) {
		var teams [2]bool
		for i := range 12 {
			teams[i%2] = teams[i%2] || strings.Contains(block, fmt.Sprintf("'queued %d'", i))
		}
		if teams[0] == teams[1] {
			t.Errorf("a block has the teams %v", teams)
		}
	}
}

func TestReplayInABatchLeavesTheOthersToRun(t *testing.T) {
	f := deployed(t, snowflaketest.Executor(t), visits)
	jobs := []*dialect.Job{f.job(oneVisit), f.job(oneVisit), f.job(oneVisit)}
	for i, job := range jobs {
		job.Entry.Result.ID = fmt.Sprint("visit ", i)
	}
	_, err := f.engine.Apply(t.Context(), jobs[1])
	f.must(err)
	entries, err := f.engine.Apply(t.Context(), jobs...)
	f.must(err)
	for i, entry := range entries {
		equal(t, "the entry", fmt.Sprintln(entry.Result.ID, entry.Result.Replayed, *entry.Result.ActionResults[0].RowsAffected), fmt.Sprintln("visit", i, i == 1, 1))
	}
	f.wantRows("SELECT COUNT(*) FROM PET.VISIT", "3")
}

func TestSmallTransactionIsOneLoginAndTwoRequests(t *testing.T) {
	f := deployed(t, snowflaketest.Emulator(t).Executor(), dogs)
	tr := watchTraffic(t, nil)
	_, err := f.engine.Apply(t.Context(), f.job(oneDog))
	f.must(err)
	equal(t, "logins and requests", []int{tr.logins(), len(tr.sent(anyStatement))}, []int{1, 2})
	equal(t, "the block's queries", len(query.FindAllString(tr.sent(isBlock)[0], -1)), 12)
}

func TestRowValuesStayOutOfTheQueryHistory(t *testing.T) {
	f := deployed(t, snowflaketest.Emulator(t).Executor(), dogs)
	tr := watchTraffic(t, nil)
	f.counts(`{operation: UPSERT, target: pet.Dog, data: [{id: secret, name: "a secret's\\ ?"}]}`, txn.Counts{Inserted: 1})
	f.fails(txn.Error{Code: txn.InvalidValue, Message: "secret", Line: 1, Column: "age"}, `{operation: UPSERT, target: pet.Dog, data: [{id: a, age: secret}]}`)
	equal(t, "statements with a value", tr.sent(func(sql string) bool { return strings.Contains(sql, "secret") }), nil)
	f.wantRows("SELECT NAME FROM PET.DOG", `a secret's\ ?`)
}

func TestPruningFollowsOnlyATransaction(t *testing.T) {
	f := deployed(t, snowflaketest.Emulator(t).Executor(), dogs)
	tr := watchTraffic(t, nil)
	tried, err := control.New(f.runner).Prune(t.Context(), f.dataset)
	f.must(err)
	equal(t, "whether it was tried, and the statements", fmt.Sprint(tried, len(tr.sent(anyStatement))), "false 0")

	f.counts(oneDog, txn.Counts{Inserted: 1})
	tried, err = control.New(f.runner).Prune(t.Context(), f.dataset)
	f.must(err)
	equal(t, "whether it was tried", tried, true)
}

// query matches the start of each of a block's statements that Snowflake compiles, but for those after a failure.
var query = regexp.MustCompile(`(?m)^ {0,2}(CREATE|INSERT INTO|UPDATE|DELETE FROM|MERGE|BEGIN TRANSACTION|COMMIT|\w+ := \(SELECT)\b`)

func TestBadTransactionCostsItsBatchAFewBlocks(t *testing.T) {
	f := deployed(t, snowflaketest.Emulator(t).Executor(), dogs)
	tr, results := f.runQueued(50, func(i int, request *txn.Request) {
		if i == 20 {
			request.Actions[0].Data = []byte(`[{"id": "twice"}, {"id": "twice"}]`)
		}
	})
	for i, result := range results {
		equal(t, "whether "+result.ID+" failed", result.Status == txn.Failed, i == 20)
	}
	blocks := len(tr.sent(isBlock))
	if t.Log(blocks, "blocks"); blocks > 25 {
		t.Errorf("%d blocks", blocks)
	}
}
