package enginetest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/depot/depot/internal/txn"
)

func testChecks(t *testing.T, backend Backend) {
	const own = shopPackage + "s.Other: {properties: {name: string, stock: integer}}\n"
	const oversell = "{operation: UPSERT, target: s.Item, data: [{id: a, name: n, stock: 1}, {id: b, name: n, stock: -1}, {id: c, name: n, stock: -1}]}"
	const negative = "{operation: ASSERT, source: s.Item, query: negative, maxRows: %d%s}"
	f := deployed(t, backend, own)
	f.fails(txn.Error{Code: txn.CheckFailed, Action: new(1), Message: `has 2 rows, and maxRows is 1. By id: "b", "c"`}, oversell, fmt.Sprintf(negative, 1, ""))
	f.wantRows("s.Item", "id")
	equal(f, "a check's counts", f.apply(fmt.Sprintf(negative, 0, ""), oversell, fmt.Sprintf(negative, 2, "")).ActionResults[2].Counts, nil)
	f.fails(txn.Error{Code: txn.CheckFailed, Message: `By name, stock: "n, 1"`},
		"{operation: INSERT_RECORD, target: s.Note, data: [{name: n, stock: 1}]}", "{operation: ASSERT, source: s.Note}")

	f.file("both/s.Item/1.csv", "id,name,stock\nx,n,x\ny,n,1\n")
	f.file("both/s.Other/1.csv", "id,name,stock\nx,n,x\ny,n,1\nz,n,1\n")
	const both = `{operation: UPSERT, locationUri: "s3://files/both", pathFormat: SCHEMA, format: CSV, rejects: {max: %d}, expect: {%s}}`
	f.fails(txn.Error{Code: txn.TooManyRejects}, fmt.Sprintf(both, 1, "deleted: {max: 0}"))
	f.fails(txn.Error{Code: txn.CheckFailed, Message: "inserted rows is 3, and expect wants at most 2"}, fmt.Sprintf(both, 2, "inserted: {max: 2}"))
	f.apply(oversell, fmt.Sprintf(both, 2, "inserted: {min: 3, max: 3}, rejected: {min: 2}, unchanged: {max: 0}, skipped: {max: 0}"))
	f.fails(txn.Error{Code: txn.CheckFailed}, `{operation: UPSERT, locationUri: "s3://files/none", pathFormat: SCHEMA, format: CSV, allowEmpty: true, expect: {updated: {min: 1}}}`)

	for _, sameLocation := range []bool{true, false} {
		f, other := deployed(t, backend, own).besides(own, shopPackage, sameLocation)
		check := fmt.Sprintf(negative, 0, ", sourceDatasetId: "+other.dataset.Name)
		f.apply(oversell, check)
		other.apply(oversell)
		f.fails(txn.Error{Code: txn.CheckFailed, Message: `"b", "c"`}, check)
	}
}

func testDryRun(t *testing.T, backend Backend) {
	f := deployed(t, backend, shopPackage+"s.Numbers: {type: sequence}\ns.Ticket: {sequence: s.Numbers, properties: {name: string}}")
	f.apply("{operation: UPSERT, target: s.Item, data: [{id: a, name: n, stock: 1}, {id: b, name: n}]}")
	actions := []string{
		"{operation: MERGE, target: s.Item, rejects: {max: 1}, data: [{id: a, name: n, stock: 2}, {id: b, _deleted: true}, {id: c, name: new}, {id: d}]}",
		"{operation: PATCH, target: s.Item, data: [{id: a, stock: 3}]}",
		`{operation: EXPORT, source: s.Item, locationUri: "s3://files/out", format: CSV}`,
		"{operation: UPSERT, target: s.Ticket, data: [{name: first}]}",
	}
	result := f.dryRun("nightly", true, actions...)
	var preview []string
	for _, change := range result.Preview[:4] {
		preview = append(preview, fmt.Sprintf("%d %s > %s", change.Action, string(change.Before), string(change.After)))
	}
	equal(f, "preview", preview, []string{
		`0 {"id":"a","name":"n","stock":"1"} > {"id":"a","name":"n","stock":"2"}`,
		`0 {"id":"b","name":"n","stock":null} > `,
		`0  > {"id":"c","name":"new","stock":null}`,
		`1 {"id":"a","name":"n","stock":"2"} > {"id":"a","name":"n","stock":"3"}`,
	})
	equal(f, "the export", *result.ActionResults[2].Export, txn.ExportResult{Rows: 2})
	state, err := f.engine.Lookup(t.Context(), f.dataset, "nightly")
	f.must(err)
	_, known := state.Result()
	equal(f, "whether a command's dry run is in the ledger", known, false)

	queued := f.dryRun("nightly", false, actions...)
	state, err = f.engine.Lookup(t.Context(), f.dataset, "nightly")
	f.must(err)
	polled, _ := state.Result()
	equal(f, "a poll of a queued dry run", polled, queued)
	equal(f, "its preview", queued.Preview, nil)
	equal(f, "rejects", f.rejects("nightly"), nil)
	f.wantRows("s.Item history", "id version", "a|1", "b|1")
	if _, err := os.Stat(filepath.Join(f.folder, "files", "out")); err == nil {
		t.Error("a dry run made the export's folder")
	}

	f.wantStatus(f.deliver(f.submission("nightly", actions...)), txn.Succeeded, false)
	f.wantRows("s.Ticket", "id", "1")
	for _, local := range []bool{true, false} {
		f.wantStatus(f.dryRun("nightly", local, actions...), txn.Skipped, true)
		equal(f, "other actions under the id", f.dryRun("nightly", local, actions[1]).Error.Code, txn.IDConflict)
		equal(f, "a second export", f.dryRun("other", local, actions[2]).Error.Code, txn.ExportExists)
	}
	f.wantStatus(f.deliver(f.submission("nightly", actions...)), txn.Succeeded, true)
}
