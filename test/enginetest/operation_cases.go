package enginetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
)

const petPackage = `
pet.Dog:
  properties: {name: string!, age: integer, kennel: string}
  queries:
    inKennel: {arguments: [{name: k, type: string}], expression: kennel == k}
pet.Copy: {properties: {name: string, age: integer, kennel: string}}
pet.Visit: {type: record, properties: {note: string}}
`

const threeDogs = `{operation: UPSERT, target: pet.Dog, data: [
  {id: a, name: A, age: 1, kennel: x}, {id: b, name: B, age: 2, kennel: x}, {id: c, name: C, age: 3, kennel: z}]}`

const oneVisit = `{operation: INSERT_RECORD, target: pet.Visit, data: [{note: hello}]}`

func testAllOrNothing(t *testing.T, backend Backend) {
	f := deployed(t, backend, petPackage)
	f.fails(txn.Error{Code: txn.InvalidValue, Action: new(3), Column: "name"},
		oneVisit, threeDogs,
		`{operation: UPSERT, target: pet.Copy, data: [{id: nameless}]}`,
		`{operation: UPSERT, target: pet.Dog, source: pet.Copy}`)
	for _, table := range []string{"pet.Dog", "pet.Dog history", "pet.Copy", "pet.Visit"} {
		f.wantRows(table, "created")
	}

	// An action sees those before it, though the table was empty when its rows were sent.
	results := f.apply(threeDogs,
		`{operation: MERGE, target: pet.Dog, deleteMissing: true, data: [{id: a, name: A2}, {id: b, name: B, age: 2, kennel: x}, {id: d, name: D}]}`).ActionResults
	equal(f, "counts", *results[1].Counts, txn.Counts{Inserted: 1, Updated: 1, Deleted: 1, Unchanged: 1})
	f.wantRows("pet.Dog history", "id version _deleted", "a|1|false", "a|2|false", "b|1|false", "c|1|false", "c|2|true", "d|1|false")
}

func testGuards(t *testing.T, backend Backend) {
	f := deployed(t, backend, petPackage)
	f.file("dup/1.json", `{"id": "rex", "name": "A"}`)
	f.file("dup/2.json", "{\"id\": \"b\", \"name\": \"B\"}\n\n{\"id\": \"rex\", \"name\": \"C\"}")
	f.fails(txn.Error{Code: txn.DuplicateID, Message: `Duplicate ID "rex"`, File: "s3://files/dup/2.json", Line: 3},
		`{operation: UPSERT, target: pet.Dog, locationUri: "s3://files/dup", format: JSON}`)
	f.fails(txn.Error{Code: txn.NullID, Message: "Null ID", Line: 2},
		`{operation: UPSERT, target: pet.Dog, data: [{id: a, name: A}, {id: "", name: B}]}`)
	f.fails(txn.Error{Code: txn.InvalidValue, Column: "name", Line: 1},
		`{operation: UPSERT, target: pet.Dog, data: [{id: z, age: 1}, {id: a, age: 2}]}`)
	f.fails(txn.Error{Code: txn.InvalidValue, Column: "version"}, `{operation: ROLLUP, target: pet.Dog, data: [{id: a, name: A}]}`)

	f.apply(threeDogs)
	f.fails(txn.Error{Code: txn.InvalidValue, Column: "name"}, `{operation: PATCH, target: pet.Dog, data: [{id: a, name: null}]}`)
	// A row that deletes needs only its id, whatever else it holds.
	f.counts(`{operation: MERGE, target: pet.Dog, data: [{id: a, age: gone, _deleted: true}]}`, txn.Counts{Deleted: 1})
	junk := f.tableURI("id VARCHAR, name VARCHAR, age VARCHAR, kennel VARCHAR, _deleted BOOLEAN", "('b', NULL, 'gone', NULL, TRUE)")
	f.counts(fmt.Sprintf(`{operation: MERGE, target: pet.Dog, locationUri: %q}`, junk), txn.Counts{Deleted: 1})
}

func testDeleteMissing(t *testing.T, backend Backend) {
	f := deployed(t, backend, petPackage)
	snapshot := func(from, to int, options string) string {
		csv := "id,name,age,kennel\n"
		for i := from; i < to; i++ {
			csv += fmt.Sprintf("%d,n,%d,k%d\n", i, i, i/500)
		}
		f.file("dogs.csv", csv)
		return `{operation: MERGE, target: pet.Dog, deleteMissing: true, locationUri: "s3://files/dogs.csv", format: CSV` + options + "}"
	}
	f.counts(snapshot(0, 1500, ""), txn.Counts{Inserted: 1500})
	f.fails(txn.Error{Code: txn.TooManyDeletes, Message: "301 of 1500"}, snapshot(301, 1500, ""))
	// The share is of the rows in scope.
	const scope = ", scope: {query: inKennel, arguments: {k: k0}}"
	f.fails(txn.Error{Code: txn.TooManyDeletes, Message: "101 of 500"}, snapshot(101, 500, scope))
	f.counts(snapshot(300, 1500, ""), txn.Counts{Deleted: 300, Unchanged: 1200})
	f.counts(snapshot(400, 500, scope), txn.Counts{Deleted: 100, Unchanged: 100})
	f.fails(txn.Error{Code: txn.NoInput}, snapshot(0, 0, ""))
	f.fails(txn.Error{Code: txn.TooManyDeletes}, snapshot(0, 0, ", allowEmpty: true"))
	f.counts(snapshot(0, 0, ", allowEmpty: true, maxDeletePercent: 100"), txn.Counts{Deleted: 1100})

	// The source is the target: it must be read once, before anything is deleted.
	f.apply(threeDogs)
	f.counts(`{operation: MERGE, target: pet.Dog, deleteMissing: true, source: pet.Dog, query: inKennel, arguments: {k: x}}`, txn.Counts{Deleted: 1, Unchanged: 2})
	f.counts(`{operation: MERGE, target: pet.Dog, deleteMissing: false, maxDeletePercent: 100, scope: {query: inKennel, arguments: {k: x}}, data: []}`, txn.Counts{})
}

func testDMS(t *testing.T, backend Backend) {
	f := deployed(t, backend, "pet.Dog: {properties: {name: string!}}")
	f.file("dms/LOAD00000001.csv", "1,one\n2,two\n5,five\n")
	f.file("dms/20260101-100000000.csv", "U,1,a\nU,1,b\nI,3,three\nD,3,\nD,2,\n")
	f.file("dms/20260102-100000000.csv", "I,2,back\nD,5,\n")
	f.counts(`{operation: UPSERT, target: pet.Dog, locationUri: "s3://files/dms", format: DMS, columnOrder: [id, name]}`, txn.Counts{Inserted: 2, NotFound: 2})
	f.wantRows("pet.Dog", "id name", "1|b", "2|back")
}

func testSeveralSchemas(t *testing.T, backend Backend) {
	f := deployed(t, backend, petPackage)
	f.file("day/pet/Dog/a.json", `{"id": "a", "name": "A"}`)
	f.file("day/pet/Copy/a.json", `{"id": "a", "name": "A"} {"id": "b", "name": "B"}`)
	results := f.apply(
		`{operation: UPSERT, locationUri: "s3://files/none", format: JSON, allowEmpty: true}`,
		`{operation: UPSERT, locationUri: "s3://files/day", format: JSON}`,
		oneVisit).ActionResults
	equal(f, "action results", results, []txn.ActionResult{
		{Operation: txn.Upsert, RowsAffected: new(int64(0)), Counts: &txn.Counts{}},
		{Operation: txn.Upsert, RowsAffected: new(int64(3)), Counts: &txn.Counts{Inserted: 3}, Targets: []txn.TargetResult{
			{Target: "pet.Copy", RowsAffected: 2, Counts: txn.Counts{Inserted: 2}},
			{Target: "pet.Dog", RowsAffected: 1, Counts: txn.Counts{Inserted: 1}},
		}},
		{Operation: txn.InsertRecord, Target: new("pet.Visit"), RowsAffected: new(int64(1)), Counts: &txn.Counts{Inserted: 1}},
	})
}

const sqlPackage = petPackage + `
pet.OlderThan:
  type: query
  arguments: [{name: years, type: integer}]
  using: {dog: pet.Dog}
  sql: |
    SELECT id, name, age, kennel FROM @{dog} -- it's a comment, with ${years} in it
    WHERE age > 0-${years}*-1;
  properties: {id: string, name: string, age: integer, kennel: string}
pet.Loud:
  type: view
  using: {dog: pet.Dog}
  sql: SELECT id, upper(name) AS name, age, kennel FROM @{dog}
  properties: {id: string, name: string, age: integer, kennel: string}
  queries: {young: {expression: age < 12}}
pet.ByKennel:
  type: view
  materialized: true
  using: {dog: pet.Loud}
  sql: SELECT kennel, count(*) AS dogs, sum(age) AS years FROM @{dog} GROUP BY kennel
  properties: {kennel: string, dogs: integer, years: integer}
pet.Birthday:
  type: procedure
  arguments: [{name: years, type: integer}, {name: suffix, type: string}]
  using: {dog: pet.Dog}
  sql: UPDATE @{dog} SET age = age + ${years}, name = name || ${suffix}
pet.Broken:
  type: procedure
  using: {dog: pet.Dog}
  sql: UPDATE @{dog} SET no_such_column = 1
`

func testQueriesViewsProcedures(t *testing.T, backend Backend) {
	f := deployed(t, backend, sqlPackage)
	results := f.apply(threeDogs,
		`{operation: CALL, target: pet.Birthday, arguments: {years: 10, suffix: "'x"}}`,
		`{operation: UPSERT, target: pet.Copy, source: pet.OlderThan, arguments: {years: 11}}`,
		`{operation: UPSERT, target: pet.Copy, source: pet.Loud, query: young}`,
		`{operation: REFRESH, target: pet.ByKennel}`).ActionResults
	equal(f, "the call's result", results[1], txn.ActionResult{Operation: txn.Call, Target: new("pet.Birthday")})
	f.wantRows("pet.Copy", "id name age", "a|A'X|11", "b|B'x|12", "c|C'x|13")
	f.wantRows("pet.Dog", "version", "1", "1", "1")
	f.wantRows("pet.ByKennel", "kennel dogs years", "x|2|23", "z|1|13")

	f.apply(`{operation: DELETE, target: pet.Dog, source: pet.OlderThan, arguments: {years: 12}}`)
	f.counts(`{operation: REFRESH, target: pet.ByKennel}`, txn.Counts{Deleted: 2, Inserted: 1})
	f.fails(txn.Error{Code: txn.SQLError, Action: new(1)}, oneVisit, `{operation: CALL, target: pet.Broken}`)
	f.wantRows("pet.Visit", "note")
}

func testExport(t *testing.T, backend Backend) {
	f := deployed(t, backend, petPackage)
	f.apply(threeDogs)
	const export = `{operation: EXPORT, source: pet.Dog, locationUri: "s3://files/out", format: JSON}`
	f.fails(txn.Error{Code: txn.NullID}, export, `{operation: UPSERT, target: pet.Dog, data: [{name: X}]}`)
	equal(f, "files after a rollback", f.filesUnder("out"), nil)

	// The export sees the actions before it, and none after.
	submission := f.submission("export",
		`{operation: DELETE, target: pet.Dog, data: [{id: a}]}`, export, `{operation: DELETE, target: pet.Dog, data: [{id: b}]}`)
	result := f.deliver(submission)
	f.wantStatus(result, txn.Succeeded, false)
	exported := result.ActionResults[1]
	if exported.Counts != nil || exported.RowsAffected != nil || exported.Export == nil || exported.Export.Rows != 2 {
		t.Fatalf("the export's result is %+v", exported)
	}
	equal(f, "files", f.filesUnder("out"), exported.Export.Files)
	equal(f, "counts after the export", *result.ActionResults[2].Counts, txn.Counts{Deleted: 1})
	f.apply(`{operation: UPSERT, target: pet.Copy, locationUri: "s3://files/out", format: JSON}`)
	f.wantRows("pet.Copy", "id age", "b|2", "c|3")

	replay := f.deliver(submission)
	f.wantStatus(replay, txn.Succeeded, true)
	equal(f, "the replay's action results", replay.ActionResults, result.ActionResults)
	f.fails(txn.Error{Code: txn.ExportExists}, export)
	again := f.apply(strings.Replace(export, "JSON", "CSV, exportOptions: {overwrite: true}", 1))
	equal(f, "files after an overwrite", f.filesUnder("out"), again.ActionResults[0].Export.Files)
}

// filesUnder lists the URIs below s3://files/folder, hidden ones too.
func (f *fixture) filesUnder(folder string) (uris []string) {
	_ = filepath.WalkDir(filepath.Join(f.folder, "files", folder), func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			uris = append(uris, "s3:/"+filepath.ToSlash(strings.TrimPrefix(path, f.folder)))
		}
		return nil
	})
	return uris
}
