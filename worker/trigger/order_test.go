package trigger_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/seed"
	"github.com/depot/depot/worker/trigger"
)

func TestLaterFileWinsThoughItChangedNothing(t *testing.T) {
	onEachEngine(t, upserts, func(w *world) {
		p := w.process(nil)
		p.deliver(w.upload("c", item("a", "same")), ok)
		late := w.upload("b", item("a", "late")+item("b", "only here"))
		p.deliver(w.upload("a", item("a", "same")), ok)
		equal(w, "the counts", *p.deliver(late, ok).ActionResults[0].Counts, txn.Counts{Inserted: 1, Unchanged: 1})
		w.wantItems("a|same", "b|only here")
	})
}

func TestOrderSetting(t *testing.T) {
	for order, want := range map[string]string{"TIME": "third", "NAME": "first", "NONE": "second"} {
		w := newWorld(t, postgres(t), "order: "+order+", "+upserts)
		p := w.process(nil)
		events := []trigger.Event{w.upload("z", item("a", "first")), w.upload("b", item("a", "second")), w.upload("a", item("a", "third"))}
		for _, i := range []int{2, 0, 1} {
			p.deliver(events[i], ok)
		}
		w.wantItems("a|" + want)
	}
}

func TestLatePatchSetsOnlyWhatLaterOnesDoNot(t *testing.T) {
	onEachEngine(t, `actions: [{operation: INSERT_IGNORE, target: Item, data: [{id: a}]}, {operation: PATCH, target: Item, format: JSON}]`, func(w *world) {
		p, late := w.process(nil), w.upload("1", `{"id": "a", "name": "late", "size": 1}`)
		p.deliver(w.upload("2", `{"id": "a", "size": 2}`), ok)
		p.deliver(late, ok)
		equal(w, "the item", w.rows("name, size", "item"), []string{"late|2"})
	})
}

func TestLateFileFailsIfALaterOneIsGone(t *testing.T) {
	onEachEngine(t, upserts, func(w *world) {
		p, late := w.process(nil), w.upload("1", item("a", "late"))
		p.deliver(w.upload("2", item("a", "later")), ok)
		w.remove("2")
		p.refuses(late, "s3://in/files/2, which has been loaded and is now gone")
		w.wantItems("a|later")
	})
}

func TestFileThatIsOvertakenWhileItLoadsStaysBehind(t *testing.T) {
	onEachEngine(t, upserts, func(w *world) {
		early, later, other := w.upload("1", item("a", "early")), w.upload("2", item("a", "later")), w.process(nil)
		overtake := sync.OnceFunc(func() { other.deliver(later, ok) })
		w.process(newSpy(func(apply func() error) error {
			overtake()
			return apply()
		}).wrap).deliver(early, ok)
		w.wantItems("a|later")
	})
}

func TestShuffledEventsReadEachFileAFewTimes(t *testing.T) {
	const files = 300
	w := newWorld(t, postgres(t), upserts)
	var events []trigger.Event
	for i := range files {
		events = append(events, w.upload(fmt.Sprint(i), item(fmt.Sprint(i%2), fmt.Sprint(i))))
	}
	seed.Rand(t, 1).Shuffle(files, func(i, j int) { events[i], events[j] = events[j], events[i] })
	read := newSpy(nil)
	p := w.process(read.wrap)
	for _, event := range events {
		p.deliver(event, ok)
	}
	w.wantItems("0|298", "1|299")
	if got := read.files.Load(); got > 3*files {
		t.Errorf("%d files were read", got)
	}
}

func TestBackfillBehindManyLaterFilesSetsBadOnesAside(t *testing.T) {
	w := newWorld(t, postgres(t), upserts)
	read := newSpy(nil)
	p := w.process(read.wrap)
	for i := range 200 {
		content := item(fmt.Sprint(i%50), fmt.Sprint(i))
		if i == 70 || i == 149 {
			content = `{"id": "x", "size": "bad"}`
		}
		if event := w.upload(fmt.Sprint(i), content); i >= 160 {
			p.deliver(event, ok)
		}
	}
	statuses := p.backfill(trigger.BackfillOptions{})
	equal(w, "the files, and which failed", []int{len(statuses), slices.Index(statuses, failed), strings.Count(fmt.Sprint(statuses), "FAILED")}, []int{160, 70, 2})
	equal(w, "the rows", w.rows("COUNT(*), MIN(name)", "item"), []string{"50|150"})
	if got := read.files.Load(); got > 160*40/3 {
		t.Errorf("%d files were read", got)
	}
}

// modelFile is an upload, and what it does to each of some ids: an empty name deletes.
type modelFile struct {
	event   trigger.Event
	changes map[string]string
	bad     bool
}

func (w *world) randomUpload(dice *rand.Rand, key string, number int) modelFile {
	file, content := modelFile{changes: map[string]string{}, bad: dice.IntN(12) == 0}, ""
	for _, id := range dice.Perm(12)[:1+dice.IntN(3)] {
		// Few names, so that a later file often changes nothing.
		name := []string{"", "x", "y", fmt.Sprint(number)}[dice.IntN(4)]
		file.changes[fmt.Sprint(id)] = name
		content += fmt.Sprintf(`{"id": "%d", "name": %q, "_deleted": %t}`+"\n", id, name, name == "")
	}
	if file.bad {
		content += `{"id": "bad", "size": "bad"}`
	}
	file.event = w.upload(key, content)
	return file
}

// Events are lost, repeated and shuffled, keys are overwritten, files are bad, and workers are killed at any point.
// The table must equal the uploads that loaded, applied in order, and every good upload that is still there must have loaded.
func TestAnyDeliveryEndsAsIfInOrder(t *testing.T) {
	onEachEngine(t, `actions: [{operation: MERGE, target: Item, format: JSON}]`, func(w *world) {
		dice, rounds, life := seed.Rand(w.T, 17), 12, 30*time.Millisecond
		if w.executor.Type == catalog.Snowflake {
			rounds, life = 3, time.Second
		}
		workers := []*process{w.process(nil), w.process(nil), w.process(nil)}
		var files []modelFile
		var waiting []trigger.Event
		for range rounds {
			for range 6 {
				key := fmt.Sprint(dice.IntN(1000), "-", len(files))
				if dice.IntN(10) == 0 {
					key = "overwritten"
				}
				files = append(files, w.randomUpload(dice, key, len(files)))
				waiting = append(waiting, slices.Repeat([]trigger.Event{files[len(files)-1].event}, dice.IntN(3))...)
			}
			dice.Shuffle(len(waiting), func(i, j int) { waiting[i], waiting[j] = waiting[j], waiting[i] })
			var running sync.WaitGroup
			for _, event := range waiting[len(waiting)/3:] {
				p, reconciles, killAfter := workers[dice.IntN(3)], dice.IntN(12) == 0, time.Hour
				if dice.IntN(4) == 0 {
					killAfter = time.Duration(dice.Int64N(int64(life)))
				}
				running.Go(func() {
					ctx, kill := context.WithTimeout(w.Context(), killAfter)
					defer kill()
					_, err := p.try(ctx, event)
					if err == nil && reconciles {
						err = p.trigger.ReconcileNow(ctx, ctx)
					}
					if err != nil && ctx.Err() == nil {
						w.Error(err)
					}
				})
			}
			running.Wait()
			waiting = waiting[:len(waiting)/3]
		}
		last := w.process(nil)
		w.must(last.trigger.ReconcileNow(w.Context(), w.Context()))
		w.checkModel(last, files)
	})
}

// checkModel redrives every event, to learn which uploads have loaded. None may load only now.
func (w *world) checkModel(p *process, files []modelFile) {
	got, model := w.rows("id, name", "item"), map[string]string{}
	var loaded int
	for i, file := range files {
		result, err := p.try(w.Context(), file.event)
		w.must(err)
		isReplaced := slices.ContainsFunc(files[i+1:], func(later modelFile) bool { return later.event.Key == file.event.Key })
		switch {
		case result.Status == ok && result.Replayed && !file.bad:
			loaded++
			maps.Copy(model, file.changes)
		case result.Status == txn.Skipped && isReplaced:
		case result.Status == failed && (file.bad || strings.Contains(result.Error.Message, "files/overwritten, which has been loaded")):
		default:
			w.Errorf("upload %d, %s, gave %s %v, replayed: %t", i, file.event.Key, result.Status, result.Error, result.Replayed)
		}
	}
	var want []string
	for id, name := range model {
		if name != "" {
			want = append(want, id+"|"+name)
		}
	}
	equal(w, "the items", got, slices.Sorted(slices.Values(want)))
	if loaded < len(files)/3 {
		w.Errorf("only %d of %d uploads loaded", loaded, len(files))
	}
}

func TestCatchingUpDoesNotWaitForTheLateEventsExportFolder(t *testing.T) {
	w := newWorld(t, postgres(t), `actions: [{operation: UPSERT, target: Item, format: JSON},
		{operation: EXPORT, source: Item, locationUri: "s3://out/items/", format: JSON, exportOptions: {overwrite: true}}]`)
	p := w.process(nil)
	late := w.upload("late", item("a", "late"))
	w.upload("lost", item("b", "lost"))
	for i := range 20 {
		p.deliver(w.upload(fmt.Sprint(i), item("a", fmt.Sprint(i))), ok)
	}
	p.deliver(late, ok)
	w.wantItems("a|19", "b|lost")
}

func TestCatchingUpLeavesTheRestOfABacklogToItsEvents(t *testing.T) {
	w := newWorld(t, postgres(t), upserts)
	p := w.process(nil)
	late := w.uploadEach("late", "lost")[0]
	for i := range 20 {
		p.deliver(w.upload(fmt.Sprint(i), item("all", fmt.Sprint(i))), ok)
	}
	w.uploadEach(strings.Split("abcdefghijklmnopq", "")...)
	p.deliver(late, ok)
	w.wantItems("all|19", "late|late", "lost|lost")
}

func TestFirstFileWinsAnInsertIgnore(t *testing.T) {
	onEachEngine(t, `actions: [{operation: INSERT_IGNORE, target: Item, format: JSON}]`, func(w *world) {
		dice, p := seed.Rand(w.T, 3), w.process(nil)
		first := map[int]string{}
		var events []trigger.Event
		for file := range 8 {
			var content string
			for _, id := range dice.Perm(9)[:4] {
				name := []string{"x", "y"}[dice.IntN(2)] // so that a late row often equals the stored one
				content += item(fmt.Sprint(id), name)
				if first[id] == "" {
					first[id] = fmt.Sprint(id, "|", name)
				}
			}
			events = append(events, w.upload(fmt.Sprint(file), content))
		}
		for _, file := range dice.Perm(len(events)) {
			p.deliver(events[file], ok)
			w.remove(fmt.Sprint(file)) // A late file does not need the later ones.
		}
		w.wantItems(slices.Sorted(maps.Values(first))...)
	})
}

func TestLateInsertIgnoreKeepsWhatAnotherActionWrote(t *testing.T) {
	w := newWorld(t, postgres(t), `actions: [{operation: INSERT_IGNORE, target: Item, format: JSON}, {operation: PATCH, target: Item, format: JSON}]`)
	p := w.process(nil)
	p.deliver(w.upload("1", item("a", "first")), ok)
	late := w.upload("2", item("a", "late"))
	p.deliver(w.upload("3", item("a", "last")), ok)
	p.deliver(late, ok)
	w.wantItems("a|last")
}

func TestLateInsertIgnoreIsNotTakenForARenamedKey(t *testing.T) {
	w := newWorld(t, postgres(t), `actions: [{operation: INSERT_IGNORE, target: Item, format: JSON}]`)
	p, late := w.process(nil), w.upload("1", `{"id": "a", "name": "first", "note": "x"}`)
	p.deliver(w.upload("2", `{"id": "a", "name": "second", "size": 2}`), ok)
	p.deliver(late, ok)
	equal(w, "the item", w.rows("name, COALESCE(size, 0)", "item"), []string{"first|0"})
}

func TestLateDeleteLeavesWhatALaterFilePutBack(t *testing.T) {
	onEachEngine(t, `actions: [{operation: DELETE, target: Item, format: JSON}, {operation: UPSERT, target: Item, format: JSON}]`, func(w *world) {
		p := w.process(nil)
		p.deliver(w.upload("0", item("b", "first")), ok)
		late := w.upload("1", item("a", "late")+item("b", "late"))
		p.deliver(w.upload("2", item("a", "later")), ok)
		equal(w, "the counts", *p.deliver(late, ok).ActionResults[0].Counts, txn.Counts{Deleted: 1, Unchanged: 1})
		w.wantItems("a|later", "b|late")
	})
}

func TestLateFileFailsIfTheActionsCannotPutItInItsPlace(t *testing.T) {
	const upsert = "{operation: UPSERT, target: Item, format: JSON}"
	for obstacle, actions := range map[string]string{
		"different columns":    upsert + ", {operation: DELETE, target: Item, format: JSON, columnMapping: {id: name}}",
		"delete other rows":    "{operation: DELETE, target: Item, source: Item}, " + upsert,
		"before they load":     "{operation: DELETE, target: Item, source: Item}, {operation: INSERT_IGNORE, target: Item, format: JSON}",
		"both delete and load": "{operation: DELETE, target: Item, format: JSON}, {operation: UPSERT, target: Item, format: JSON, rejects: {max: 1}}",
	} {
		w := newWorld(t, postgres(t), "actions: ["+actions+"]")
		p, late := w.process(nil), w.upload("1", item("a", "none")+item("b", "late"))
		p.deliver(w.upload("2", item("b", "a")), ok)
		p.refuses(late, obstacle)
		w.wantItems("b|a")
	}
}

func TestDeletionBeforeALoadThatNeedsNoOrderLetsALateFileIn(t *testing.T) {
	for _, load := range []string{"{operation: UPSERT, target: Event, format: JSON}", "{operation: INSERT_RECORD, target: Log, format: JSON}"} {
		w := newWorld(t, postgres(t), "actions: [{operation: DELETE, target: Event, source: Item}, "+load+"]")
		p, late := w.process(nil), w.upload("1", `{"id": "a", "name": "late", "size": 1}`)
		p.deliver(w.upload("2", `{"id": "b", "name": "later", "size": 1}`), ok)
		equal(w, "the counts", *p.deliver(late, ok).ActionResults[1].Counts, txn.Counts{Inserted: 1})
	}
}

func TestLateFilePassesThroughAStagingTable(t *testing.T) {
	w := newWorld(t, postgres(t), `actions: [{operation: DELETE, target: Item, source: Item}, {operation: UPSERT, target: Item, format: JSON},
		{operation: UPSERT, target: Event, source: Item}]`)
	p, late := w.process(nil), w.upload("1", `{"id": "a", "name": "late", "size": 1} {"id": "b", "name": "late", "size": 1}`)
	p.deliver(w.upload("2", `{"id": "a", "name": "later", "size": 1}`), ok)
	p.deliver(late, ok)
	equal(w, "the events", w.rows("id, name", "event"), []string{"a|later", "b|late"})
}

func TestLaterFileMayBeFromBeforeAProperty(t *testing.T) {
	w := newWorld(t, postgres(t), `actions: [{operation: UPSERT, target: Item, format: CSV}]`)
	p, late := w.process(nil), w.upload("1", "id,name,size,colour\na,late,1,red\nb,late,1,red\n")
	p.deliver(w.upload("2", "id,name,size\na,later,2\n"), ok)
	w.redeploy(strings.Replace(schemas, "size: integer", "size: integer, colour: string", 1), w.catalog.Triggers...)
	w.process(nil).deliver(late, ok)
	w.wantItems("a|later", "b|late")
}

func TestALateFileDoesNotClearALaterOnesRows(t *testing.T) {
	const schemas = `
Item: {properties: {name: string, size: integer}, queries: {all: {expression: "true"}}}
Event: {orderBy: [size], properties: {name: string, size: integer}, queries: {all: {expression: "true"}}}
Log: {type: record, properties: {name: string}, queries: {all: {expression: "true"}}}`
	for target, operation := range map[string]txn.Operation{"Item": txn.InsertIgnore, "Event": txn.Upsert, "Log": txn.InsertRecord} {
		w := newWorld(t, postgres(t), upserts)
		config := w.catalog.Triggers[0]
		config.Actions = []txn.Action{{Operation: txn.Delete, Target: target, Scope: &txn.Scope{Query: "all"}}, {Operation: operation, Target: target, Format: txn.JSON}}
		p := w.redeploy(schemas, config)
		late := w.upload("1", `{"id": "a", "name": "late", "size": 1}`)
		p.deliver(w.upload("2", `{"id": "b", "name": "later", "size": 2}`), ok)
		p.refuses(late, "delete other rows of "+target)
		equal(w, target, w.rows("name", target), []string{"later"})
	}
}
