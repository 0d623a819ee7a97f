package postgres_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
)

// Each value is stored exactly, is then found unchanged and reads back as it was; or it is refused by its column's name.
func TestBoundColumnsKeepTheirRealTypes(t *testing.T) {
	cases := []struct{ column, property, good, stored, bad string }{
		{"uuid", "string", `"123E4567-E89B-12D3-A456-426614174000"`, "123e4567-e89b-12d3-a456-426614174000", `"nope"`},
		{"mood", "string", `"calm"`, "calm", `"sad"`},
		{"positive", "integer", "5", "5", "-5"},
		{"code", "string", `"AB"`, "AB", `"ABCD"`},
		{"code", "string", `"AB"`, "AB", `"ab"`},
		{"varchar(3)", "string", `"abé"`, "abé", `"abc "`},
		{"char(3)", "string", `"ab"`, "ab ", `"abcd"`},
		{"smallint", "integer", "-32768", "-32768", "32768"},
		{"integer", "decimal", "7.0", "7", "7.5"},
		{"integer", "string", `"12"`, "12", `"12.5"`},
		{"numeric", "decimal", "1.25", "1.25", ""},
		{"numeric(3, -2)", "integer", "12300", "12300", "12345"},
		{"money", "decimal", "1.25", "$1.25", "1.255"},
		{"real", "number", "0.1", "0.1", "0.123456789"},
		{"real", "number", "0", "0", "1e300"},
		{"timestamp", "datetime", `"2024-03-10T02:30:00Z"`, "2024-03-10 02:30:00", ""},
		{"timestamptz(0)", "datetime", `"2024-03-10T02:30:00Z"`, "2024-03-10 02:30:00+00", `"2024-03-10T02:30:00.6Z"`},
		{"date", "datetime", `"2024-03-10"`, "2024-03-10", `"2024-03-10T02:30:00Z"`},
		{"time(0)", "string", `"10:30"`, "10:30:00", `"10:30:00.6"`},
		{"time", "string", `"10:30:00.123456000"`, "10:30:00.123456", `"10:30:00.1234567"`},
		{"timetz", "string", `"10:30+02"`, "10:30:00+02", `"now"`},
		{"jsonb[]", "{array: any}", `["1", 1, null]`, `{"\"1\"",1,NULL}`, ""},
		{"inet", "string", `"192.0.2.1"`, "192.0.2.1", `"host"`},
		{"interval", "string", `"1 day"`, "1 day", `"long"`},
		{"json", "any", `{"a": [1]}`, `{"a": [1]}`, ""},
		{"integer[]", "{array: integer}", "[1, null]", "{1,NULL}", "[3000000000]"},
		{"text[]", "{array: string}", `["a,b", "\"", "NULL"]`, `{"a,b","\"","NULL"}`, ""},
		{"integer[]", "{array: {array: integer}}", `"{{1,2},{3,NULL}}"`, "{{1,2},{3,NULL}}", "[[1], [2, 3]]"},
		{"text[]", "{array: {array: string}}", `[["a]", "\"{"], ["b\n", null]]`, "{{a],\"\\\"{\"},{\"b\n\",NULL}}", `[["a"], null]`},
		{"bytea[]", "{array: binary}", `["AP8=", null]`, `{"\\x00ff",NULL}`, ""},
		{"date[]", "{array: date}", `"{infinity}"`, "{infinity}", ""},
		{"timestamp", "datetime", `"-infinity"`, "-infinity", ""},
		{"date", "datetime", `"infinity"`, "infinity", ""},
		{"varchar(2)[]", "{array: string}", `["ab"]`, "{ab}", `["abc"]`},
		{"numeric(4, 1)[]", "{array: decimal}", `[1.5]`, "{1.5}", `[1.55]`},
	}
	setUp := `CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN positive AS integer NOT NULL CHECK (VALUE > 0);
		CREATE DOMAIN short AS varchar(3); CREATE DOMAIN code AS short CHECK (VALUE = upper(VALUE));`
	var schemas string
	for i, c := range cases {
		setUp += fmt.Sprintf("CREATE TABLE t%d (k integer PRIMARY KEY, v %s);", i, c.column)
		schemas += fmt.Sprintf("b.T%d: {table: t%[1]d, key: [k], properties: {k: integer, v: %s}}\n", i, c.property)
		schemas += fmt.Sprintf("c.T%d: {properties: {k: integer, v: %s}, id: {expression: k}}\n", i, c.property)
	}
	d := newDatabase(t, setUp)
	d.must(d.tryDeploy(schemas))
	for i, c := range cases {
		t.Run(c.column, func(t *testing.T) {
			d := &database{T: t, dsn: d.dsn, runner: d.runner}
			upsert := func(target, source string) txn.Result {
				return <-d.start(fmt.Sprintf(`{"operation": "UPSERT", "target": "%s.T%d", %s}`, target, i, source))
			}
			row := func(v string) string { return `"data": [{"k": 1, "v": ` + v + "}]" }
			d.wantCounts(upsert("b", row(c.good)), txn.Counts{Inserted: 1})
			d.wantCounts(upsert("b", row(c.good)), txn.Counts{Unchanged: 1})
			d.wantCounts(upsert("c", fmt.Sprintf(`"source": "b.T%d"`, i)), txn.Counts{Inserted: 1})
			d.wantCounts(upsert("b", fmt.Sprintf(`"source": "c.T%d"`, i)), txn.Counts{Unchanged: 1})
			if c.bad != "" {
				if e := upsert("b", row(c.bad)).Error; e == nil || e.Code != txn.InvalidValue || e.Column != "v" || e.Line != 1 {
					t.Errorf("%s gave %+v", c.bad, e)
				}
			}
			d.want(fmt.Sprintf("SET lc_monetary = 'C'; SELECT v FROM t%d", i), c.stored)
		})
	}
}

func TestAColumnsNameDoesNotReachIntoArrays(t *testing.T) {
	d := newDatabase(t, "CREATE TABLE t (k integer PRIMARY KEY, e text, value text, tags text[], facts jsonb[])")
	d.must(d.tryDeploy("T: {table: t, key: [k], properties: {k: integer, e: string, value: string, tags: {array: string}, facts: {array: any}}}"))
	d.wantSuccess(<-d.start(`{"operation": "UPSERT", "target": "T", "data": [{"k": 1, "e": "x", "value": "y", "tags": ["a", "b"], "facts": [1]}]}`))
	d.want("SELECT tags, facts FROM t", "{a,b}|{1}")
}

func TestBoundKeys(t *testing.T) {
	d := newDatabase(t, `
		CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN feeling AS mood;
		CREATE TABLE mixed (a uuid, b feeling, c text COLLATE "POSIX", d integer GENERATED ALWAYS AS IDENTITY, n integer, UNIQUE (a, b, c, d)) PARTITION BY HASH (d);
		CREATE TABLE mixed_0 PARTITION OF mixed FOR VALUES WITH (MODULUS 1, REMAINDER 0);
		CREATE TABLE keyless (k integer, n integer, twice integer GENERATED ALWAYS AS (n * 2) STORED, day date);
		CREATE INDEX ON keyless (k); CREATE UNIQUE INDEX ON keyless (k) WHERE n > 0; CREATE UNIQUE INDEX ON keyless (n) INCLUDE (k)`)
	for properties, reason := range map[string]string{
		"key: [k], properties: {k: integer}":                 "no primary key or unique index",
		"key: [n], properties: {n: integer, twice: integer}": "generates",
		"key: [n], properties: {n: integer, day: boolean}":   "cannot hold",
	} {
		if err := d.tryDeploy("b.T: {table: keyless, " + properties + "}"); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s gave %v, want %q", properties, err, reason)
		}
	}
	d.must(d.tryDeploy("b.T: {table: mixed, key: [a, b, c, d], properties: {a: string, b: string, c: string, d: integer, n: integer}}"))
	const row = `{"a": "123e4567-e89b-12d3-a456-426614174000", "b": "calm", "c": "x", "d": 42, "n": %d}`
	d.wantCounts(<-d.start(`{"operation": "UPSERT", "target": "b.T", "data": [`+fmt.Sprintf(row, 1)+"]}"), txn.Counts{Inserted: 1})
	d.wantCounts(<-d.start(`{"operation": "UPSERT", "target": "b.T", "data": [`+strings.Replace(fmt.Sprintf(row, 2), "e89b", "E89B", 1)+"]}"), txn.Counts{Updated: 1})
	d.want("SELECT d, n FROM mixed", "42|2")
}

func TestValuesThatNoFileCouldHold(t *testing.T) {
	d := newDatabase(t, `CREATE TABLE odd AS SELECT 'a' AS id, 'NaN'::numeric AS nan, 'null'::jsonb AS nothing, '"7"'::json AS seven, '0044-03-15 BC'::date AS ides`)
	d.must(d.tryDeploy("p.A: {properties: {n: integer, text: string}}"))
	load := func(column string) txn.Result {
		return <-d.start(`{"operation": "UPSERT", "target": "p.A", "locationUri": "aurora://odd", "columnMapping": {"text": "id", "n": "` + column + `"}}`)
	}
	if e := (<-d.start(`{"operation": "PATCH", "target": "p.A", "locationUri": "aurora://odd", "columnMapping": {"text": "ides"}}`)).Error; e == nil || e.Column != "text" {
		t.Errorf("a date before the year 1 as text gave %v", e)
	}
	if e := load("nan").Error; e == nil || e.Code != txn.InvalidValue {
		t.Errorf("NaN gave %v", e)
	}
	d.wantCounts(load("nothing"), txn.Counts{Inserted: 1})
	d.want("SELECT n FROM d.p_a", "NULL")
	d.wantCounts(load("seven"), txn.Counts{Updated: 1})
	d.want("SELECT n FROM d.p_a", "7")
	if e := (<-d.start(`{"operation": "DELETE", "target": "p.A", "locationUri": "aurora://pg_class", "columnMapping": {"id": "relname"}}`)).Error; e == nil || e.Code != txn.LocationNotAllowed {
		t.Errorf("a catalog by its bare name gave %v", e)
	}
}

func TestADeletedCitextKeyStaysDeletedInAnyCase(t *testing.T) {
	d := newDatabase(t, "CREATE EXTENSION citext; CREATE TABLE t (k citext PRIMARY KEY, revision integer)")
	d.must(d.tryDeploy("T: {table: t, key: [k], orderBy: [revision], properties: {k: string, revision: integer}}"))
	merge := func(row string) txn.Result {
		return <-d.start(`{"operation": "MERGE", "target": "T", "deletedWhen": {"column": "gone"}, "data": [` + row + `]}`)
	}
	d.wantCounts(merge(`{"k": "ann", "revision": 1}`), txn.Counts{Inserted: 1})
	d.wantCounts(merge(`{"k": "ANN", "revision": 3, "gone": "yes"}`), txn.Counts{Deleted: 1})
	d.wantCounts(merge(`{"k": "Ann", "revision": 2}`), txn.Counts{Unchanged: 1})
	d.wantCounts(merge(`{"k": "Ann", "revision": 4}`), txn.Counts{Inserted: 1})
	d.want("TABLE t", "Ann|4")
}

func TestACollationThatIgnoresCase(t *testing.T) {
	d := newDatabase(t, `CREATE COLLATION "no case" (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
		CREATE TABLE t (k varchar(9) COLLATE "no case" PRIMARY KEY, name text COLLATE "no case", tags text[] COLLATE "no case")`)
	d.must(d.tryDeploy("T: {table: t, key: [k], properties: {k: string, name: string, tags: {type: {array: string}}}}"))
	// More rows take the way of a large input.
	for _, more := range []int{0, 2000} {
		d.exec(`TRUNCATE t; INSERT INTO t VALUES ('a', 'ann'), ('b', 'bob'); INSERT INTO t SELECT g FROM generate_series(1, ` + strconv.Itoa(more) + `) AS g`)
		run := func(action, rows string) txn.Result {
			for k := 1; k <= more; k++ {
				rows += fmt.Sprintf(`, {"k": "%d"}`, k)
			}
			return <-d.start(`{"operation": ` + action + `, "target": "T", "data": [` + rows + `]}`)
		}
		const repeated = `{"k": "a", "name": "other"}, {"k": "A", "name": "Ann"}`
		d.wantError(run(`"UPSERT"`, repeated), txn.DuplicateID, "A")
		d.wantCounts(run(`"MERGE", "duplicates": "LAST", "deleteMissing": true`, repeated), txn.Counts{Updated: 1, Deleted: 1, Unchanged: int64(more)})
		d.want("SELECT k, name FROM t WHERE name IS NOT NULL", "a|Ann")
		d.wantCounts(run(`"PATCH"`, `{"k": "A", "tags": ["x"]}`), txn.Counts{Updated: 1, Unchanged: int64(more)})
		d.wantCounts(run(`"PATCH"`, `{"k": "A", "tags": ["X"]}`), txn.Counts{Updated: 1, Unchanged: int64(more)})
		d.wantError(<-d.start(`{"operation": "ASSERT", "source": "T"}`), txn.CheckFailed, "")
		d.wantCounts(run(`"DELETE"`, repeated), txn.Counts{Deleted: 1 + int64(more)})
	}
}

func TestADeletedKeyStaysDeletedInTheCasesThatItsCollationIgnores(t *testing.T) {
	for locale, want := range map[string]txn.Counts{"und-u-ks-level2": {Unchanged: 1}, "und-u-kc-ks-level1": {Inserted: 1}, "und": {Inserted: 1}} {
		t.Run(locale, func(t *testing.T) {
			d := newDatabase(t, "CREATE COLLATION c (provider = icu, locale = '"+locale+"', deterministic = false); CREATE TABLE t (k text COLLATE c PRIMARY KEY, n integer)")
			d.must(d.tryDeploy("T: {table: t, key: [k], orderBy: [n], properties: {k: string, n: integer}}"))
			d.wantSuccess(<-d.start(`{"operation": "MERGE", "target": "T", "data": [{"k": "a", "n": 9, "_deleted": true}]}`))
			d.wantCounts(<-d.start(`{"operation": "MERGE", "target": "T", "data": [{"k": "A", "n": 1}]}`), want)
		})
	}
}
