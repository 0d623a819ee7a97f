package enginetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

func testErrorPlaces(t *testing.T, backend Backend) {
	f := deployed(t, backend, `
s.Item:
  properties:
    n: integer
    label: string
    share: {type: integer, expression: "9 % this.n"}
`)
	f.apply("{operation: UPSERT, target: s.Item, data: [{id: kept, n: 2, label: x}]}")
	f.fails(txn.Error{Code: txn.InvalidValue, Action: new(1), Line: 3},
		"{operation: UPSERT, target: s.Item, data: [{id: first, n: 1}]}",
		"{operation: UPSERT, target: s.Item, expect: {inserted: {min: 4}}, data: [{id: a, n: 2}, {id: b, n: 0, share: 1}, {id: c, n: 0}, {id: d, n: 0}]}")

	var many strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&many, "r%d,1,x\n", i)
	}
	f.file("in/1.csv", "id,n,label\n"+many.String())
	f.file("in/2.csv", "id,n,label\na,1,x\nb,0,x\nc,1,x\n")
	f.fails(txn.Error{Code: txn.InvalidValue, File: "s3://files/in/2.csv", Line: 3},
		"{operation: MERGE, target: s.Item, format: CSV, locationUri: 's3://files/in/', deleteMissing: true}")

	schema := f.dataset.Schemas[0]
	backend.Exec(t, fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s SET NOT NULL", sqlgen.Table(schema.Table), sqlgen.Name(f.dataset.Location.Engine.Fold("label"))))
	var advice string
	if f.dataset.Location.Engine == catalog.Postgres {
		advice = "the table does not allow a null there"
	}
	f.fails(txn.Error{Code: txn.InvalidValue, Line: 2, Message: advice},
		"{operation: UPSERT, target: s.Item, data: [{id: a, n: 1, label: x}, {id: b, n: 1}, {id: c, n: 1, label: x}]}")
	// The bad row is within the limit for the whole input, though not for a part of it.
	f.fails(txn.Error{Code: txn.InvalidValue, Line: 2},
		"{operation: UPSERT, target: s.Item, rejects: {maxPercent: 30}, data: [{id: a, n: bad, label: x}, {id: b, n: 1}, {id: c, n: 1, label: x}, {id: d, n: 1, label: x}]}")
	f.wantRows("s.Item", "id", "kept")
}
