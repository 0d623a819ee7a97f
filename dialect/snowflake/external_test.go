package snowflake_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/snowflaketest"
)

// staged is a dataset whose stage reads s3://files/big/. A real account could not reach the files.
func staged(t *testing.T, schemas string) *fixture {
	f := deployed(t, snowflaketest.Emulator(t).Executor(), schemas)
	s3 := httptest.NewServer(http.FileServer(http.Dir(f.folder)))
	t.Cleanup(s3.Close)
	f.sql(fmt.Sprintf("CREATE STAGE PUBLIC.BIG URL = 's3://files/big/' ENDPOINT = '%s'", s3.Listener.Addr()))
	return f
}

func load(operation, path string, options ...any) string {
	return fmt.Sprintf(`{operation: %s, target: shop.Order, locationUri: "s3://files/big/%s", format: JSON%s}`, operation, path, fmt.Sprint(options...))
}

const orders = "shop.Order: {properties: {customerId: string, count: integer, state: {type: string, default: new}}}\n"

func TestStageReadsJSON(t *testing.T) {
	f := staged(t, orders)
	const all = "SELECT ID, CUSTOMER_ID, COUNT, STATE FROM SHOP.\"ORDER\""
	f.file("big/day1/it's.json", `{"id": 1, "Customer ID": "c1", "count": "3", "extra": []}`+"\n"+`{"id": "2", "customerId": 1.5, "state": null}`)
	f.file("big/day1/b.json", `[{"ID": "3", "CUSTOMER_ID": true, "count": 4.0}]`)
	f.file("big/day1/_hidden.json", `{"id": "hidden"}`)
	f.file("big/day10/a.json", `{"id": "another day"}`)
	f.counts(load("UPSERT", "day1"), txn.Counts{Inserted: 3})
	f.wantRows(all, "1|c1|3|new", "2|1.5|NULL|NULL", "3|true|4|new")

	f.file("big/patch.json", `{"id": "1", "count": null, "buyer": "c9", "Buyer": "not this"}`)
	f.counts(load("PATCH", "patch.json", ", columnMapping: {customerId: buyer}"), txn.Counts{Updated: 1})
	f.file("big/merge.json", `{"id": "2", "_DELETED": true, "count": "not read"}`)
	f.counts(load("MERGE", "merge.json"), txn.Counts{Deleted: 1})
	f.wantRows(all, "1|c9|NULL|new", "3|true|4|new")
}

func TestStageFollowsTheRulesForDrift(t *testing.T) {
	f := staged(t, orders)
	f.file("big/a.json", `{"id": "1", "customerId": "c1", "count": 1, "colour": "red"}`)
	equal(t, "the ignored columns", f.run(load("UPSERT", "a.json")).ActionResults[0].IgnoredColumns, []string{"colour"})
	f.file("big/a.json", `{"id": "1", "buyer": "c1", "count": 1}`)
	f.fails(txn.Error{Code: txn.ColumnNotFound, Message: `"buyer"`, File: "s3://files/big/a.json", Line: 1, Column: "customerId"}, load("UPSERT", "a.json"))
	f.fails(txn.Error{Code: txn.UnknownColumn, File: "s3://files/big/a.json", Column: "buyer"}, load("UPSERT", "a.json", ", extraColumns: FAIL"))
}

func TestWorkerReadsWhatAStageCannot(t *testing.T) {
	f := staged(t, orders)
	f.file("big/day/count=7/a.json", `{"id": "1", "state": "open"}`)
	f.counts(load("UPSERT", "day"), txn.Counts{Inserted: 1})
	f.file("big/nested.json", `{"id": "2", "buyer": {"id": "c2"}}`)
	f.counts(load("UPSERT", "nested.json", ", columnMapping: {customerId: buyer.id, count: _line}"), txn.Counts{Inserted: 1})
	f.wantRows(`SELECT ID, CUSTOMER_ID, COUNT FROM SHOP."ORDER"`, "1|NULL|7", "2|c2|1")
}

func TestStageRefusesBadFiles(t *testing.T) {
	f := staged(t, orders)
	f.file("big/bad/a.json", `{"id": "a", "count": 1}`)
	for content, want := range map[string]txn.Error{
		`{"id": "b"} {"id": "c", "count": 3.5}`:               {Code: txn.InvalidValue, Line: 2, Column: "count"},
		`{"id": "b", "count": "1,234.0"}`:                     {Code: txn.InvalidValue, Line: 1, Column: "count", Message: "plain number"},
		`{"id": "b", "customerId": {}}`:                       {Code: txn.InvalidValue, Line: 1, Column: "customerId"},
		`{"id": "b"} {"id": "a"}`:                             {Code: txn.DuplicateID, Line: 2},
		`{"count": 1}`:                                        {Code: txn.NullID, Line: 1, Column: "id"},
		`{"id": "b", "customerId": "x", "customer_id": null}`: {Code: txn.InvalidFile, Line: 1, Column: "customerId", Message: "Two columns"},
		`{"id": "b", "colour": "red"}`:                        {Code: txn.ColumnNotFound},
		`{"id": "b"} 7`:                                       {Code: txn.InvalidFile, Line: 2},
		`{"id": "b", "cou`:                                    {Code: txn.InvalidFile},
	} {
		f.file("big/bad/b.json", content)
		want.File = "s3://files/big/bad/b.json"
		f.fails(want, load("UPSERT", "bad"))
	}
	f.wantRows(`SELECT ID FROM SHOP."ORDER"`)
}

func TestStageReadsParquet(t *testing.T) {
	f := staged(t, `
t.All: &all
  properties: {text: string, whole: integer, real: number, price: decimal, flag: boolean, day: date, at: datetime, bytes: binary,
    list: {type: {array: integer}}}
t.Copy: *all
t.Wider: {properties: {text: string, more: string}}`)
	f.counts(`{operation: UPSERT, target: t.All, data: [{id: a, text: "\\N", whole: 9007199254740993, real: 0.1234567890123456, price: "1.000001",
		flag: true, day: "2024-03-05", at: "2024-03-05T10:00:00.123456Z", bytes: "AP8=", list: [1, null]}, {id: b}]}`, txn.Counts{Inserted: 2})
	f.run(`{operation: EXPORT, source: t.All, locationUri: "s3://files/big/out", format: PARQUET}`)
	f.counts(`{operation: UPSERT, target: t.Copy, locationUri: "s3://files/big/out", format: PARQUET}`, txn.Counts{Inserted: 2})
	f.counts(`{operation: UPSERT, target: t.Copy, source: t.All}`, txn.Counts{Unchanged: 2})

	failure := f.run(`{operation: UPSERT, target: t.Wider, locationUri: "s3://files/big/out", format: PARQUET}`).Error
	if failure == nil || failure.Code != txn.ColumnNotFound || failure.Column != "more" {
		t.Errorf("a file that lacks a column gave %v", failure)
	}
}

func TestPlanShowsTheCopyWithoutConnecting(t *testing.T) {
	s := &script{}
	f := named(t, serve(t, s).Executor(), "SHOP", orders)
	job := f.job(load("UPSERT", "it's.json"))
	sql, err := f.engine.Explain(t.Context(), job)
	if f.must(err); !strings.Contains(sql, "FROM '@SHOP.PUBLIC.BIG')\nFILES = ('it''s.json')") || len(s.logins) > 0 {
		t.Errorf("after %d logins, the plan is\n%s", len(s.logins), sql)
	}

	job.Pinned = true
	sql, err = f.engine.Explain(t.Context(), job)
	if f.must(err); strings.Contains(sql, "SHOP.PUBLIC.BIG") {
		t.Error("an event's object is read through the stage, which cannot ask for its version")
	}
}

func TestMissingStage(t *testing.T) {
	f := deployed(t, snowflaketest.Executor(t), orders)
	f.file("big/a.json", `{"id": "a"}`)
	f.fails(txn.Error{Code: txn.SourceNotFound, Message: "PUBLIC.BIG"}, load("UPSERT", "a.json"))

	// The worker reads CSV itself, wherever it is.
	f.file("big/a.csv", "id,customerId,count,state\na,,1,")
	f.counts(`{operation: UPSERT, target: shop.Order, locationUri: "s3://files/big/a.csv", format: CSV}`, txn.Counts{Inserted: 1})
}
