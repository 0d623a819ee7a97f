package enginetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
)

const stockPackage = `
shop.Stock: {properties: {units: integer, region: string}}
shop.Kept: {properties: {units: integer, others: {type: {map: any}, rest: true}}}
`

func testDrift(t *testing.T, backend Backend) {
	f := deployed(t, backend, stockPackage)
	load := func(operation, more string) string {
		return fmt.Sprintf(`{operation: %s, target: shop.Stock, locationUri: "s3://files/in", format: JSON, %s}`, operation, more)
	}
	// Enough rows for each engine's way with a large input.
	var many strings.Builder
	for i := range 1200 {
		fmt.Fprintf(&many, `{"id": "%d", "units": 1, "region": "south"}`+"\n", i)
	}
	f.file("in/1.json", many.String())
	f.file("in/2.json", `{"id": "a", "units": 1, "region": "north", "colour": "red"} {"id": "b", "units": 1}`)
	equal(f, "the ignored columns", f.apply(load("UPSERT", "")).ActionResults[0].IgnoredColumns, []string{"colour"})

	f.file("in/2.json", `{"id": "b", "units": 2, "area": "x"} {"id": "new", "units": 2, "area": "x"}`)
	f.counts(load("UPSERT", ""), txn.Counts{Inserted: 1, Updated: 1, Unchanged: 1200})

	f.file("in/2.json", "{\"id\": \"b\", \"units\": 3, \"area\": \"x\"}\n{\"id\": \"a\", \"units\": 1, \"area\": \"north\"}")
	cleared := txn.Error{Code: txn.ColumnNotFound, Message: `"area"`, Column: "region", File: "s3://files/in/2.json", Line: 2}
	f.fails(cleared, load("UPSERT", ""))
	f.fails(cleared, load("MERGE", "deleteMissing: true"))
	cleared.File, cleared.Line = "", 1
	f.fails(cleared, `{operation: UPSERT, target: shop.Stock, data: [{id: a, units: 1, area: north}]}`)
	f.fails(txn.Error{Code: txn.ColumnNotFound, Message: `"zone"`, Column: "region"},
		`{operation: PATCH, target: shop.Stock, columnMapping: {region: zone}, data: [{id: a, units: 1, area: north}]}`)
	f.fails(txn.Error{Code: txn.UnknownColumn, Message: `"area"`, Column: "area", File: "s3://files/in/2.json"}, load("UPSERT", "extraColumns: FAIL"))
	f.counts(load("PATCH", ""), txn.Counts{Updated: 1, Unchanged: 1201})
	f.counts(load("UPSERT", "extraColumns: IGNORE"), txn.Counts{Updated: 1, Unchanged: 1201})

	table := `{operation: UPSERT, target: shop.Stock, locationUri: "` + f.tableURI("id VARCHAR, units INTEGER, region VARCHAR, shelf INTEGER", "('t', 1, 'west', 2)") + `", %s}`
	equal(f, "a table's ignored columns", strings.ToLower(fmt.Sprint(f.apply(fmt.Sprintf(table, "")).ActionResults[0].IgnoredColumns)), "[shelf]")
	equal(f, "the code for a table", f.run(fmt.Sprintf(table, "extraColumns: FAIL")).Error.Code, txn.UnknownColumn)
}

func testOtherPlacesForValues(t *testing.T, backend Backend) {
	f := deployed(t, backend, stockPackage)
	f.file("in/region=a%2Fb/1.json", `{"rows": [{"id": "a", "stock": {"units": 4}, "colour": "red"}]}`)
	const source = `locationUri: "s3://files/in", format: JSON, formatOptions: {rows: rows}, columnMapping: {units: stock.units}`
	f.apply(`{operation: UPSERT, target: shop.Stock, `+source+`}`, `{operation: UPSERT, target: shop.Kept, `+source+`}`)
	f.wantRows("shop.Stock", "id units region", "a|4|a/b")
	f.wantRows("shop.Kept", "id units others", `a|4|{"colour":"red"}`)
}

func testRestOfEveryLength(t *testing.T, backend Backend) {
	f := deployed(t, backend, stockPackage)
	const longest = 40
	csv := "id,units,colour\n"
	for length := 1; length <= longest; length++ {
		csv += fmt.Sprintf("%d,1,%s\n", length, strings.Repeat("x", length))
	}
	f.file("growing.csv", csv)
	f.counts(`{operation: UPSERT, target: shop.Kept, locationUri: "s3://files/growing.csv", format: CSV}`, txn.Counts{Inserted: longest})
	f.apply("{operation: DELETE, target: shop.Kept, source: shop.Kept}", "{operation: UPSERT, target: shop.Kept, data: [{id: a, units: 1, created: today}]}")
	f.wantRows("shop.Kept", "others", `{"created":"today"}`)
}
