package trigger_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/seed"
	"github.com/depot/depot/worker/trigger"
)

const (
	changes = `actions: [{operation: UPSERT, target: Item, format: DMS, columnOrder: [id, name, size]}]`
	restart = "depot backfill files --restart"
)

func TestDMSReloadNeedsARestart(t *testing.T) {
	for name, reload := range map[string]func(*world) trigger.Event{
		"a load file changes": func(w *world) trigger.Event {
			w.remove("1.csv")
			return w.upload("LOAD1.csv", "a,again,1\n")
		},
		"every file is gone": func(w *world) trigger.Event {
			w.remove("LOAD1.csv", "1.csv")
			return w.upload("2.csv", "I,a,again,1\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachEngine(t, changes, func(w *world) {
				p := w.process(nil)
				w.upload("LOAD1.csv", "a,loaded,1\nb,loaded,1\n")
				p.deliver(w.upload("1.csv", "I,c,changed,1\n"), ok)
				event := reload(w)
				p.refuses(event, restart)
				w.process(nil).reconcile()
				w.wantItems("a|loaded", "b|loaded", "c|changed")

				equal(w, "the restart", p.backfill(trigger.BackfillOptions{Restart: true}), []txn.Status{ok})
				w.wantItems("a|again")
				equal(w, "the redriven event's counts", *p.deliver(event, ok).ActionResults[0].Counts, txn.Counts{})
				w.upload("3.csv", "I,d,lost event,1\n")
				p.reconcile(ok)
				w.wantItems("a|again", "d|lost event")
			})
		})
	}
}

func TestDMSRestartOfAnEmptyFolderEmptiesTheTable(t *testing.T) {
	onEachEngine(t, changes, func(w *world) {
		p := w.process(nil)
		p.deliver(w.upload("LOAD1.csv", "a,loaded,1\n"), ok)
		w.remove("LOAD1.csv")
		p.backfill(trigger.BackfillOptions{Restart: true})
		w.wantItems()
		p.deliver(w.upload("1.csv", "I,b,new,1\n"), ok)
	})
}

func TestDMSFilesMayExpire(t *testing.T) {
	w := newWorld(t, postgres(t), "filesExpireAfter: 24h, "+changes)
	p, now := w.process(nil), w.clock
	w.clock = now.Add(-48 * time.Hour)
	p.deliver(w.upload("LOAD1.csv", "a,loaded,1\n"), ok)
	w.remove("LOAD1.csv")
	w.clock = now
	p.deliver(w.upload("1.csv", "I,b,new,1\n"), ok)
	w.remove("1.csv")
	p.refuses(w.upload("2.csv", "I,c,too soon,1\n"), restart)
}

func TestDMSRefusals(t *testing.T) {
	w := newWorld(t, postgres(t), changes)
	p := w.process(nil)
	w.upload("2026/01/01/2.csv", "I,a,2,1\n")
	p.deliver(w.upload("2026-01-02/3.csv", "U,a,3,1\n"), ok)

	p.refuses(w.upload("LOAD1.csv", "a,loaded,1\n"), "would undo the changes")
	w.remove("LOAD1.csv", "2026/01/01/2.csv")
	p.refuses(w.upload("1.csv", "U,a,1,1\n"), "files/2026/01/01/2.csv")
	w.remove("1.csv")
	w.upload("dogs/20260101/4.csv", "I,b,dog,1\n")
	p.refuses(w.upload("cats/4.csv", "I,b,cat,1\n"), "cats/, dogs/")
	w.wantItems("a|3")
}

// Each file changes one of a few ids. However late a file or its event is, each id ends with its last change.
func TestDMSConvergesInAnyOrder(t *testing.T) {
	const files, ids = 150, 40
	w := newWorld(t, postgres(t), changes)
	dice, p := seed.Rand(t, 2), w.process(nil)
	changed, last := make([]int, files), map[int]int{}
	for i := range changed {
		changed[i] = dice.IntN(ids)
		last[changed[i]] = i
	}
	for burst := range slices.Chunk(dice.Perm(files), 10) {
		var event trigger.Event
		for _, i := range burst {
			event = w.upload(fmt.Sprintf("%02d/%04d.csv", dice.IntN(31), i), fmt.Sprintf("U,%d,%d,1\n", changed[i], i))
		}
		p.deliver(event, ok)
	}
	var want []string
	for id, file := range last {
		want = append(want, fmt.Sprint(id, "|", file))
	}
	w.wantItems(slices.Sorted(slices.Values(want))...)
}

// interrupting ends the process as a transaction is about to write, and notes that one's id.
type interrupting struct {
	dialect.Engine
	stop func()
	id   *string
}

func (e interrupting) Apply(_ context.Context, jobs ...*dialect.Job) ([]dialect.Entry, error) {
	*e.id = jobs[0].Entry.Result.ID
	e.stop()
	return nil, context.Canceled
}

func TestDMSListingThatIsRepeatedEndsTheInterruptedTransaction(t *testing.T) {
	w := newWorld(t, postgres(t), changes)
	w.upload("LOAD1.csv", "a,loaded\n")
	ctx, stop := context.WithCancel(w.Context())
	defer stop()
	var id string
	first := w.process(func(engine dialect.Engine) dialect.Engine { return interrupting{engine, stop, &id} })
	equal(w, "whether it was interrupted", first.trigger.ReconcileNow(ctx, ctx) != nil, true)

	p := w.process(nil)
	p.reconcile(ok)
	state, err := p.engine().Lookup(w.Context(), w.catalog.Datasets[0], id)
	w.must(err)
	equal(w, "whether it has an outcome", state.Entry != nil, true)
}

func TestOtherActionsGetEachDMSFileOnce(t *testing.T) {
	w := newWorld(t, postgres(t), `actions: [{operation: UPSERT, target: Item, format: DMS}, {operation: INSERT_RECORD, target: Log, format: CSV}]`)
	p := w.process(nil)
	p.deliver(w.upload("20260102-000000000.csv", "Op,id,name,size\nU,a,two,1\n"), ok)
	p.deliver(w.upload("20260101-000000000.csv", "Op,id,name,size\nI,a,one,1\n"), ok)
	w.wantItems("a|two")
	w.wantLog("one", "two")
}
