package trigger_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/worker/trigger"
)

const ok, failed = txn.Succeeded, txn.Failed

func TestUploadWhoseEventIsLostLoadsOnce(t *testing.T) {
	onEachEngine(t, appends, func(w *world) {
		asked := newSpy(nil)
		p, other := w.process(asked.wrap), w.process(nil)
		p.reconcile()
		p.deliver(w.upload("told", item("", "told")), ok)
		late := w.upload("lost é'", item("", "lost"))
		w.upload("_hidden", item("", "hidden"))
		p.reconcile(ok)
		other.reconcile()

		replay := other.deliver(late, ok)
		equal(w, "the late event", []bool{replay.Replayed, replay.ActionResults[0].Counts.Inserted == 1}, []bool{true, true})
		before := asked.queries.Load()
		p.reconcile()
		equal(w, "the queries of a listing with nothing new", asked.queries.Load(), before)
		w.wantLog("lost", "told")
	})
}

// The ledger has the event's own id as SKIPPED by the second delivery.
func TestRedeliveryOfALateEventHasTheSameResult(t *testing.T) {
	onEachEngine(t, appends, func(w *world) {
		p := w.process(nil)
		late := w.upload("a", item("", "a"))
		p.reconcile(ok)
		first, second := p.deliverInOneMessage(late), p.deliverInOneMessage(late)
		equal(w, "the statuses", []txn.Status{first.Status, second.Status}, []txn.Status{ok, ok})
		equal(w, "the second's id", second.ID, first.ID)
		w.wantLog("a")
	})
}

func (p *process) deliverInOneMessage(event trigger.Event) txn.Result {
	submission := p.trigger.Submission(event)
	submission.Message = "the message of " + event.Key
	result, err := p.runner.Run(p.Context(), submission)
	p.must(err)
	return result
}

// A worker is slow, so its message comes to another, by when a listing has loaded the upload.
func TestOvertakenDeliveryOfALateEventHasTheSameResult(t *testing.T) {
	onEachEngine(t, appends, func(w *world) {
		other := w.process(nil)
		for _, name := range []string{"kept", "removed"} {
			event := w.upload(name, item("", name))
			var first txn.Result
			slow := w.process(newSpy(func(apply func() error) error {
				if first.ID == "" {
					other.reconcile(ok)
					first = other.deliverInOneMessage(event)
				}
				if name == "removed" {
					w.remove(name)
				}
				return apply()
			}).wrap)
			second := slow.deliverInOneMessage(event)
			equal(w, "the results of "+name, []string{string(first.Status), string(second.Status), second.ID}, []string{"SUCCEEDED", "SUCCEEDED", first.ID})
		}
		w.wantLog("kept", "removed")
	})
}

func TestRecordOutlivesTheLedger(t *testing.T) {
	onEachEngine(t, appends, func(w *world) {
		p := w.process(nil)
		told := w.upload("a", item("", "a"))
		p.deliver(told, ok)
		lost := w.upload("b", item("", "b"))
		p.reconcile(ok)
		w.must(p.engine().Prune(w.Context(), w.catalog.Datasets[0], time.Now().Add(time.Hour)))
		equal(w, "whether they are replays", []bool{p.deliver(told, ok).Replayed, p.deliver(lost, ok).Replayed}, []bool{true, true})
		w.process(nil).reconcile()
		w.wantLog("a", "b")
	})
}

func TestEventAndListingAtOnceLoadOnce(t *testing.T) {
	onEachEngine(t, appends, func(w *world) {
		event, other := w.upload("a", item("", "a")), w.process(nil)
		first := sync.OnceFunc(func() { other.reconcile(ok) })
		slow := w.process(newSpy(func(apply func() error) error {
			first()
			return apply()
		}).wrap)
		equal(w, "whether it is a replay", slow.deliver(event, ok).Replayed, true)
		w.wantLog("a")
	})
}

func TestFailedUploadWaitsForBackfillOrARedrive(t *testing.T) {
	onEachEngine(t, `actions: [{operation: UPSERT, target: Item, format: JSON}, {operation: UPSERT, target: Item, locationUri: "s3://in/files/_needed", format: JSON}]`, func(w *world) {
		p := w.process(nil)
		told := w.upload("a", item("a", "told"))
		p.deliver(told, failed)
		w.upload("b", item("b", "lost"))
		p.reconcile(failed)
		w.upload("_needed", item("c", "needed"))
		w.process(nil).reconcile()
		equal(w, "a plain backfill", p.backfill(trigger.BackfillOptions{}), nil)

		p.deliver(told, ok)
		equal(w, "the failures", p.backfill(trigger.BackfillOptions{Failed: true}), []txn.Status{ok})
		equal(w, "the failures again", p.backfill(trigger.BackfillOptions{Failed: true}), nil)
		w.wantItems("a|told", "b|lost", "c|needed")
	})
}

func TestUploadsFromBeforeTheTriggerWaitForBackfill(t *testing.T) {
	onEachEngine(t, appends, func(w *world) {
		p := w.process(nil)
		w.clock = w.clock.Add(-2 * time.Hour)
		w.upload("a", item("", "a"))
		told, since := w.upload("b", item("", "b")), w.upload("c", item("", "c")).Time
		p.reconcile()
		p.deliver(told, ok)
		equal(w, "those since a time", p.backfill(trigger.BackfillOptions{Since: since}), []txn.Status{ok})
		equal(w, "the rest", p.backfill(trigger.BackfillOptions{}), []txn.Status{ok})
		w.wantLog("a", "b", "c")
	})
}

func TestAWiderFilterFindsTheLostUploadsOfTheOldOne(t *testing.T) {
	onEachEngine(t, appends, func(w *world) {
		config := w.catalog.Triggers[0]
		config.Name, config.Suffix = "widened", ".json"
		w.redeploy(schemas, config)
		w.clock = time.Now().Truncate(time.Second)
		w.upload("lost.json", item("", "lost"))
		w.upload("untaken.txt", item("", "untaken"))
		time.Sleep(time.Until(w.clock.Add(time.Second)))

		config.Suffix = ""
		w.redeploy(schemas, config).reconcile(ok)
		w.wantLog("lost")

		config.Suffix = ".csv"
		w.redeploy(schemas, config)
		w.clock = time.Now().Truncate(time.Second)
		w.upload("excluded.tsv", item("", "excluded"))
		time.Sleep(time.Until(w.clock.Add(time.Second)))
		config.Suffix = "sv"
		w.redeploy(schemas, config).reconcile()
	})
}

func TestListingFinishesTheExportOfOneThatWasInterrupted(t *testing.T) {
	onEachEngine(t, `actions: [{operation: UPSERT, target: Item, format: JSON}, {operation: EXPORT, source: Item, locationUri: "s3://out/items/", format: JSON}]`, func(w *world) {
		w.upload("a", item("a", "a"))
		ctx, kill := context.WithCancel(w.Context())
		doomed := w.process(newSpy(func(apply func() error) error {
			defer kill()
			return errors.Join(apply(), context.Canceled)
		}).wrap)
		exported := func() int {
			files, _ := filepath.Glob(filepath.Join(w.root, "out", "items", "[^_.]*"))
			return len(files)
		}
		equal(w, "whether it was interrupted", doomed.trigger.ReconcileNow(ctx, ctx) != nil && exported() == 0, true)
		w.process(nil).reconcile()
		equal(w, "the exported files", exported(), 1)
	})
}

func TestSnapshotsKeepTheirRule(t *testing.T) {
	onEachEngine(t, `actions: [{operation: MERGE, deleteMissing: true, target: Item, format: JSON}]`, func(w *world) {
		p := w.process(nil)
		w.upload("monday", item("a", "old"))
		p.deliver(w.upload("tuesday", item("b", "new")), ok)
		p.reconcile(txn.Skipped)
		w.process(nil).reconcile()
		w.wantItems("b|new")
		w.upload("a lost one", item("c", "newest"))
		p.reconcile(ok)
		w.wantItems("c|newest")
	})
}

func TestRemovedAndReplacedObjectsAreSkipped(t *testing.T) {
	w := newWorld(t, postgres(t), appends)
	p := w.process(nil)
	removed, replaced := w.upload("a", item("", "a")), w.upload("b", item("", "old"))
	w.must(os.Remove(w.path("a")))
	w.upload("b", item("", "new"))
	p.deliver(removed, txn.Skipped)
	p.deliver(replaced, txn.Skipped)
	p.reconcile(ok)
	w.wantLog("new")
}

func TestListedSnapshotsOfOneSecondGoByName(t *testing.T) {
	w := newWorld(t, postgres(t), `actions: [{operation: MERGE, deleteMissing: true, target: Item, format: JSON}]`)
	p, second := w.process(nil), w.clock
	w.upload("4", item("a", "older"))
	w.clock = second
	p.deliver(w.upload("5", item("a", "newer")), ok)
	p.reconcile(txn.Skipped)
	w.wantItems("a|newer")
}

func TestAReplayDoesNotHideALaterUploadOfTheSameBytes(t *testing.T) {
	w := newWorld(t, postgres(t), appends)
	p, first := w.process(nil), w.upload("1", item("a", "again"))
	p.reconcile(ok)
	w.clock = w.clock.Add(time.Minute)
	// S3 gives the same bytes the same ETag, but that of a file on disk has its time in it.
	first.ETag = w.upload("1", item("a", "again")).ETag
	harness.Exec(t, string(w.executor.DSN), "UPDATE "+w.catalog.Datasets[0].SQLName+"._depot_uploads SET etag = '"+first.ETag+"'")
	p.deliver(first, ok)
	p.reconcile(ok)
	w.wantLog("again", "again")
}
