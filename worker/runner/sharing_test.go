package runner_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/worker/runner"
)

// queueUp holds a first transaction in the database until the messages all wait behind it. It gives their
// results, and the largest number of them that shared an Apply.
func queueUp(w world, messages func(process) []runner.Submission, meanwhile func(process, []runner.Submission)) (results []txn.Result, most int) {
	var mutex sync.Mutex
	entered, open := make(chan struct{}), make(chan struct{})
	enter := sync.OnceFunc(func() { close(entered) })
	p := w.start(func(ctx context.Context, _ string, jobs []*dialect.Job, apply func() ([]dialect.Entry, error)) ([]dialect.Entry, error) {
		enter()
		<-open
		mutex.Lock()
		most = max(most, len(jobs))
		mutex.Unlock()
		if w.inPlaceOfApply != nil {
			return w.inPlaceOfApply(ctx, jobs)
		}
		return apply()
	}, catalog.DatasetConfig{Name: "d", Location: "near", Package: dogs})
	first := p.background(p.message("d", write(txn.Delete, "")))
	<-entered
	submissions := messages(p)
	var pending []<-chan txn.Result
	for _, submission := range submissions {
		pending = append(pending, p.background(submission))
	}
	for _, submission := range submissions {
		p.await(submission, func(state txn.Result) bool { return strings.Contains(state.WaitingFor, "pet_dog") })
	}
	meanwhile(p, submissions)
	close(open)
	<-first
	for _, done := range pending {
		results = append(results, <-done)
	}
	return results, most
}

func nothing(process, []runner.Submission) {}

// eachWritesOwnAndShared gives the nth message n+1 rows of its own, so that mixed-up counts would show.
func eachWritesOwnAndShared(p process, n int) (messages []runner.Submission) {
	for i := range n {
		rows := fmt.Sprintf(`{"id": "shared", "name": "%d"}`, i)
		for j := range i + 1 {
			rows += fmt.Sprintf(`, {"id": "%d.%d"}`, i, j)
		}
		messages = append(messages, p.message("d", write(txn.Upsert, rows)))
	}
	return messages
}

func TestSmallTransactionsShareACommit(t *testing.T) {
	w := newWorld(t, postgres, postgres)
	const n = 20
	results, most := queueUp(w, func(p process) []runner.Submission {
		messages := eachWritesOwnAndShared(p, n)
		return append(messages, messages[0]) // a second delivery
	}, nothing)
	if most != n || results[0].Replayed == results[n].Replayed {
		t.Errorf("%d shared a commit, and the two deliveries have replayed %t and %t", most, results[0].Replayed, results[n].Replayed)
	}
	for i, result := range results[:n] {
		if result.Status != txn.Succeeded || result.ActionResults[0].Counts.Affected() != int64(i+2) {
			t.Fatalf("transaction %d gave %+v", i, result)
		}
	}
	// Each saw the one before it, and history tells them apart.
	const history = `SELECT count(DISTINCT _transaction), max(version), count(DISTINCT xmin::text), bool_and(updated > before) FROM
		(SELECT *, xmin, lag(updated) OVER (ORDER BY version) AS before FROM d.pet_dog__history WHERE id = 'shared') AS h`
	if got := fmt.Sprint(harness.Query(t, string(w.near.DSN), history)); got != "[[20 20 1 t]]" {
		t.Errorf("the shared row's history is %s", got)
	}
}

func TestBatchesOfABacklogOverlapAndLoseNothing(t *testing.T) {
	w := newWorld(t, postgres, postgres)
	const n = 600
	results, most := queueUp(w, func(p process) (messages []runner.Submission) {
		for i := range n {
			messages = append(messages, p.message("d", write(txn.Upsert, fmt.Sprintf(`{"id": "%d", "name": "%d"}, {"id": "own%[2]d"}`, i%50, i))))
		}
		return append(messages, messages[:20]...) // second deliveries
	}, nothing)
	var ran int
	for i, result := range results {
		if result.Status != txn.Succeeded || result.ActionResults[0].Counts.Affected() != 2 {
			t.Fatalf("transaction %d gave %+v", i, result)
		} else if !result.Replayed {
			ran++
		}
	}
	const tables = "SELECT count(*), sum(version), (SELECT count(DISTINCT (id, version)) FROM d.pet_dog__history) FROM d.pet_dog"
	if got := fmt.Sprint(ran, most, harness.Query(t, string(w.near.DSN), tables)); got != "600 256 [[650 1200 1200]]" {
		t.Errorf("those that ran, the largest batch, and the rows, versions and history are %s", got)
	}
}

func TestBatchesThatHoldEachOtherUpDoNotTimeOut(t *testing.T) {
	w := newWorld(t, postgres, postgres)
	w.timeout = 4 * time.Second
	var full atomic.Int32
	// No batch reaches the database, where a busy machine could take as long as the limit.
	w.inPlaceOfApply = func(ctx context.Context, jobs []*dialect.Job) (entries []dialect.Entry, err error) {
		if len(jobs) == 256 && full.Add(1) <= 2 {
			<-ctx.Done()
		}
		for _, job := range jobs {
			entries = append(entries, job.Entry)
		}
		return entries, ctx.Err()
	}
	results, _ := queueUp(w, func(p process) (messages []runner.Submission) {
		for range 2 * 256 {
			messages = append(messages, p.message("d", write(txn.Upsert, `{"id": "a"}`)))
		}
		return messages
	}, nothing)
	if i := slices.IndexFunc(results, func(r txn.Result) bool { return r.Status != txn.Succeeded }); i >= 0 {
		t.Errorf("transaction %d gave %v", i, results[i].Error)
	} else if full.Load() != 2 {
		t.Errorf("there were %d full batches", full.Load())
	}
}

func TestEachMemberOfABatchRunsItsOwnActions(t *testing.T) {
	w := newWorld(t, postgres, postgres)
	results, most := queueUp(w, func(p process) (messages []runner.Submission) {
		for i := range 3 {
			messages = append(messages, p.message("d", write(txn.Upsert, fmt.Sprintf(`{"id": "kept%d"}`, i))), p.message("d", write(txn.Delete, `{"id": "absent"}`)),
				p.message("d", write(txn.Patch, `{"id": "absent", "name": "A"}`)))
		}
		return messages
	}, nothing)
	for i, result := range results {
		if want := []txn.Counts{{Inserted: 1}, {NotFound: 1}, {NotFound: 1}}[i%3]; result.Status != txn.Succeeded || *result.ActionResults[0].Counts != want {
			t.Errorf("transaction %d gave %+v, want %+v", i, result, want)
		}
	}
	if got := fmt.Sprint(harness.Query(t, string(w.near.DSN), "SELECT count(*), count(DISTINCT xmin::text) FROM d.pet_dog")); got != "[[3 1]]" || most != len(results) {
		t.Errorf("%d shared a commit, and the rows and their commits number %s", most, got)
	}
}

func TestTransactionsInCompanyStillFailAlone(t *testing.T) {
	w := newWorld(t, postgres, postgres)
	results, most := queueUp(w, func(p process) []runner.Submission {
		return append(eachWritesOwnAndShared(p, 5),
			p.message("d", write(txn.Upsert, `{"id": "twice"}, {"id": "twice"}`)),
			p.message("d", write(txn.Upsert, `{"id": "bad", "price": "much"}`)))
	}, func(p process, messages []runner.Submission) {
		must(t, p.Cancel(t.Context(), "d", messages[4].Request.ID))
	})
	var got []string
	for _, result := range results {
		if got = append(got, string(result.Status)); result.Error != nil {
			got[len(got)-1] = string(result.Error.Code)
		}
	}
	if want := "SUCCEEDED SUCCEEDED SUCCEEDED SUCCEEDED CANCELLED DUPLICATE_ID INVALID_VALUE"; strings.Join(got, " ") != want || most < 6 {
		t.Errorf("%d tried together, and gave %s", most, got)
	}
	if got := fmt.Sprint(harness.Query(t, string(w.near.DSN), "SELECT count(*), max(version) FROM d.pet_dog")); got != "[[11 4]]" {
		t.Errorf("the table holds %s", got)
	}
}

func TestStatusNamesTheBlockerAndCancelStopsTheWait(t *testing.T) {
	w := newWorld(t, postgres, postgres)
	dataset := catalog.DatasetConfig{Name: "d", Location: "near", Package: dogs + `
pet.Nap: {type: procedure, using: {dog: pet.Dog}, sql: 'SELECT pg_sleep(600)'}`}
	one, other := w.start(nil, dataset), w.start(nil, dataset)
	nap, load := one.message("d", `{"operation": "CALL", "target": "pet.Nap"}`), other.message("d", write(txn.Upsert, `{"id": "a"}`))
	napping := one.background(nap)
	sleeper := other.await(nap, func(state txn.Result) bool { return state.Phase == txn.PhaseExecute })
	loading := other.background(load)
	waiting := one.await(load, func(state txn.Result) bool { return strings.Contains(state.WaitingFor, "lock") })
	if !strings.Contains(waiting.WaitingFor, sleeper.Query+" (depot "+nap.Request.ID) || waiting.Worker == "" || waiting.Attempt != 1 {
		t.Errorf("the waiting transaction shows %+v", waiting.Progress)
	}
	must(t, other.Cancel(t.Context(), "d", nap.Request.ID))
	if napped, loaded := <-napping, <-loading; napped.Status != txn.Cancelled || loaded.Status != txn.Succeeded {
		t.Errorf("got %s and %s", napped.Status, loaded.Status)
	}
}

func TestCancelStopsEveryCopyThatAWorkerHolds(t *testing.T) {
	w := newWorld(t, postgres, postgres)
	p := w.start(nil, catalog.DatasetConfig{Name: "d", Location: "near", Package: dogs + `
pet.Nap: {type: procedure, using: {dog: pet.Dog}, sql: 'SELECT pg_sleep(20)'}`})
	nap := p.message("d", `{"operation": "CALL", "target": "pet.Nap"}`)
	again := nap
	again.Message += " again"
	first := p.background(nap)
	p.await(nap, func(state txn.Result) bool { return state.Phase == txn.PhaseExecute })
	second := p.background(again)
	time.Sleep(time.Second) // It has had its first report, and the next is not soon.
	must(t, p.Cancel(t.Context(), "d", nap.Request.ID))
	if first, second := <-first, <-second; first.Status != txn.Cancelled || second.Status != txn.Cancelled {
		t.Errorf("got %s and %s", first.Status, second.Status)
	}
}

func TestOfTwoExportsToOneFolderOnlyOneSucceeds(t *testing.T) {
	w := newWorld(t, postgres, postgres)
	committed, promote := make(chan struct{}), make(chan struct{})
	commit := sync.OnceFunc(func() { close(committed) })
	p := w.start(func(_ context.Context, _ string, _ []*dialect.Job, apply func() ([]dialect.Entry, error)) ([]dialect.Entry, error) {
		defer func() { commit(); <-promote }()
		return apply()
	}, catalog.DatasetConfig{Name: "d", Location: "near", Package: dogs})
	export := func() runner.Submission {
		return p.message("d", `{"operation": "EXPORT", "source": "pet.Dog", "format": "CSV", "locationUri": "s3://files/out"}`)
	}
	first, second := p.background(export()), export()
	<-committed
	waiting := p.background(second)
	p.await(second, func(state txn.Result) bool { return state.Status == txn.Running })
	close(promote)
	if first, second := <-first, <-waiting; first.Status != txn.Succeeded || second.Error == nil || second.Error.Code != txn.ExportExists {
		t.Errorf("got %s, and then %s %v", first.Status, second.Status, second.Error)
	}
}
