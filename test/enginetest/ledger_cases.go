package enginetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

func (f *fixture) status(id string) txn.Result {
	f.Helper()
	result, known, err := control.New(f.runner).Status(f.Context(), f.dataset.Name, id)
	if f.must(err); !known {
		return txn.Result{}
	}
	return result
}

func testIdempotency(t *testing.T, backend Backend) {
	f := deployed(t, backend, petPackage)
	const load = `{operation: INSERT_RECORD, target: pet.Visit, locationUri: "s3://files/visit.json", format: JSON}`
	failed := f.submission("x", load)
	f.wantStatus(f.deliver(failed), txn.Failed, false)
	f.file("visit.json", `{"note": "once"}`)
	f.wantStatus(f.deliver(failed), txn.Failed, true)

	resent := f.submission("x", load)
	result := f.deliver(resent)
	f.wantStatus(result, txn.Succeeded, false)
	equal(f, "the stored result", f.status("x"), result)

	// Neither a file that has gone bad nor the message that once failed can undo the success.
	f.file("visit.json", "{")
	result.Replayed = true
	for _, again := range []runner.Submission{resent, failed, f.submission("x", load)} {
		equal(f, "the replay", f.deliver(again), result)
	}
	for _, other := range []string{oneVisit, `{operation: UPSERT, target: pet.Unknown, data: []}`} {
		if conflict := f.deliver(f.submission("x", other)); conflict.Error == nil || conflict.Error.Code != txn.IDConflict {
			t.Errorf("other actions under the id gave %s %v", conflict.Status, conflict.Error)
		}
	}
	f.wantStatus(f.status("x"), txn.Succeeded, false)
	f.wantRows("pet.Visit", "note", "once")

	// Counts are kept for a replay that asks, and shown only to those who do.
	brief := f.submission("brief", oneVisit)
	brief.Request.IncludeActionResults = false
	equal(f, "unasked action results", f.deliver(brief).ActionResults, nil)
	equal(f, "unasked action results in a poll", f.status("brief").ActionResults, nil)
	equal(f, "a replay's counts", *f.deliver(f.submission("brief", oneVisit)).ActionResults[0].Counts, txn.Counts{Inserted: 1})
}

// testRace has separate processes deliver each id at once, and all write the same new row.
func testRace(t *testing.T, backend Backend) {
	const ids, workers = 6, 3
	f := deployed(t, backend, petPackage)
	var everyone sync.WaitGroup
	var results [ids][workers]txn.Result
	for w := range workers {
		worker := f.with(petPackage)
		for n := range ids {
			submission := f.submission(strconv.Itoa(n),
				fmt.Sprintf(`{operation: INSERT_RECORD, target: pet.Visit, data: [{note: "%d"}]}`, n),
				fmt.Sprintf(`{operation: UPSERT, target: pet.Dog, data: [{id: shared, name: "%d"}]}`, n))
			everyone.Go(func() {
				var err error
				results[n][w], err = worker.runner.Run(t.Context(), submission)
				if err != nil {
					t.Error(err)
				}
			})
		}
	}
	everyone.Wait()
	for n, deliveries := range results {
		ran := slices.DeleteFunc(slices.Clone(deliveries[:]), func(r txn.Result) bool { return r.Status == txn.Succeeded && r.Replayed })
		if len(ran) != 1 || ran[0].Status != txn.Succeeded {
			t.Errorf("id %d: want one success and the others replays of it, got %+v", n, deliveries)
		}
	}
	f.wantRows("pet.Visit", "note", "0", "1", "2", "3", "4", "5")
	f.wantRows("pet.Dog", "id version", "shared|6")
	f.wantRows("pet.Dog history", "version", "1", "2", "3", "4", "5", "6")
}

func testRetention(t *testing.T, backend Backend) {
	f := deployed(t, backend, petPackage)
	forgetful := f.with(petPackage, func(c *catalog.Config) { c.Worker.Retention.Duration = time.Nanosecond })
	submission := f.submission("x", oneVisit)
	f.wantStatus(f.deliver(submission), txn.Succeeded, false)
	_, err := control.New(f.runner).Prune(t.Context(), f.dataset)
	f.must(err)
	f.wantStatus(f.deliver(submission), txn.Succeeded, true)

	f.wantStatus(forgetful.deliver(submission), txn.Succeeded, false)
	f.must(f.engine.Prune(t.Context(), f.dataset, time.Now().Add(time.Hour)))
	equal(f, "the status of a pruned id", f.status("x"), txn.Result{})
	f.wantStatus(f.deliver(submission), txn.Succeeded, false)
	f.wantRows("pet.Visit", "note", "hello", "hello", "hello")
}

func testStatusStore(t *testing.T, backend Backend) {
	f := deployed(t, backend, petPackage)
	ctx, name := t.Context(), f.dataset.Name
	request := func(id, action string) txn.Request { return f.submission(id, action).Request }
	const one, other = "{operation: CALL, target: One}", "{operation: CALL, target: Other}"
	f.must(control.New(f.runner).Announce(ctx, request("unsent", one)))
	f.must(control.New(f.runner).CheckID(ctx, request("unsent", one)))
	if failure, _ := errors.AsType[*txn.Error](control.New(f.runner).CheckID(ctx, request("unsent", other))); failure == nil || failure.Code != txn.IDConflict {
		t.Errorf("other actions under a pending id gave %v", failure)
	}
	f.must(control.New(f.runner).Withdraw(ctx, request("unsent", one)))
	equal(f, "a withdrawn id", f.status("unsent"), txn.Result{})

	f.must(control.New(f.runner).Announce(ctx, request("x", one)))
	f.wantStatus(f.status("x"), txn.Pending, false)
	f.must(control.New(f.runner).Cancel(ctx, name, "x"))
	progress := txn.Progress{Phase: txn.PhaseBackoff, Attempt: 2, Worker: "w", LastError: "down"}
	cancelled, err := f.engine.Report(ctx, f.dataset, []dialect.Heartbeat{
		{Message: "m1", State: txn.Result{ID: "x", Status: txn.Running}},
		{Message: "m2", State: txn.Result{ID: "y", Status: txn.Running, Progress: progress}},
	})
	f.must(err)
	equal(f, "cancelled ids", cancelled, []string{"x"})
	running := f.status("y")
	f.wantStatus(running, txn.Running, false)
	equal(f, "progress", running.Progress, progress)

	// The status row stops one attempt, and the id can then be sent again.
	stopped := f.submission("x", oneVisit)
	f.wantStatus(f.deliver(stopped), txn.Cancelled, false)
	f.wantStatus(f.deliver(stopped), txn.Cancelled, true)
	f.wantStatus(f.status("x"), txn.Cancelled, false)
	f.must(control.New(f.runner).Announce(ctx, request("x", one)))
	f.wantStatus(f.status("x"), txn.Pending, false)
	f.wantStatus(f.deliver(f.submission("x", oneVisit)), txn.Succeeded, false)
	f.must(control.New(f.runner).Cancel(ctx, name, "x"))
	f.wantStatus(f.status("x"), txn.Succeeded, false)
	f.wantRows("pet.Visit", "note", "hello")

	recent, err := control.New(f.runner).Recent(ctx, control.Filter{Dataset: name, Limit: 10})
	f.must(err)
	equal(f, "recent ids, the unfinished first", sqlgen.Each(recent, func(r txn.Result) string { return r.ID }), []string{"y", "x"})
}

const countingCursor = "it's"

// countingFeed adds an x to its cursor at each transaction, and has no files.
type countingFeed struct {
	f      *fixture
	opened func(position string)
}

func (countingFeed) URI() string                                           { return "s3://files/feed" }
func (countingFeed) Unloaded(context.Context, txn.Status) []dialect.Upload { return nil }
func (countingFeed) Finished()                                             {}

func (c countingFeed) Open(ctx context.Context) (runner.Choice, error) {
	position, err := c.f.engine.Cursor(ctx, c.f.dataset, countingCursor)
	c.opened(position)
	return runner.Choice{Cursor: &dialect.CursorMove{Name: countingCursor, From: position, To: position + "x"}}, err
}

func testCursor(t *testing.T, backend Backend) {
	f := deployed(t, backend, petPackage)
	other := f.with(petPackage)
	fed := func(id, action string, opened func(string)) runner.Submission {
		submission := f.submission(id, action)
		submission.Feed = countingFeed{f, opened}
		return submission
	}
	var seen []string
	f.wantStatus(f.deliver(fed("slow", oneVisit, func(position string) {
		seen = append(seen, position)
		if len(seen) == 1 {
			f.wantStatus(other.deliver(fed("quick", oneVisit, func(string) {})), txn.Succeeded, false)
		}
	})), txn.Succeeded, false)
	equal(f, "positions that the overtaken transaction saw", seen, []string{"", "x"})
	f.wantStatus(f.deliver(fed("bad", `{operation: DELETE, target: pet.Dog, data: [{}]}`, func(string) {})), txn.Failed, false)

	position, err := f.engine.Cursor(t.Context(), f.dataset, countingCursor)
	f.must(err)
	equal(f, "the position", position, "xx")
	f.wantRows("pet.Visit", "note", "hello", "hello")
}

// Name differs for each, so that their transactions race as those of several workers would.
func (countingFeed) Name() string { return uuid.NewString() }
