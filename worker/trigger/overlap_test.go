package trigger_test

import (
	"testing"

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

func TestABackfillLoadsWhatAnotherTriggerWroteElsewhereOrFailedAt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), upserts)
	wide, narrow := w.wideAndNarrow()
	p := w.process(nil)
	p.deliver(w.upload("1.json", item("a", "with an id")), ok)
	p.deliver(w.upload("2.json", item("", "without")), txn.Failed)
	narrow.Actions = []txn.Action{{Operation: txn.InsertRecord, Target: "Log", Format: txn.JSON}}
	equal(w, "the backfill", w.redeploy(schemas, narrow, wide).backfill(trigger.BackfillOptions{}), []txn.Status{ok, ok})
	w.wantLog("with an id", "without")
}
