package trigger_test

import (
	"testing"
	"time"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/trigger"
)

// wideAndNarrow is the world's trigger, and one with the same actions that takes only its .json files.
func (w *world) wideAndNarrow() (wide, narrow catalog.Trigger) {
	wide, narrow = w.catalog.Triggers[0], w.catalog.Triggers[0]
	narrow.Name, narrow.Suffix = "narrow", ".json"
	return wide, narrow
}

func TestUploadsThatPassToAnotherTriggerDoNotLoadAgain(t *testing.T) {
	onEachEngine(t, appends, func(w *world) {
		wide, narrow := w.wideAndNarrow()
		told := w.upload("1.json", item("", "told"))
		w.redeploy(schemas, narrow, wide).deliver(told, ok)

		p, late := w.redeploy(schemas, wide), w.upload("2.json", item("", "late"))
		equal(w, "a repeat is a replay", p.deliver(told, ok).Replayed, true)
		p.reconcile(ok)
		equal(w, "a backfill of the trigger that is left", p.backfill(trigger.BackfillOptions{}), nil)

		p = w.redeploy(schemas, narrow, wide)
		equal(w, "a late event is a replay", p.deliver(late, ok).Replayed, true)
		p.reconcile()
		equal(w, "a backfill of the trigger that was added", p.backfill(trigger.BackfillOptions{}), nil)
		w.wantLog("late", "told")

		equal(w, "the same bytes again are a replay", p.deliver(w.upload("2.json", item("", "late")), ok).Replayed, false)
		w.wantLog("late", "late", "told")
	})
}

func TestABacklogSkipsWhatAnotherTriggerLoaded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), appends)
	wide, narrow := w.wideAndNarrow()
	events := []trigger.Event{w.upload("1.json", item("", "a")), w.upload("2.json", item("", "b")), w.upload("3.json", item("", "c"))}
	w.process(nil).deliver(events[1], ok)
	results := w.redeploy(schemas, narrow, wide).backlog(w.Context(), events...)
	equal(w, "the statuses", statusesOf(results), []txn.Status{ok, ok, ok})
	w.wantLog("a", "b", "c")
}

func TestOnlyATriggerWithTheSameActionsInheritsARecord(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), upserts)
	wide, narrow := w.wideAndNarrow()
	p := w.process(nil)
	p.deliver(w.upload("1.json", item("a", "one")), ok)
	p.deliver(w.upload("2.json", item("", "no id")), txn.Failed)
	appendToLog := []txn.Action{{Operation: txn.InsertRecord, Target: "Log", Format: txn.JSON}}

	equal(w, "with the same actions", w.redeploy(schemas, narrow, wide).backfill(trigger.BackfillOptions{}), nil)
	narrow.Actions = appendToLog
	equal(w, "once they are edited", w.redeploy(schemas, narrow).backfill(trigger.BackfillOptions{}), nil)
	narrow.Name = "unlike"
	equal(w, "with other actions", w.redeploy(schemas, narrow, wide).backfill(trigger.BackfillOptions{}), []txn.Status{ok, ok})
	w.wantLog("no id", "one")
}

func TestOrderByNameHoldsWhenTheTriggerAheadIsNarrowed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), "order: NAME, "+upserts)
	wide, narrow := w.wideAndNarrow()
	late := w.upload("1.json", item("a", "late"))
	w.redeploy(schemas, narrow, wide).deliver(w.upload("2.json", item("a", "newest")), ok)
	narrow.Suffix = ".special.json"
	p := w.redeploy(schemas, narrow, wide)
	p.trigger = trigger.NewSet(p.runner, nil).Named(wide.Name)
	p.deliver(late, ok)
	equal(w, "the rows", w.rows("name", "item"), []string{"newest"})
}

func TestOrderHoldsForUploadsThatPassToAnotherTrigger(t *testing.T) {
	const snapshots = `actions: [{operation: MERGE, target: Item, format: JSON, deleteMissing: true}]`
	for name, c := range map[string]struct {
		settings string
		want     txn.Status
	}{"time": {upserts, ok}, "name": {"order: NAME, " + upserts, ok}, "snapshot": {snapshots, txn.Skipped}} {
		t.Run(name, func(t *testing.T) {
			onEachEngine(t, c.settings, func(w *world) {
				wide, narrow := w.wideAndNarrow()
				w.upload("1.json", item("a", "lost"))
				late := w.upload("2.json", item("a", "late"))
				w.process(nil).deliver(w.upload("3.json", item("a", "newest")), ok)
				p := w.redeploy(schemas, narrow, wide)
				p.deliver(late, c.want)
				equal(w, "the backfill", p.backfill(trigger.BackfillOptions{}), []txn.Status{c.want})
				equal(w, "the rows", w.rows("name", "item"), []string{"newest"})
			})
		})
	}
}

func TestTriggersThatShareATableKeepTheirOwnOrder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), `actions: [{operation: MERGE, target: Item, format: JSON, deleteMissing: true}]`)
	wide, narrow := w.wideAndNarrow()
	earlier := w.upload("1.json", item("a", "narrow's"))
	w.process(nil).deliver(w.upload("2.txt", item("a", "wide's")), ok)
	w.redeploy(schemas, narrow, wide).deliver(earlier, ok)
}

func TestAFailureThatPassesToAnotherTriggerWaitsForItsBackfill(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), upserts)
	wide, narrow := w.wideAndNarrow()
	w.process(nil).deliver(w.upload("1.json", item("", "no id")), txn.Failed)
	p := w.redeploy(schemas, narrow, wide)
	equal(w, "a plain backfill", p.backfill(trigger.BackfillOptions{}), nil)
	equal(w, "one of failures", p.backfill(trigger.BackfillOptions{Failed: true}), []txn.Status{txn.Failed})
}

func TestAWorkerWithTheOldConfigHearsOfANewTrigger(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), appends)
	wide, narrow := w.wideAndNarrow()
	old := w.process(nil)
	old.reconcile()
	event := w.upload("1.json", item("", "once"))
	w.redeploy(schemas, narrow, wide).reconcile(ok)
	time.Sleep(trigger.OverlapsLife)
	equal(w, "a replay", old.deliver(event, ok).Replayed, true)
	w.wantLog("once")
}
