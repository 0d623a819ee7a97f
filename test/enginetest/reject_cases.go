package enginetest

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/depot/depot/internal/txn"
)

const shopPackage = `
s.Item:
  properties: {name: {type: string, required: true}, stock: integer}
  queries: {negative: {expression: stock < 0}}
s.Note: {type: record, properties: {name: string, stock: integer}}
`

func fromCSV(operation, target, file, more string) string {
	return fmt.Sprintf(`{operation: %s, target: %s, locationUri: "s3://files/%s", format: CSV, %s}`, operation, target, file, more)
}

func placesOf(failure *txn.Error) (places []string) {
	for _, row := range append([]txn.RowError{failure.Row()}, failure.More...) {
		places = append(places, fmt.Sprintf("%s %d %s", strings.TrimPrefix(row.File, "s3://files/"), row.Line, row.Column))
	}
	return places
}

func testEveryErrorAtOnce(t *testing.T, backend Backend) {
	f := deployed(t, backend, shopPackage)
	f.file("in/1.csv", "id,name,stock\n,n,1\na,n,x\nb,n,2\nb,n,3\nc,,4\n")
	f.file("in/2.csv", "id,name,stock\nd,n,1,extra\ne,n,5\n")
	failure := f.run(fromCSV("UPSERT", "s.Item", "in", "allowEmpty: false"), fromCSV("UPSERT", "s.Item", "in/2.csv", "allowEmpty: false")).Error
	equal(f, "the worker's and the database's findings, in order", placesOf(failure),
		[]string{"in/1.csv 2 id", "in/1.csv 3 stock", "in/1.csv 5 ", "in/1.csv 6 name", "in/2.csv 2 "})
	equal(f, "code and action", fmt.Sprint(failure.Code, *failure.Action), "NULL_ID0")

	for name, row := range map[string]string{"worker": "r%d,n,x\n", "database": "r%d,,1\n"} {
		many := "id,name,stock\n"
		for i := range 1500 {
			many += fmt.Sprintf(row, i)
		}
		f.file(name, many)
		failure = f.run(fromCSV("UPSERT", "s.Item", name, "allowEmpty: false")).Error
		equal(f, "the last line listed of those that the "+name+" finds", []int64{int64(len(failure.More)), failure.More[98].Line}, []int64{99, 101})
	}
	f.wantRows("s.Item", "id")
}

func testRejects(t *testing.T, backend Backend) {
	f := deployed(t, backend, shopPackage)
	f.file("dirty.csv", "id,name,stock\na,n,1\nb,n,many\n,n,4\ne,n,5,extra\nf,,6\nb,n,2\n")
	for _, limits := range []string{"{max: 3}", "{maxPercent: 66}", "{max: 9, maxPercent: 10}"} {
		f.fails(txn.Error{Code: txn.TooManyRejects, Message: "4 of 6 rows", Line: 3, Column: "stock"}, fromCSV("UPSERT", "s.Item", "dirty.csv", "rejects: "+limits))
	}
	load := f.submission("load", fromCSV("UPSERT", "s.Item", "dirty.csv", "rejects: {max: 4, maxPercent: 67}"))
	equal(f, "counts", *f.deliver(load).ActionResults[0].Counts, txn.Counts{Inserted: 2, Rejected: 4})
	equal(f, "a replay's counts", *f.deliver(load).ActionResults[0].Counts, txn.Counts{Inserted: 2, Rejected: 4})
	var got []string
	for _, r := range f.rejects("load") {
		got = append(got, fmt.Sprintf("%s %d %s %s %s", r.File, r.Line, r.Column, r.Code, r.Row))
	}
	equal(f, "rejects", got, []string{
		`s3://files/dirty.csv 3 stock INVALID_VALUE {"id":"b","name":"n","stock":"many"}`,
		`s3://files/dirty.csv 4 id NULL_ID {"id":null,"name":"n","stock":"4"}`,
		`s3://files/dirty.csv 5  INVALID_FILE "e,n,5,extra"`,
		`s3://files/dirty.csv 6 name INVALID_VALUE {"id":"f","name":null,"stock":"6"}`,
	})

	const snapshot = "deleteMissing: true, rejects: {max: 9}"
	for _, row := range []string{",n,1", "b,n,1,extra"} {
		f.file("no-id.csv", "id,name,stock\na,n,1\n"+row+"\n")
		if failure := f.run(fromCSV("MERGE", "s.Item", "no-id.csv", snapshot)).Error; failure == nil || failure.Line != 3 || !strings.Contains(failure.Message, "deleteMissing") {
			t.Errorf("a snapshot with the row %s gave %v", row, failure)
		}
	}
	f.file("typo.csv", "id,name,stock\nb,n,typo\n")
	f.counts(fromCSV("MERGE", "s.Item", "typo.csv", snapshot), txn.Counts{Deleted: 1, Rejected: 1})
	f.wantRows("s.Item", "id stock", "b|2")
	f.fails(txn.Error{Code: txn.DuplicateID}, "{operation: UPSERT, target: s.Item, rejects: {max: 9}, data: [{id: a, name: n}, {id: a, name: n}]}")

	f.file("notes.csv", "name,stock\nn,x\nn,1\n")
	f.counts(fromCSV("INSERT_RECORD", "s.Note", "notes.csv", "rejects: {max: 1}"), txn.Counts{Inserted: 1, Rejected: 1})

	f.must(f.engine.Prune(t.Context(), f.dataset, time.Now().Add(-time.Hour)))
	equal(f, "rejects within retention", len(f.rejects("load")), 4)
	f.must(f.engine.Prune(t.Context(), f.dataset, time.Now().Add(time.Hour)))
	equal(f, "rejects after it", len(f.rejects("load")), 0)
}

func testRejectsFromEverySource(t *testing.T, backend Backend) {
	const raw = "s.Raw: {type: record, properties: {id: string, name: string, stock: string}}\n"
	const rows = `[{id: a, name: n, stock: "1"}, {id: b, name: "=\"\\", stock: many}, {name: n, stock: "3"}, {id: d, stock: "4"}]`
	f, far := deployed(t, backend, shopPackage).besides(shopPackage+raw, raw, false)
	f.file("rows.csv", "id,name,stock\na,n,1\nb,\"=\"\"\\\",many\n,n,3\nd,,4\n")
	f.apply("{operation: INSERT_RECORD, target: s.Raw, data: " + rows + "}")
	far.apply("{operation: INSERT_RECORD, target: s.Raw, data: " + rows + "}")
	for _, source := range []string{
		"data: " + rows, `locationUri: "s3://files/rows.csv", format: CSV`, "source: s.Raw", "source: s.Raw, sourceDatasetId: " + far.dataset.Name,
	} {
		got := map[string]string{}
		for _, r := range f.rejects(f.apply("{operation: UPSERT, target: s.Item, rejects: {max: 3}, " + source + "}").ID) {
			got[r.Column] = fmt.Sprintf("%s %s", r.Code, r.Row)
		}
		equal(f, "rejects of "+source, got, map[string]string{
			"stock": `INVALID_VALUE {"id":"b","name":"=\"\\","stock":"many"}`,
			"id":    `NULL_ID {"id":null,"name":"n","stock":"3"}`,
			"name":  `INVALID_VALUE {"id":"d","name":null,"stock":"4"}`,
		})
		equal(f, "errors of "+source, len(f.run("{operation: UPSERT, target: s.Item, "+source+"}").Error.More), 2)
	}
	f.wantRows("s.Item", "id stock", "a|1")
}

// testRejectsInBulk has enough rows for an engine's ways with a large input, into a table that is empty and then is not.
func testRejectsInBulk(t *testing.T, backend Backend) {
	first := deployed(t, backend, shopPackage)
	table := first.table("id VARCHAR(5) PRIMARY KEY, name VARCHAR(3), stock INTEGER")
	f := first.with(shopPackage + fmt.Sprintf("s.Bound: {table: %s, key: [id], properties: {id: string, name: {type: string, required: true}, stock: integer}}", table))
	f.deploy()
	rows := []string{"id,name,stock"}
	for i := range 3000 {
		bad := map[int]string{1: "%d,n,x", 2: ",n,%d", 3: "%d,,1"}
		rows = append(rows, fmt.Sprintf(cmp.Or(bad[i%100], "%d,n,1"), i))
	}
	f.file("bulk.csv", strings.Join(append(rows, "1,n,1", "z,long,1"), "\n")+"\n")
	for target, want := range map[string]txn.Counts{"s.Item": {Inserted: 2912, Rejected: 90}, "s.Bound": {Inserted: 2911, Rejected: 91}} {
		f.fails(txn.Error{Code: txn.TooManyRejects, Line: 3}, fromCSV("UPSERT", target, "bulk.csv", "rejects: {maxPercent: 2.9}"))
		for range 2 {
			result := f.apply(fromCSV("UPSERT", target, "bulk.csv", "rejects: {max: 91}"))
			equal(f, target+": counts", *result.ActionResults[0].Counts, want)
			equal(f, target+": rejects", int64(len(f.rejects(result.ID))), want.Rejected)
			want.Inserted, want.Unchanged = 0, want.Inserted
		}
	}
	f.file("all-bad.csv", "id,name,stock\n"+strings.Repeat("a,n,x\n", 3000))
	f.fails(txn.Error{Code: txn.TooManyRejects, Message: "of the first"}, fromCSV("UPSERT", "s.Item", "all-bad.csv", "rejects: {max: 5}"))
}

// testRejectsInLateFile has an applied file whose row is whole only once an expression has filled it.
func testRejectsInLateFile(t *testing.T, backend Backend) {
	f := deployed(t, backend, `s.Item: {properties: {name: string, label: {type: string, required: true, expression: "this.name + '!'"}}}`)
	f.apply("{operation: UPSERT, target: s.Item, data: [{id: a, name: new}]}")
	files := fileSequence{
		{{"id": "a", "name": "old"}, {"id": "b", "name": "old"}},
		{{"id": "a", "name": "new"}, {"id": "b"}},
	}
	counts, failure := f.applySequence("operation: UPSERT, target: s.Item, format: JSON, rejects: {max: 1}", files, false, true)
	equal(f, "failure", failure, nil)
	equal(f, "counts", counts, txn.Counts{Inserted: 1, Unchanged: 1})
	f.wantRows("s.Item", "id label", "a|new!", "b|old!")
}

func testRejectsZeroDivisor(t *testing.T, backend Backend) {
	f := deployed(t, backend, `
s.Item:
  properties:
    n: integer
    share: {type: decimal, expression: "(8 / this.n) ?? 0"}
    rest: {type: integer, expression: "this.n == 0 ? 0 : 9 % this.n"}
`)
	result := f.apply("{operation: MERGE, target: s.Item, rejects: {max: 1}, " +
		"data: [{id: a, n: 2}, {id: zero, n: 0}, {id: given, n: 0, share: 1}, {id: none}, {id: gone, n: 0, _deleted: true}]}")
	equal(f, "counts", *result.ActionResults[0].Counts, txn.Counts{Inserted: 3, NotFound: 1, Rejected: 1})
	reject := f.rejects(result.ID)[0]
	equal(f, "reject", fmt.Sprintf("%d %s %s", reject.Line, reject.Column, reject.Code), "2 share INVALID_VALUE")
}

func testRowWithNoIDHasNoSay(t *testing.T, backend Backend) {
	f := deployed(t, backend, "r.Price: {properties: {amount: decimal}}")
	f.file("prices.csv", "id,amount\n,$5\n2,€5\n3,€6\n")
	f.counts(`{operation: UPSERT, target: r.Price, locationUri: "s3://files/prices.csv", format: CSV, rejects: {max: 9}}`, txn.Counts{Inserted: 2, Rejected: 1})
}
