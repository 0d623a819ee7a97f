package postgres_test

import (
	"testing"

	"github.com/depot/depot/internal/txn"
)

func TestConstraintsAddedByHandNameTheirRow(t *testing.T) {
	d := newDatabase(t, "SELECT 1")
	d.must(d.tryDeploy("T: {properties: {n: integer, label: string}}"))
	d.exec("ALTER TABLE d.t ADD CHECK (n <> 13), ALTER n TYPE smallint, ALTER label TYPE varchar(3)")
	for row, says := range map[string]string{`"n": 13`: "check constraint", `"n": 40000`: "out of range", `"label": "long"`: "too long"} {
		result := <-d.start(`{"operation": "UPSERT", "target": "T", "data": [{"id": "a"}, {"id": "b"}, {"id": "c", ` + row + `}, {"id": "d"}]}`)
		code := txn.InvalidValue
		if says == "check constraint" {
			code = txn.SQLError
		}
		if d.wantError(result, code, says); result.Error.Line != 3 {
			t.Errorf("%s: the error is at %q, want line 3", row, result.Error.Place())
		}
	}
	d.want("SELECT count(*) FROM d.t", "0")
}
