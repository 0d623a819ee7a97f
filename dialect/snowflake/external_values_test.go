package snowflake_test

import (
	"testing"

	"github.com/depot/depot/internal/txn"
)

func TestStageFollowsTheValueRules(t *testing.T) {
	f := staged(t, "shop.Order: {properties: {count: integer, bytes: binary, day: date}}")
	f.file("big/a.json", `{"id": 1.0, "bytes": "\\x00ff"}`)
	f.counts(load("UPSERT", "a.json"), txn.Counts{Inserted: 1})
	f.wantRows(`SELECT ID, HEX_ENCODE(BYTES) FROM SHOP."ORDER"`, "1|00FF")
	for column, written := range map[string]string{"count": "1.2345678901234568e18", "bytes": `"00ff10"`, "day": `"infinity"`} {
		f.file("big/a.json", `{"id": "a", "`+column+`": `+written+"}")
		f.fails(txn.Error{Code: txn.InvalidValue, File: "s3://files/big/a.json", Line: 1, Column: column}, load("UPSERT", "a.json"))
	}
}
