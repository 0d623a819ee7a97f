package trigger_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/seed"
	"github.com/depot/depot/worker/runner"
	"github.com/depot/depot/worker/trigger"
)

const merges = `actions: [{operation: MERGE, target: Item, format: JSON}]`

// batchSpy stands in the way of each Apply that has several jobs.
type batchSpy struct {
	dialect.Engine
	around func(ctx context.Context, apply func() error) error
}

func (s batchSpy) Apply(ctx context.Context, jobs ...*dialect.Job) (entries []dialect.Entry, err error) {
	if len(jobs) == 1 {
		return s.Engine.Apply(ctx, jobs...)
	}
	err = s.around(ctx, func() error {
		entries, err = s.Engine.Apply(ctx, jobs...)
		return err
	})
	return entries, err
}

// aroundFirstBatch starts a process whose first batch goes through around.
func (w *world) aroundFirstBatch(around func(ctx context.Context, apply func() error) error) *process {
	var seen atomic.Bool
	return w.process(func(engine dialect.Engine) dialect.Engine {
		return batchSpy{engine, func(ctx context.Context, apply func() error) error {
			if seen.Swap(true) {
				return apply()
			}
			return around(ctx, apply)
		}}
	})
}

// lockHolder is a feed that keeps a trigger's lock until it is released, and then leaves no trace in the record.
type lockHolder struct {
	runner.Feed
	lock          string
	held, release chan struct{}
}

func (h lockHolder) Name() string { return h.lock }

func (h lockHolder) Open(context.Context) (runner.Choice, error) {
	close(h.held)
	<-h.release
	return runner.Choice{}, &runner.Skip{Reason: "It only held the lock"}
}

// backlog delivers the events while the trigger's lock is held, and lets them go once all of them wait with their files read.
// It gives their results, which are empty for those that ctx ended.
func (p *process) backlog(ctx context.Context, events ...trigger.Event) []txn.Result {
	var running sync.WaitGroup
	results := make([]txn.Result, len(events)+1)
	start := func(i int, submission runner.Submission) {
		submission.Message = rand.Text()
		running.Go(func() {
			var err error
			if results[i], err = p.runner.Run(ctx, submission); err != nil && ctx.Err() == nil {
				p.Error(err)
			}
		})
	}
	first := p.trigger.Submission(trigger.Event{Bucket: "in", Key: "files/" + rand.Text()})
	defer first.Feed.(runner.Prefetcher).Prefetch(ctx)() // so that no other event is the only one
	holder := lockHolder{first.Feed, p.trigger.Name, make(chan struct{}), make(chan struct{})}
	first.Feed = holder
	start(len(events), first)
	<-holder.held
	waiting := 0
	for i, event := range events {
		submission := p.trigger.Submission(event)
		start(i, submission)
		// Without an order, a repeat waits for its key's lock instead.
		if trigger.IsOrdered(p.trigger) || !slices.Contains(events[:i], event) {
			for waiting++; p.runner.Backlog(p.trigger.Name) < waiting; {
				time.Sleep(time.Millisecond)
			}
			trigger.AwaitPrefetch(submission.Feed)
		}
	}
	close(holder.release)
	running.Wait()
	return results[:len(events)]
}

// commits groups the names of the loaded files by the database transaction that recorded them.
func (w *world) commits() []string {
	return w.rows("string_agg(substr(convert_from(object_key, 'UTF8'), 7), ' ' ORDER BY object_key)", "_depot_uploads WHERE status = 'SUCCEEDED' GROUP BY xmin::text")
}

// outcomes is what must not depend on batching.
func outcomes(results []txn.Result) (lines []string) {
	for _, r := range results {
		line := fmt.Sprint(r.ID, " ", r.Status, " ", r.Replayed, " ", string(r.Context))
		if r.Error != nil {
			line += fmt.Sprint(" ", r.Error.Code, " ", r.Error.File, " ", r.Error.Line, " ", r.Error.Message)
		}
		for _, action := range r.ActionResults {
			line += fmt.Sprintf(" %+v", *action.Counts)
		}
		lines = append(lines, line)
	}
	return lines
}

func statusesOf(results []txn.Result) (statuses []txn.Status) {
	for _, result := range results {
		statuses = append(statuses, result.Status)
	}
	return statuses
}

// uploadEach uploads a file for each name. All of them write the item "all", and each an item of its own.
func (w *world) uploadEach(names ...string) (events []trigger.Event) {
	for _, name := range names {
		events = append(events, w.upload(name, item("all", name)+item(name, name)))
	}
	return events
}

// Files share ids, events are repeated and shuffled, some are late, and one file is bad.
func TestBacklogEndsAsOneAtATimeDoes(t *testing.T) {
	for _, order := range []string{"TIME", "NAME", "NONE"} {
		t.Run(order, func(t *testing.T) {
			t.Parallel()
			const files = 60
			dice := seed.Rand(t, 23)
			batched, alone := newWorld(t, postgres(t), "order: "+order+", "+merges), newWorld(t, postgres(t), "order: "+order+", "+merges)
			alone.clock = batched.clock
			var early, events []trigger.Event
			bad := dice.IntN(files)
			for i := range files {
				content := ""
				for _, id := range dice.Perm(12)[:1+dice.IntN(4)] {
					name := []string{"", "x", fmt.Sprint(i)}[dice.IntN(3)]
					content += fmt.Sprintf(`{"id": "%d", "name": %q, "_deleted": %t}`+"\n", id, name, name == "")
				}
				if i == bad {
					content += `{"id": "bad", "size": "bad"}`
				}
				// Some names are out of step with the times.
				name := fmt.Sprintf("%03d-%d", i+3*(dice.IntN(12)/11), i)
				event := batched.upload(name, content)
				equal(alone, "the other world's event", alone.upload(name, content), event)
				switch i {
				case bad:
					events = append(events, event)
				case 4:
					early = append(early, event)
					fallthrough
				default:
					events = append(events, slices.Repeat([]trigger.Event{event}, 1+dice.IntN(5)/4)...)
				}
			}
			dice.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })

			p, q := batched.process(nil), alone.process(nil)
			for _, event := range early {
				p.deliver(event, ok)
				q.deliver(event, ok)
			}
			got := outcomes(p.backlog(t.Context(), events...))
			slices.SortStableFunc(events, func(a, b trigger.Event) int { return a.Time.Compare(b.Time) })
			var results []txn.Result
			for _, event := range events {
				result, err := q.try(t.Context(), event)
				alone.must(err)
				results = append(results, result)
			}
			equal(batched, "the results", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(outcomes(results))))
			for _, query := range [][2]string{
				{"id, name, version", "item"},
				{"id, version, name, _deleted, _transaction", "item__history"},
				{"rank() OVER (ORDER BY ordinal), transaction_id", "_depot_commits"},
				{"object_key, etag, size, modified, event_time, transaction_id, status", "_depot_uploads"},
				{"id, status", "_depot_ledger WHERE status <> 'SKIPPED'"},
			} {
				equal(batched, query[1], batched.rows(query[0], query[1]), alone.rows(query[0], query[1]))
			}
			if commits := len(batched.commits()); commits > files/2 {
				t.Errorf("%d files took %d commits", files, commits)
			}
		})
	}
}

func TestLargeFileJoinsNoBatch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), upserts)
	events := append(w.uploadEach("a", "b"), w.upload("c", item("all", strings.Repeat("c", 65<<10))))
	w.process(nil).backlog(t.Context(), append(events, w.uploadEach("d", "e")...)...)
	equal(w, "the commits", w.commits(), []string{"a b", "c", "d e"})
	w.wantItems("all|e", "a|a", "b|b", "d|d", "e|e")
}

func TestSnapshotsJoinNoBatch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), `actions: [{operation: MERGE, target: Item, format: JSON, deleteMissing: true}]`)
	feed := w.process(nil).trigger.Submission(w.upload("a", item("a", "a"))).Feed
	equal(w, "the batch's name", feed.(runner.Batcher).BatchName(), "")
}

func TestBatchThatIsOvertakenStaysBehind(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"TIME", "NAME"} {
		w := newWorld(t, postgres(t), "order: "+order+", "+upserts)
		events, other := w.uploadEach("a", "b", "c", "d"), w.process(nil)
		results := w.aroundFirstBatch(func(_ context.Context, apply func() error) error {
			other.deliver(events[3], ok)
			return apply()
		}).backlog(t.Context(), events[:3]...)
		equal(w, "the results", statusesOf(results), []txn.Status{ok, ok, ok})
		w.wantItems("all|d", "a|a", "b|b", "c|c", "d|d")
	}
}

func TestMemberThatAListingLoadsMeanwhileLoadsOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), appends)
	var events []trigger.Event
	for _, name := range []string{"a", "b", "c"} {
		events = append(events, w.upload(name, fmt.Sprintf(`{"name": %q}`, name)))
	}
	w.aroundFirstBatch(func(_ context.Context, apply func() error) error {
		w.remove("a") // so that the leader's own check holds
		w.process(nil).reconcile(ok, ok)
		return apply()
	}).backlog(t.Context(), events...)
	w.wantLog("b", "c")
}

func TestBatchWhoseReplyIsLostLoadsOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), upserts)
	results := w.aroundFirstBatch(func(_ context.Context, apply func() error) error {
		return errors.Join(apply(), txn.Transient(txn.DatabaseDown, errors.New("the connection broke")))
	}).backlog(t.Context(), w.uploadEach("a", "b", "c")...)
	for _, result := range results {
		equal(w, "the result", fmt.Sprint(result.Status, " ", result.Replayed), "SUCCEEDED false")
	}
	equal(w, "the commits", w.commits(), []string{"a b c"})
}

func TestWorkerThatDiesInABatchLosesNothing(t *testing.T) {
	t.Parallel()
	for _, commits := range []bool{false, true} {
		w := newWorld(t, postgres(t), upserts)
		events := w.uploadEach("a", "b", "c")
		ctx, kill := context.WithCancel(t.Context())
		w.aroundFirstBatch(func(_ context.Context, apply func() error) error {
			if commits {
				w.must(apply())
			}
			kill()
			return ctx.Err()
		}).backlog(ctx, events...)
		kill()
		for _, result := range w.process(nil).backlog(t.Context(), events...) {
			equal(w, "the result", fmt.Sprint(result.Status, " ", result.Replayed), fmt.Sprint(ok, " ", commits))
		}
		equal(w, "the versions", w.rows("version, name", "item__history WHERE id = 'all'"), []string{"1|a", "2|b", "3|c"})
	}
}

func TestCancellingOneOfABatchEndsOnlyThatOne(t *testing.T) {
	t.Parallel()
	// The engine finds the request as it claims the ids, or the reporter does while the batch waits.
	for _, c := range []struct {
		cancelled int
		waits     bool
	}{{0, false}, {0, true}, {1, false}, {1, true}} {
		w := newWorld(t, postgres(t), upserts)
		events, other := w.uploadEach("a", "b", "c"), w.process(nil)
		results := w.aroundFirstBatch(func(ctx context.Context, apply func() error) error {
			w.must(other.engine().Cancel(t.Context(), w.catalog.Datasets[0], other.trigger.Submission(events[c.cancelled]).Request.ID))
			if c.waits {
				<-ctx.Done()
			}
			return apply()
		}).backlog(t.Context(), events...)
		want := []txn.Status{ok, ok, ok}
		want[c.cancelled] = txn.Cancelled
		equal(w, "the results", statusesOf(results), want)
		w.wantItems("all|c", []string{"b|b", "a|a"}[c.cancelled], "c|c")
	}
}

func TestRowThatTheDatabaseRefusesFailsOnlyItsEvent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), upserts)
	events := append(w.uploadEach("a", "b"), w.upload("c", item("c", "c")+`{"name": "no id"}`))
	results := w.process(nil).backlog(t.Context(), append(events, w.uploadEach("d", "e")...)...)
	equal(w, "the results", statusesOf(results), []txn.Status{ok, ok, failed, ok, ok})
	equal(w, "the place", fmt.Sprint(results[2].Error.File, ":", results[2].Error.Line), "s3://in/files/c:2")
	equal(w, "the versions", w.rows("version, name", "item__history WHERE id = 'all'"), []string{"1|a", "2|b", "3|d", "4|e"})
}

func TestReplaysInABacklogShareOneReadOfTheRecord(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), upserts)
	spy := newSpy(nil)
	p, events := w.process(spy.wrap), w.uploadEach("a", "b", "c", "d", "e", "f")
	p.reconcile(ok, ok, ok, ok, ok, ok)
	before := spy.queries.Load()
	for _, result := range p.backlog(t.Context(), events...) {
		equal(w, "the result", fmt.Sprint(result.Status, " ", result.Replayed), "SUCCEEDED true")
	}
	equal(w, "the reads", spy.queries.Load()-before, 2) // the first event's own, and one for the others
	equal(w, "the events' entries", w.rows("count(*)", "_depot_ledger WHERE result::text LIKE '%already handled%'"), []string{"6"})

	// A new upload of the same bytes is no replay.
	events = append(events[:2], w.uploadEach("c")...)
	equal(w, "the new upload is a replay", p.backlog(t.Context(), events...)[2].Replayed, false)
	w.wantItems("all|c", "a|a", "b|b", "c|c", "d|d", "e|e", "f|f")
}
