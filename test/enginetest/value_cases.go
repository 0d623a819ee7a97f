package enginetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/seed"
)

const typesPackage = `
t.All: &all
  properties:
    select: string
    size: t.Size
    whole: integer
    real: number
    price: {type: {decimal: {precision: 38, scale: 18}}}
    flag: boolean
    day: date
    at: datetime
    bytes: binary
    list: {type: {array: integer}}
    home: t.Address
    extra: any
t.Copy: *all
t.Size: {type: enum, values: [SMALL, LARGE]}
t.Address: {type: struct, properties: {city: string!}}
`

func testTypes(t *testing.T, backend Backend) {
	f := deployed(t, backend, typesPackage)
	const load = `{"operation": "UPSERT", "target": "t.All", "data": [
	  {"id": "low", "select": "", "size": "SMALL", "whole": -9223372036854775808, "real": -1.5e-300, "price": "-0.000000000000000001", "flag": false,
	   "day": "0001-01-01", "at": "1969-12-31T23:59:59.999999Z", "bytes": "AP8=", "list": [], "home": {"city": "Oslo"}, "extra": "text"},
	  {"id": "high", "select": "Zoë 🐶", "size": "LARGE", "whole": 9223372036854775807, "real": 0.1, "price": "99999999999999999999.999999999999999999", "flag": true,
	   "day": "9999-12-31", "at": "2024-03-10T02:30:00.1234569+05:30", "bytes": "XA==", "list": [1, null], "extra": {"n": 9007199254740993}},
	  {"id": "none"}]}`
	const columns = "id select size whole real price flag day at bytes list home extra"
	want := []string{
		`low||SMALL|-9223372036854775808|-1.5e-300|-0.000000000000000001|false|0001-01-01|1969-12-31T23:59:59.999999Z|AP8=|[]|{"city":"Oslo"}|"text"`,
		`high|Zoë 🐶|LARGE|9223372036854775807|0.1|99999999999999999999.999999999999999999|true|9999-12-31|2024-03-09T21:00:00.123456Z|XA==|[1,null]|~|{"n":9007199254740993}`,
		"none" + strings.Repeat("|~", 12),
	}
	f.counts(load, txn.Counts{Inserted: 3})
	f.wantRows("t.All", columns, want...)
	f.counts(load, txn.Counts{Unchanged: 3})
	f.apply(`{operation: UPSERT, target: t.Copy, source: t.All}`)
	f.wantRows("t.Copy", columns, want...)
	for _, format := range []txn.Format{txn.JSON, txn.CSV, txn.Parquet} {
		f.apply(fmt.Sprintf(`{operation: EXPORT, source: t.All, locationUri: "s3://files/%s", format: %[1]s}`, format))
		f.counts(fmt.Sprintf(`{operation: UPSERT, target: t.Copy, locationUri: "s3://files/%s", format: %[1]s}`, format), txn.Counts{Unchanged: 3})
	}
}

// testAwkwardText sends text that would break careless quoting through every way that text reaches SQL.
func testAwkwardText(t *testing.T, backend Backend) {
	f := deployed(t, backend, petPackage+`
pet.Note:
  type: procedure
  arguments: [{name: text, type: string}]
  using: {visit: pet.Visit, dog: pet.Dog}
  sql: INSERT INTO @{visit} (note, created) SELECT ${text}, created FROM @{dog} WHERE id = ${text}`)
	pieces := []string{"'", "''", `\`, `\'`, `\\`, `"`, "$$", "$depot$", "$depot1$", "$", ";", "--", "/*", "\n", "\r", "\t", `\n`, "%s", "?", ":x", "${k}", "é", "🐶", " "}
	dice := seed.Rand(t, 0)
	var texts, historyRows []string
	for n := range 8 {
		text := fmt.Sprint(n) + strings.Join(pieces[3*n:3*n+3], "")
		for range 12 {
			text += pick(dice, pieces...)
		}
		text += pick(dice, `\`, "'", "$")
		quoted, err := jsontext.AppendQuote(nil, text)
		f.must(err)
		id := strings.NewReplacer("\n", "", "\r", "", "\t", "").Replace(text)
		submission := f.submission(id,
			fmt.Sprintf(`{"operation": "UPSERT", "target": "pet.Dog", "data": [{"id": %s, "name": "n", "kennel": %[1]s}]}`, quoted),
			fmt.Sprintf(`{"operation": "UPSERT", "target": "pet.Copy", "source": "pet.Dog", "query": "inKennel", "arguments": {"k": %s}}`, quoted),
			fmt.Sprintf(`{"operation": "CALL", "target": "pet.Note", "arguments": {"text": %s}}`, quoted))
		submission.Request.Tags, submission.Request.Context = map[string]string{text: text + "\x00"}, quoted
		f.wantStatus(f.deliver(submission), txn.Succeeded, false)
		stored := f.status(id)
		equal(f, "stored tags", stored.Tags, submission.Request.Tags)
		equal(f, "stored context", string(stored.Context), string(quoted))
		texts, historyRows = append(texts, text), append(historyRows, text+"|"+id)
	}
	f.wantRows("pet.Copy history", "kennel _transaction", historyRows...)
	f.wantRows("pet.Visit", "note", texts...)
}

// testConversions holds the database to the rules by which files are read: exact, or refused.
func testConversions(t *testing.T, backend Backend) {
	f := deployed(t, backend, strings.Replace(typesPackage, "precision: 38, scale: 18", "precision: 5, scale: 2", 1))
	f.apply(`{operation: UPSERT, target: t.All, data: [{id: a}]}`)
	const refused = ""
	backslash := `\`
	if backend.Executor.Type == catalog.Snowflake {
		backslash = `\\`
	}
	for _, c := range []struct{ property, columnType, literal, want string }{
		{"whole", "NUMERIC(25, 2)", "3.00", "3"},
		{"whole", "NUMERIC(25, 2)", "3.50", refused},
		{"whole", "NUMERIC(25, 2)", "9223372036854775808", refused},
		{"whole", "DOUBLE PRECISION", "2.5", refused},
		{"whole", "DOUBLE PRECISION", "9007199254740991", "9007199254740991"},
		{"whole", "DOUBLE PRECISION", "9007199254740993", refused},
		{"bytes", "VARCHAR", "'" + backslash + "x00ff'", "AP8="},
		{"bytes", "VARCHAR", "'yv4='", "yv4="},
		{"bytes", "VARCHAR", "'00ff10'", refused},
		{"whole", "VARCHAR", "'9007199254740993'", "9007199254740993"},
		{"whole", "VARCHAR", "'4.0'", "4"},
		{"whole", "VARCHAR", "'4.4'", refused},
		{"whole", "VARCHAR", "'1,234'", refused},
		{"whole", "DATE", "'2024-01-01'", refused},
		{"price", "NUMERIC(10, 3)", "1.250", "1.25"},
		{"price", "NUMERIC(10, 3)", "1.255", refused},
		{"price", "INTEGER", "1000", refused},
		{"price", "DOUBLE PRECISION", "0.1", "0.1"},
		{"price", "DOUBLE PRECISION", "0.125", refused},
		{"price", "VARCHAR", "'-999.99'", "-999.99"},
		{"price", "VARCHAR", "'0.001'", refused},
		{"real", "VARCHAR", "'1.5e3'", "1500"},
		{"real", "VARCHAR", "'many'", refused},
		{"flag", "VARCHAR", "'Yes'", "true"},
		{"flag", "VARCHAR", "'on'", refused},
		{"flag", "INTEGER", "0", "false"},
		{"flag", "INTEGER", "2", refused},
		{"day", "VARCHAR", "'2024-02-29'", "2024-02-29"},
		{"day", "VARCHAR", "'2023-02-29'", refused},
		{"day", "VARCHAR", "'yesterday'", refused},
		{"day", "VARCHAR", "'03/04/2024'", refused},
		{"day", "TIMESTAMP", "'2024-03-05 00:00:00'", "2024-03-05"},
		{"day", "TIMESTAMP", "'2024-03-05 10:00:00'", refused},
		{"at", "TIMESTAMP", "'2024-03-10 02:30:00'", "2024-03-10T02:30:00Z"},
		{"at", "VARCHAR", "'2024-03-10T02:30:00.1234569+05:30'", "2024-03-09T21:00:00.123456Z"},
		{"at", "VARCHAR", "'1700000000'", refused},
		{"at", "DATE", "'2024-03-05'", "2024-03-05T00:00:00Z"},
		{"select", "NUMERIC(10, 2)", "1.10", "1.10"},
		{"select", "BOOLEAN", "TRUE", "true"},
		{"select", "DATE", "'2024-03-05'", "2024-03-05"},
		{"size", "VARCHAR", "'LARGE'", "LARGE"},
		{"size", "VARCHAR", "'HUGE'", refused},
		{"list", "VARCHAR", "'[1, 2]'", "[1,2]"},
		{"list", "VARCHAR", "'{}'", refused},
		{"home", "VARCHAR", "'{not json'", refused},
	} {
		uri := f.tableURI("id VARCHAR, v "+c.columnType, "('a', "+c.literal+")")
		patch := fmt.Sprintf("{operation: PATCH, target: t.All, locationUri: %q, columnMapping: {%s: v}} # %s %s", uri, c.property, c.columnType, c.literal)
		if c.want == refused {
			f.fails(txn.Error{Code: txn.InvalidValue, Column: c.property, Message: `id "a"`}, patch)
			continue
		}
		f.apply(patch)
		equal(f, patch, f.rows("t.All", c.property), []string{c.want})
	}
}

func testTableSources(t *testing.T, backend Backend) {
	f := deployed(t, backend, `shop.Order: {properties: {customerId: string, origin: {type: string, expression: "'table'"}}}`)
	scheme := string(backend.Executor.Type) + "://"
	upsert := func(uri, options string) string {
		return fmt.Sprintf("{operation: UPSERT, target: shop.Order, locationUri: %q%s}", uri, options)
	}
	other := f.table("id INTEGER, cust VARCHAR, created VARCHAR, version VARCHAR", "(1, 'c1', 'ignored', 'ignored')")
	f.fails(txn.Error{Code: txn.ColumnNotFound, Message: "Column not found in source", Column: "customerId"}, upsert(scheme+other, ""))
	f.apply(upsert(scheme+strings.ToLower(other), ", columnMapping: {customerId: cust}"))
	f.apply(upsert(f.tableURI("id VARCHAR, customer_id VARCHAR", "('2', 'c2')"), ""))
	f.wantRows("shop.Order", "id version customerId origin", "1|1|c1|table", "2|1|c2|table")
	f.counts(fmt.Sprintf("{operation: DELETE, target: shop.Order, locationUri: %q}", scheme+strings.ToUpper(other)), txn.Counts{Deleted: 1})
	f.fails(txn.Error{Code: txn.SourceNotFound}, upsert(scheme+other+"_absent", ""))
	f.fails(txn.Error{Code: txn.LocationNotAllowed}, upsert(scheme+"information_schema.tables", ""))
}

func testBoundTable(t *testing.T, backend Backend) {
	const anchor = "a.Anchor: {properties: {n: integer}}\n"
	first := deployed(t, backend, anchor)
	table := first.table("tenant INTEGER, sku VARCHAR(4), price NUMERIC(6, 2), stock INTEGER DEFAULT 7 NOT NULL, PRIMARY KEY (tenant, sku)",
		"(1, 'a', 1, 99)", "(2, 'a', 2, 99)")
	f := first.with(anchor + fmt.Sprintf(`
shop.Product: {table: %s, key: [tenant, sku], properties: {tenant: integer!, sku: string!, price: decimal}}
shop.Stock: {table: %[1]s, key: [tenant, sku], properties: {tenant: integer!, sku: string!, stock: integer}}`, table))
	f.deploy()
	f.counts(`{operation: MERGE, target: shop.Product, deleteMissing: true, data: [{tenant: 1, sku: a, price: "1.5"}, {tenant: 1, sku: b}]}`,
		txn.Counts{Inserted: 1, Updated: 1, Deleted: 1})
	f.wantRows("shop.Product", "sku price", "a|1.5", "b|~")
	f.wantRows("shop.Stock", "sku stock", "a|99", "b|7")
	f.fails(txn.Error{Code: txn.InvalidValue, Column: "price"}, `{operation: PATCH, target: shop.Product, data: [{tenant: 1, sku: a, price: "1.005"}]}`)
	f.fails(txn.Error{Code: txn.InvalidValue, Column: "sku", Line: 1}, `{operation: UPSERT, target: shop.Product, data: [{tenant: 1, sku: toolong}]}`)
	f.fails(txn.Error{Code: txn.InvalidValue, Column: "stock"}, `{operation: UPSERT, target: shop.Stock, data: [{tenant: 1, sku: a}]}`)
	f.fails(txn.Error{Code: txn.NullID, Column: "sku"}, `{operation: DELETE, target: shop.Product, data: [{tenant: 1}]}`)
	f.fails(txn.Error{Code: txn.DuplicateID, Message: "1, c"}, `{operation: UPSERT, target: shop.Product, data: [{tenant: 1, sku: c}, {tenant: 1, sku: c}]}`)
	f.counts(`{operation: DELETE, target: shop.Product, data: [{tenant: 1, sku: b}, {tenant: 2, sku: b}]}`, txn.Counts{Deleted: 1, NotFound: 1})

	f.refusesDeploy(anchor+fmt.Sprintf("shop.Product: {table: %s, key: [tenant, sku], properties: {tenant: integer, sku: string, colour: string}}", table), "colour")
	f.refusesDeploy(anchor+fmt.Sprintf("shop.Product: {table: %s_absent, key: [sku], properties: {sku: string}}", table), "shop.Product")
}
