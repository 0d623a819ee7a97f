//go:build unix

package fault

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/awstest"
	"github.com/depot/depot/test/workertest"
	"github.com/depot/depot/worker/control"
)

const firstStoredSchemas = workertest.Schemas + `
p.Mirror: {properties: {name: string}}
`

const storedSchemas = firstStoredSchemas + `
p.Size: {type: enum, values: [SMALL, LARGE]}
p.Address: {type: struct, properties: {city: string!}}
p.Typed:
  history: DISABLED
  properties:
    whole: integer!
    ratio: number
    price: {decimal: {precision: 10, scale: 2}}
    flag: boolean
    born: date
    seen: datetime
    bytes: binary
    size: p.Size
    homes: {array: p.Address}
    labels: {map: string}
    anything: any
p.TicketId: {type: sequence, start: 100, increment: 10}
p.Ticket: {sequence: p.TicketId, properties: {name: string}}
p.Names: {type: view, using: {item: p.Item}, sql: "SELECT name FROM @{item}", properties: {name: string}}
p.Totals: {type: view, materialized: true, using: {item: p.Item}, sql: "SELECT count(*) AS items FROM @{item}", properties: {items: integer}}
`

const (
	typedRow = `{"id":"a","whole":9007199254740993,"ratio":0.5,"price":12.5,"flag":true,"born":"2020-02-29","seen":"2026-01-02T03:04:05.678Z",` +
		`"bytes":"AP8=","size":"LARGE","homes":[{"city":"Zürich"}],"labels":{"k":"v"},"anything":[1,"two"]}`
	refreshTotals = `{"operation":"REFRESH","target":"p.Totals"}`
)

// The released binary stores one of everything. This commit's deploys over it, and must go on from there.
func TestUpgradeKeepsWhatWasStored(t *testing.T) {
	program := releasedProgram(t)
	onEachEngine(t, func(t *testing.T, e *engine) {
		d := &storedDataset{stack: e.newStack(t, workertest.Options{Visibility: 3 * time.Second}), engine: e, results: map[string]txn.Result{}}
		d.current = setup{sections: fmt.Sprintf(
			"triggers: [{name: dms, prefix: dms/, dataset: shop, bucket: %s, actions: [{operation: MERGE, target: p.Mirror, format: DMS, columnOrder: [id, name]}]}]", d.Bucket)}
		d.released = setup{program: program, sections: d.current.sections}
		if e.name == catalog.Snowflake {
			d.released.dsn = d.DSN + "&EMULATOR_LENIENT=true"
		}
		d.db.drop()

		d.storeFinishedWork()
		d.storeUnfinishedWork()
		listed := d.listStatus(d.released)
		d.deployKeepsEveryRow()
		d.statusLists(listed)
		d.spawn(d.current)
		d.unfinishedWorkEnds()
		d.idsReplay()
		d.writesGoOn()
		d.dmsResumes()
	})
}

// storedDataset is one that the released binary has written.
type storedDataset struct {
	*stack
	engine            *engine
	released, current setup
	// succeeded is the messages that the released worker finished, and results is what it published, by id.
	succeeded []string
	results   map[string]txn.Result
}

func (d *storedDataset) storeFinishedWork() {
	for _, schemas := range []string{firstStoredSchemas, storedSchemas} {
		d.writePackage(schemas)
		d.run(d.released, "deploy")
	}
	worker := d.spawn(d.released)
	d.Put(d.Bucket, "dms/LOAD00000001.csv", "a,loaded\nb,loaded\n")
	d.succeeded = []string{
		request("insert", upsert("p.Item", `{"id":"a","name":"one"},{"id":"b","name":"one"},{"id":"c","name":"one"}`)),
		request("change", merge("p.Item", `{"id":"a","name":"two"},{"id":"b","_deleted":true}`)),
		request("record", appendNote("inline"), d.appendFile("file", 2)),
		request("types", upsert("p.Typed", typedRow)),
		request("tickets", upsert("p.Ticket", `{"name":"first"},{"name":"second"}`)),
		request("refresh", refreshTotals),
		request("export", d.export("p.Item", "export", 1000)),
		`{"id":"brief","dataset":"shop","tags":{"team":"a"},"context":{"run":1},"actions":[` + appendNote("brief") + `]}`,
		d.putWithEvent("dms/20260101-000000001.csv", "U,b,changed\nI,c,changed\n", 1),
	}
	for _, body := range d.succeeded {
		result := d.wantSuccess(body)
		d.results[result.ID] = result
	}
	d.AwaitEmpty()
	worker.end(syscall.SIGKILL)
}

// storeUnfinishedWork kills a worker that can neither delete a message nor finish an export, and then submits requests with no worker there.
func (d *storedDataset) storeUnfinishedWork() {
	var copying, writing atomic.Bool
	hindered := d.released
	hindered.aws = d.behind(func(call string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		switch {
		case strings.HasPrefix(call, "DeleteMessage"):
			workertest.Refuse(w, http.StatusInternalServerError, "InternalError", "")
		case strings.Contains(r.URL.Path, "/out/hidden/") && r.Header.Get("X-Amz-Copy-Source") != "":
			copying.Store(true)
			awstest.RefuseS3(w, http.StatusServiceUnavailable, "SlowDown")
		case strings.Contains(r.URL.Path, "/out/unwritten/") && r.Method == http.MethodPut:
			writing.Store(true)
			awstest.RefuseS3(w, http.StatusServiceUnavailable, "SlowDown")
		default:
			emulator.ServeHTTP(w, r)
		}
	})
	worker := d.spawn(hindered)
	d.Send(request("failed", upsert("p.Item", `{"id":"x"},{"id":"x"}`)))
	d.results["failed"] = d.Result()
	equal(d.t, "the released worker's failure", outcome(d.results["failed"]), "DUPLICATE_ID")
	d.Send(request("hidden", appendNote("hidden"), d.export("p.Item", "hidden", 1000)))
	d.Await("the copy of an export's file", copying.Load)
	d.Send(request("unwritten", appendNote("unwritten"), d.export("p.Item", "unwritten", 1000)))
	d.Await("the upload of an export's file", writing.Load)
	pending := 2
	if !d.engine.exportsAfterCommit {
		pending = 1
		d.Await("a worker's status row", func() bool {
			return d.number("SELECT count(*) FROM "+d.db.own("marks")+" WHERE id = 'unwritten' AND state IS NOT NULL") == 1
		})
	}
	worker.end(syscall.SIGKILL)
	equal(d.t, "entries with post-commit work", d.number("SELECT count(DISTINCT id) FROM {ledger} WHERE follow_up IS NOT NULL"), pending)

	d.run(d.released, "submit", d.requestFile("submitted", appendNote("submitted")))
	d.run(d.released, "submit", d.requestFile("cancelled", appendNote("cancelled")))
	d.run(d.released, "cancel", "cancelled")
}

func (d *storedDataset) dataTables() []string {
	var tables []string
	for _, name := range []string{"Item", "Ticket", "Mirror"} {
		tables = append(tables, d.db.table(name), d.db.history(name))
	}
	return append(tables, d.db.table("Log"), d.db.table("Typed"), d.db.table("Names"), d.db.table("Totals"))
}

// dump gives each table's rows, sorted. An empty table would prove nothing.
func (d *storedDataset) dump(tables []string) map[string][]string {
	d.t.Helper()
	dump := map[string][]string{}
	for _, table := range tables {
		for _, row := range d.db.query("SELECT * FROM " + table) {
			dump[table] = append(dump[table], strings.Join(row, "|"))
		}
		if slices.Sort(dump[table]); len(dump[table]) == 0 {
			d.t.Fatalf("%s is empty", table)
		}
	}
	return dump
}

func (d *storedDataset) deployKeepsEveryRow() {
	own := []string{d.db.own("ledger"), d.db.own("marks"), d.db.own("cursors"), d.db.own("deployments")}
	data, before := d.dump(d.dataTables()), d.dump(own)
	d.run(d.current, "deploy")
	equal(d.t, "the tables after the deploy", fmt.Sprint(d.dump(d.dataTables())), fmt.Sprint(data))
	for table, rows := range d.dump(own) {
		for _, row := range before[table] {
			if !slices.Contains(rows, row) {
				d.t.Errorf("%s has lost %s", table, row)
			}
		}
	}
	equal(d.t, "deployments", d.number("SELECT count(*) FROM "+d.db.own("deployments")), 3)
	d.run(d.current, "deploy")
	equal(d.t, "deployments after a repeat", d.number("SELECT count(*) FROM "+d.db.own("deployments")), 3)
	d.run(d.current, "check") // It fails for a table that differs from what a deploy makes today.
}

func (d *storedDataset) listStatus(with setup, flags ...string) map[string]txn.Result {
	var results []txn.Result
	d.must(json.Unmarshal(d.run(with, append([]string{"status", "--limit", "100"}, flags...)...), &results))
	byID := map[string]txn.Result{}
	for _, result := range results {
		byID[result.ID] = result
	}
	return byID
}

func (d *storedDataset) statusLists(before map[string]txn.Result) {
	now := d.listStatus(d.current)
	equal(d.t, "transactions that the release listed", len(before), len(d.results)+4)
	equal(d.t, "transactions listed", len(now), len(before))
	for id, was := range before {
		if id == "brief" {
			was.ActionResults = now[id].ActionResults // The list now has the counts, even if the request did not ask for them.
		}
		if was.Status.Final() {
			equal(d.t, "the status of "+id, encoded(asPublished(now[id])), encoded(was))
		} else if now[id].ID != id || now[id].Status.Final() || now[id].CancelRequested != was.CancelRequested {
			d.t.Errorf("the status of %s was %s, and is %s", id, encoded(was), encoded(now[id]))
		}
	}
	equal(d.t, "the failure, by its status", d.listStatus(d.current, "--status", "FAILED")["failed"].ID, "failed")
	equal(d.t, "a load, by its target", d.listStatus(d.current, "--target", "p.Ticket")["tickets"].ID, "tickets")

	if d.engine.name == catalog.Snowflake {
		return // It takes the last loads from its commits, of which the release stored none.
	}
	var tables []control.Table
	d.must(json.Unmarshal(d.run(d.current, "status", "--tables"), &tables))
	equal(d.t, "the last load of p.Item", tables[slices.IndexFunc(tables, func(t control.Table) bool { return t.Target == "p.Item" })].Transaction, "change")
}

// unfinishedWorkEnds takes the results of the messages that the release left on the queue.
func (d *storedDataset) unfinishedWorkEnds() {
	d.AwaitEmpty()
	results := map[string]txn.Result{}
	for d.Depth(d.Results) > 0 {
		result := d.Result()
		results[result.ID] = result
	}
	d.wantReplay(results["failed"], d.results["failed"])
	equal(d.t, "the submitted request", results["submitted"].Status, txn.Succeeded)
	equal(d.t, "the cancelled request", results["cancelled"].Status, txn.Cancelled)
	visible, _ := d.exported()
	for id, committed := range map[string]bool{"hidden": true, "unwritten": d.engine.exportsAfterCommit} {
		if results[id].Status != txn.Succeeded {
			d.t.Fatalf("the export %s: %s", id, encoded(results[id]))
		}
		equal(d.t, id+" is a replay", results[id].Replayed, committed)
		equal(d.t, "the files of "+id, fmt.Sprint(visible[id]), fmt.Sprint(results[id].ActionResults[1].Export.Files))
		equal(d.t, "rows exported by "+id, d.lines(visible[id]), 2)
	}
	d.wantRows("SELECT note FROM {log}", "brief", "file", "file", "hidden", "inline", "submitted", "unwritten")
}

func (d *storedDataset) idsReplay() {
	before := d.dump(d.dataTables())
	for _, body := range d.succeeded {
		result := d.wantSuccess(body)
		d.wantReplay(result, d.results[result.ID])
	}
	d.Send(request("insert", appendNote("other actions")))
	equal(d.t, "an old id with other actions", outcome(d.Result()), string(txn.IDConflict))
	equal(d.t, "the tables after the replays", fmt.Sprint(d.dump(d.dataTables())), fmt.Sprint(before))
}

func (d *storedDataset) writesGoOn() {
	result := d.wantSuccess(request("next",
		upsert("p.Typed", typedRow),
		upsert("p.Item", `{"id":"a","name":"three"},{"id":"b","name":"back"},{"id":"c","name":"one"}`),
		upsert("p.Ticket", `{"name":"third"}`),
		refreshTotals))
	equal(d.t, "a row of every type, written again", *result.ActionResults[0].Counts, txn.Counts{Unchanged: 1})
	d.wantRows("SELECT id, version, name FROM "+d.db.table("Item"), "a 3 three", "b 3 back", "c 1 one")
	d.wantRows("SELECT id, version, _transaction FROM "+d.db.history("Item"),
		"a 1 insert", "a 2 change", "a 3 next", "b 1 insert", "b 2 change", "b 3 next", "c 1 insert")
	d.wantRows("SELECT id FROM "+d.db.table("Ticket"), "100", "110", "120")
	d.wantRows("SELECT items FROM "+d.db.table("Totals"), "3")

	d.wantSuccess(request("failed", appendNote("a failed id runs again")))
}

// The rows are marked first, so that a file which is applied again shows.
func (d *storedDataset) dmsResumes() {
	d.db.query("UPDATE " + d.db.table("Mirror") + " SET name = 'marked'")
	d.wantSuccess(d.putWithEvent("dms/20260101-000000002.csv", "U,c,resumed\nI,d,resumed\n", 2))
	d.wantRows("SELECT id, version, name FROM "+d.db.table("Mirror"), "a 1 marked", "b 1 marked", "c 2 resumed", "d 1 resumed")
}

// wantSuccess waits for the message's deletion too, so that a second copy of its result is not taken for the next one's.
func (d *storedDataset) wantSuccess(body string) txn.Result {
	d.t.Helper()
	d.take(d.Results)
	d.Send(body)
	result := d.Result()
	if result.Status != txn.Succeeded {
		d.t.Fatalf("%s\ngave %s", body, encoded(result))
	}
	d.AwaitEmpty()
	return result
}

func (d *storedDataset) wantReplay(got, first txn.Result) {
	d.t.Helper()
	first.Replayed = true
	equal(d.t, "the replay of "+got.ID, encoded(got), encoded(first))
}

func (d *storedDataset) wantRows(sql string, want ...string) {
	d.t.Helper()
	var got []string
	for _, row := range d.db.query(sql) {
		got = append(got, strings.Join(row, " "))
	}
	slices.Sort(got)
	equal(d.t, sql, strings.Join(got, ", "), strings.Join(want, ", "))
}

func encoded(result txn.Result) string { return result.Encode(1 << 20) }
