package enginetest

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/seed"
)

func loadOf(file string, format txn.Format, options string) string {
	return fmt.Sprintf(`{operation: UPSERT, target: t.Row, locationUri: "s3://files/%s", format: %s, formatOptions: {%s}}`, file, format, options)
}

// loadsBack exports t.Row in each format, and finds its rows unchanged by each export.
func (f *fixture) loadsBack(rows int64) {
	f.Helper()
	for _, format := range []txn.Format{txn.JSON, txn.CSV, txn.Parquet} {
		f.apply(fmt.Sprintf(`{operation: EXPORT, source: t.Row, locationUri: "s3://files/%s", format: %[1]s}`, format))
		f.counts(loadOf(string(format), format, ""), txn.Counts{Unchanged: rows})
	}
}

func testBytesAndArrays(t *testing.T, backend Backend) {
	f := deployed(t, backend, `t.Row: {properties: {bytes: binary, tags: {type: {array: string}}}}`)
	f.file("copy", "id,bytes,tags\na,\\x00ff,\"{red,\"\"dark blue\"\",NULL}\"\nb,\\x,{}\n")
	f.apply(loadOf("copy", txn.CSV, ""))
	f.wantRows("t.Row", "id bytes tags", `a|AP8=|["red","dark blue",null]`, "b||[]")

	f.file("both", "id,bytes,tags\na,00FF10A0,\nb,CAFE0001,\n")
	f.fails(txn.Error{Code: txn.InvalidValue, Column: "bytes", File: "s3://files/both", Message: "formatOptions.binary"}, loadOf("both", txn.CSV, ""))
	f.apply(loadOf("both", txn.CSV, "binary: HEX"))
	f.wantRows("t.Row", "bytes", "AP8QoA==", "yv4AAQ==")
	f.apply(loadOf("both", txn.CSV, "binary: BASE64"))
	f.wantRows("t.Row", "bytes", "00FF10A0", "CAFE0001")
	f.loadsBack(2)
}

func testInfiniteDates(t *testing.T, backend Backend) {
	f := deployed(t, backend, `t.Row: {properties: {day: date, at: datetime, text: {type: string, expression: "day + ' ' + at"}}}`)
	f.file("copy", "id,day,at\na,2024-03-05,\nb,infinity,-infinity\nc,-infinity,infinity\n")
	load := loadOf("copy", txn.CSV, "")
	if backend.Executor.Type == catalog.Snowflake {
		f.fails(txn.Error{Code: txn.InvalidValue, File: "s3://files/copy", Line: 3, Column: "day", Message: "infinity"}, load)
		f.fails(txn.Error{Code: txn.InvalidValue, Line: 1, Column: "at"}, `{operation: UPSERT, target: t.Row, data: [{id: a, at: "-infinity"}]}`)
		return
	}
	f.apply(load)
	f.wantRows("t.Row", "id day at text", "a|2024-03-05|~|~", "b|infinity|-infinity|infinity -infinity", "c|-infinity|infinity|-infinity infinity")
	f.loadsBack(3)
	f.counts(fmt.Sprintf("{operation: PATCH, target: t.Row, locationUri: %q}", f.tableURI("id VARCHAR, day VARCHAR", "('b', 'infinity')")), txn.Counts{Unchanged: 1})
}

func testValueOptions(t *testing.T, backend Backend) {
	f := deployed(t, backend, `
t.Row: {properties: {at: datetime, price: {type: {decimal: {precision: 5, scale: 2}}}, text: string}}
t.Log: {type: record, properties: {text: string}}`)
	const rows = `{"id": 1.0, "at": 1700000000123, "price": -2.675, "text": 1.0}, {"id": 2, "at": "2024-07-05 12:00"}`
	const options = `"formatOptions": {"epochUnit": "MILLIS", "timeZone": "Europe/Oslo", "round": true}`
	f.file("rows", "["+rows+"]")
	f.apply(`{"operation": "UPSERT", "target": "t.Row", "locationUri": "s3://files/rows", "format": "JSON", ` + options + `}`)
	f.wantRows("t.Row", "id at price text", "1|2023-11-14T22:13:20.123Z|-2.68|1.0", "2|2024-07-05T10:00:00Z|~|~")
	f.counts(`{"operation": "UPSERT", "target": "t.Row", "data": [`+rows+`], `+options+`}`, txn.Counts{Unchanged: 2})
	f.counts(`{"operation": "DELETE", "target": "t.Row", "data": [{"id": 2.0}]}`, txn.Counts{Deleted: 1})
	f.apply(`{"operation": "INSERT_RECORD", "target": "t.Log", "data": [{"text": 1.0}]}`)
	f.wantRows("t.Log", "text", "1.0")
	for _, zone := range []string{"Europe/Olso", "Local"} {
		f.fails(txn.Error{Code: txn.InvalidRequest, Message: zone}, loadOf("rows", txn.JSON, "timeZone: "+zone))
	}
}

// testRoundModel holds round() to exact arithmetic, on random numbers of which many are halves.
func testRoundModel(t *testing.T, backend Backend) {
	f := deployed(t, backend, `
t.Row:
  properties:
    exact: decimal
    float: number
    cents: {type: decimal, expression: "round(exact, 2)"}
    units: {type: integer, expression: "round(exact, 0)"}
    third: {type: decimal, expression: "round(exact / 3, 4)"}
    near: {type: number, expression: "round(float, 2)"}`)
	rounded := func(r *big.Rat, places int) string {
		float, _ := strconv.ParseFloat(r.FloatString(places), 64) // half away from zero, and short enough for a float
		if float == 0 {
			return "0"
		}
		return strconv.FormatFloat(float, 'f', -1, 64)
	}
	dice := seed.Rand(t, 0)
	rows, want := []string{`{"id": "huge", "float": 1e300}`, `{"id": "nan", "float": "NaN"}`}, []string{"huge|~|~|~|1e+300", "nan|~|~|~|NaN"}
	texts := []string{"2.675", "1.005", "-0.004", "-2.5", "0.125"}
	for range 100 {
		texts = append(texts, fmt.Sprintf("%s%d.%02d%s", pick(dice, "", "-"), dice.IntN(100_000), dice.IntN(100), pick(dice, "5", "5", "4999", "5001", "")))
	}
	for i, text := range texts {
		exact, _ := new(big.Rat).SetString(text)
		third := new(big.Rat).Quo(exact, big.NewRat(3, 1))
		rows = append(rows, fmt.Sprintf(`{"id": %d, "exact": %s, "float": %[2]s}`, i, text))
		want = append(want, fmt.Sprintf("%d|%s|%s|%s|%[2]s", i, rounded(exact, 2), rounded(exact, 0), rounded(third, 4)))
	}
	f.apply(`{"operation": "UPSERT", "target": "t.Row", "data": [` + strings.Join(rows, ", ") + `]}`)
	f.wantRows("t.Row", "id cents units third near", want...)
}
