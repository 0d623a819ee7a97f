package enginetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/txn"
)

const peoplePackage = `
c.Person:
  properties: {email: string, age: integer}
  queries: {by: {arguments: [{name: address, type: string}], expression: email == address}}
c.Copy: {properties: {email: string, age: integer}}
c.Feed:
  type: record
  properties: {id: string, version: integer, _deleted: boolean}
  queries: {of: {arguments: [{name: wanted, type: string}], expression: id == wanted}}
`

func people(operation, rows string) string {
	return fmt.Sprintf("{operation: %s, target: c.Person, data: [%s]}", operation, rows)
}

func testHistoryCursor(t *testing.T, backend Backend) {
	for _, place := range []string{"own dataset", "same location", "other location"} {
		t.Run(place, func(t *testing.T) {
			f := deployed(t, backend, peoplePackage)
			source := f
			if place != "own dataset" {
				f, source = f.besides(peoplePackage, peoplePackage, place == "same location")
			}
			from := "source: c.Person, cursor: sync, sourceDatasetId: " + source.dataset.Name
			rollup, feed := "{operation: ROLLUP, target: c.Copy, "+from+"}", "{operation: INSERT_RECORD, target: c.Feed, "+from+"}"
			f.apply(rollup, feed)
			source.apply(people("UPSERT", "{id: a, age: 1}, {id: b, age: 1}, {id: c, age: 1}"), people("PATCH", "{id: a, age: 2}"))
			f.dryRun("dry", true, rollup)
			f.fails(txn.Error{Code: txn.CheckFailed}, rollup, "{operation: ASSERT, source: c.Copy}")
			var readers sync.WaitGroup
			for range 3 {
				readers.Go(func() { f.apply(rollup, feed) })
			}
			readers.Wait()
			source.apply(people("DELETE", "{id: b}"))
			f.apply(rollup, feed, `{operation: EXPORT, locationUri: "s3://files/feed", format: CSV, `+from+"}")
			f.counts(rollup, txn.Counts{})
			f.wantRows("c.Copy", "id version age", "a|2|2", "c|1|1")
			f.wantRows("c.Feed", "id version _deleted", "a|2|false", "b|1|false", "c|1|false", "b|2|true")
			files, _ := filepath.Glob(filepath.Join(f.folder, "files", "feed", "*.csv"))
			exported, err := os.ReadFile(files[0])
			f.must(err)
			equal(f, "the change feed", strings.Fields(string(exported)), []string{"id,email,age,version,_deleted", "b,,1,2,true"})
		})
	}

	f := deployed(t, backend, peoplePackage)
	const copyPeople = "{operation: MERGE, target: c.Copy, source: c.Person, cursor: copy}"
	f.apply(people("UPSERT", "{id: a, age: 1}"), copyPeople)
	f.apply(people("UPSERT", "{id: b, age: 1}"), copyPeople, people("UPSERT", "{id: c, age: 1}"))
	f.wantRows("c.Copy", "id", "a", "b")
	off := f.with(strings.Replace(peoplePackage, "c.Person:", "c.Person:\n  history: DISABLED", 1))
	off.deploy()
	off.apply(people("UPSERT", "{id: d, age: 1}"))
	off.fails(txn.Error{Code: txn.InvalidRequest, Message: "with history"}, copyPeople)
	f.deploy()
	f.apply(copyPeople)
	f.wantRows("c.Copy", "id", "a", "b", "c", "d")
	f.counts(copyPeople, txn.Counts{})

	f.apply(people("PATCH", "{id: b, age: 2}"), copyPeople)
	off.deploy()
	off.apply(people("DELETE", "{id: a}, {id: b}, {id: c}"))
	off.apply(people("UPSERT", "{id: b, age: 3}, {id: c, age: 3}"))
	f.deploy()
	f.apply(copyPeople)
	f.wantRows("c.Copy", "id age", "b|3", "c|3", "d|1")
	f.apply(people("ERASE", "{id: a}"))
	f.wantRows("c.Person history", "id version age", "a|2|~", "b|1|1", "b|2|2", "b|3|3", "c|1|1", "c|2|3", "d|1|1")
}

func testRevert(t *testing.T, backend Backend) {
	f := deployed(t, backend, peoplePackage)
	run := func(id string, actions ...string) {
		f.wantStatus(f.deliver(f.submission(id, actions...)), txn.Succeeded, false)
	}
	revert := func(id, more string) string { return "{operation: REVERT, transaction: " + id + more + "}" }
	run("first", people("UPSERT", "{id: a, age: 1}, {id: b, age: 1}, {id: c, age: 1}"))
	run("second", people("MERGE", "{id: a, age: 2}, {id: b, _deleted: true}, {id: d, age: 2}"), "{operation: UPSERT, target: c.Copy, source: c.Person}")
	run("third", people("PATCH", "{id: a, age: 3}"))
	f.fails(txn.Error{Code: txn.RevertConflict, Message: `"a"`}, revert("second", ""))
	f.apply(revert("third", ""))
	f.counts(revert("second", ""), txn.Counts{Inserted: 1, Updated: 1, Deleted: 4})
	f.wantRows("c.Person", "id version age", "a|5|1", "b|3|1", "c|1|1")
	f.wantRows("c.Copy", "id")
	f.fails(txn.Error{Code: txn.RevertConflict}, revert("second", ""))

	run("deletes", people("DELETE", "{id: a}, {id: b}"))
	f.apply(people("ERASE", "{id: a}"))
	f.fails(txn.Error{Code: txn.RevertConflict, Message: "erased"}, revert("deletes", ""))
	f.counts(revert("deletes", ", skipChanged: true"), txn.Counts{Inserted: 1})

	run("pruned", people("PATCH", "{id: c, age: 9}"))
	schema, err := f.dataset.Schema("c.Person")
	f.must(err)
	backend.Exec(t, fmt.Sprintf("DELETE FROM %s WHERE id = 'c' AND version = 1", sqlgen.Table(*schema.History)))
	f.fails(txn.Error{Code: txn.RevertConflict}, revert("pruned", ""))
	f.counts(revert("pruned", ", skipChanged: true"), txn.Counts{Unchanged: 1})
	f.wantRows("c.Person", "id age", "b|1", "c|9")

	run("overwritten", people("PATCH", "{id: b, age: 5}"))
	backend.Exec(t, "UPDATE "+sqlgen.Table(schema.Table)+" SET age = 6 WHERE id = 'b'") // as a procedure would
	f.fails(txn.Error{Code: txn.RevertConflict, Message: `"b"`}, revert("overwritten", ""))

	f.fails(txn.Error{Code: txn.InvalidRequest, Message: "does not have it"}, revert("unknown", ""))
	run("records", "{operation: INSERT_RECORD, target: c.Feed, data: [{id: a}]}")
	f.fails(txn.Error{Code: txn.InvalidRequest, Message: "c.Feed, which has no history"}, revert("records", ""))
}

func testErase(t *testing.T, backend Backend) {
	wider := deployed(t, backend, strings.Replace(peoplePackage, "email: string, age: integer}\n  queries", "email: string, age: integer, phone: string}\n  queries", 1))
	wider.apply(people("UPSERT", "{id: a, email: ann, phone: '1'}, {id: b, email: ann, phone: '2'}, {id: c, email: cy, phone: '3'}, {id: d, email: ann}"))
	wider.apply(people("PATCH", "{id: a, age: 2}, {id: d, email: di}"), people("DELETE", "{id: b}"))
	f := wider.with(peoplePackage)
	f.deploy()
	dirty := f.apply("{operation: UPSERT, target: c.Person, rejects: {max: 2}, data: [{id: a, email: ann, age: x}, {id: c, email: cy, age: x}]}")
	const copyPeople = "{operation: MERGE, target: c.Copy, source: c.Person, cursor: copy}"
	f.apply(copyPeople)
	f.counts("{operation: ERASE, target: c.Person, scope: {query: by, arguments: {address: ann}}}", txn.Counts{Deleted: 1, NotFound: 1})
	wider.wantRows("c.Person history", "id version email phone _deleted", "a|3|~|~|true", "b|2|~|~|true", "c|1|cy|3|false", "d|1|ann|~|false", "d|2|di|~|false")
	equal(f, "rejects that are left", len(f.rejects(dirty.ID)), 1)
	f.counts(copyPeople, txn.Counts{Deleted: 1, NotFound: 1})
	f.counts(people("UPSERT", "{id: a, email: new}"), txn.Counts{Inserted: 1})
	f.counts("{operation: DELETE, target: c.Person, scope: {query: by, arguments: {address: di}}}", txn.Counts{Deleted: 1})
	f.wantRows("c.Person", "id version", "a|4", "c|1")

	f.apply("{operation: INSERT_RECORD, target: c.Feed, data: [{id: a}, {id: a}, {id: b}, {id: c}]}")
	const records = "{operation: %s, target: c.Feed, scope: {query: of, arguments: {wanted: %s}}}"
	equal(f, "rows in a preview", len(f.dryRun("dry", true, fmt.Sprintf(records, "ERASE", "a")).Preview), 2)
	f.counts(fmt.Sprintf(records, "ERASE", "a"), txn.Counts{Deleted: 2})
	f.counts(fmt.Sprintf(records, "DELETE", "b"), txn.Counts{Deleted: 1})
	f.wantRows("c.Feed", "id", "c")

	off := f.with(strings.Replace(peoplePackage, "c.Person:", "c.Person:\n  history: DISABLED", 1) + "c.Never: {history: DISABLED}")
	off.deploy()
	off.apply(people("ERASE", "{id: c}, {id: d}"), "{operation: ERASE, target: c.Never, data: [{id: a}]}")
	f.wantRows("c.Person history", "id email", "a|~", "a|new", "b|~", "c|~", "d|~")
	f.deploy()
	f.apply(copyPeople)
	f.wantRows("c.Copy", "id", "a")
}

func testCursorBetweenWrites(t *testing.T, backend Backend) {
	f := deployed(t, backend, peoplePackage)
	const feed, copyPeople = "{operation: INSERT_RECORD, target: c.Feed, source: c.Person, cursor: c}", "{operation: MERGE, target: c.Copy, source: c.Person, cursor: c}"
	f.apply(people("UPSERT", "{id: before}"), feed, people("UPSERT", "{id: after}"), copyPeople)
	f.apply(feed, copyPeople)
	f.wantRows("c.Feed", "id", "after", "before")
	f.wantRows("c.Copy", "id", "after", "before")

	first, second := f.apply(people("PATCH", "{id: before, age: 1}")), f.apply(people("PATCH", "{id: before, age: 2}"))
	revert := func(result txn.Result) string { return "{operation: REVERT, transaction: " + result.ID + "}" }
	f.apply(revert(second), revert(first))
	f.apply(revert(f.apply(people("UPSERT", "{id: x}"), copyPeople, people("UPSERT", "{id: z}"))))
	f.wantRows("c.Person", "id age", "after|~", "before|~")
}

func testCursorErasesThroughAMappingThatOnlyRespells(t *testing.T, backend Backend) {
	const schema = "{id: {expression: this.orderId}, properties: {orderId: string}}"
	const sync = "{operation: MERGE, target: c.Copy, source: c.Line, cursor: c, columnMapping: {orderId: order_id}}"
	f := deployed(t, backend, "c.Line: "+schema+"\nc.Copy: "+schema)
	f.apply("{operation: UPSERT, target: c.Line, data: [{orderId: a}, {orderId: b}]}")
	f.apply(sync)
	f.apply("{operation: ERASE, target: c.Line, data: [{orderId: a}]}")
	f.apply(sync)
	f.wantRows("c.Copy", "id", "b")
}

func testCursorLeavesOutDeletionsThatWouldMislead(t *testing.T, backend Backend) {
	f := deployed(t, backend, peoplePackage+`c.ByEmail: {id: {expression: this.email}, properties: {email: string}}
c.Log: {type: record, properties: {email: string}}`)
	sync := []string{"{operation: MERGE, target: c.ByEmail, source: c.Person, cursor: c}", "{operation: INSERT_RECORD, target: c.Log, source: c.Person, cursor: c}"}
	f.apply(people("UPSERT", `{id: "1", email: ann}, {id: "2", email: "1"}, {id: "3", email: cy}`))
	f.apply(sync...)
	f.apply(people("ERASE", `{id: "1"}`), people("DELETE", `{id: "3"}`))
	f.apply(sync...)
	f.wantRows("c.ByEmail", "id", "1", "ann")
	f.wantRows("c.Log", "email", "1", "ann", "cy")
}
