package postgres_test

import (
	"strings"
	"testing"
)

func TestDeployRestoresATypeThatWasNarrowedByHand(t *testing.T) {
	const schemas = "T: {properties: {a: string, b: integer, c: number, e: datetime, f: {type: {array: integer}}}}"
	d := newDatabase(t, "SELECT 1")
	d.must(d.tryDeploy(schemas))
	d.exec("ALTER TABLE d.t ALTER a TYPE varchar(5), ALTER b TYPE int, ALTER c TYPE real, ALTER e TYPE timestamp, ALTER f TYPE int[] USING NULL")
	d.exec("INSERT INTO d.t VALUES ('1', 1, now(), now(), 'abc', 7, 3.1, '2026-01-02 03:04:05', '{1}')")
	d.must(d.tryDeploy(schemas))
	d.want("SELECT concat_ws('|', pg_typeof(a), pg_typeof(b), pg_typeof(c), a, b, c, e AT TIME ZONE 'UTC', f) FROM d.t",
		"text|bigint|double precision|abc|7|3.1|2026-01-02 03:04:05|[1]")
}

func TestAConversionLosesAndMergesNoValue(t *testing.T) {
	d := newDatabase(t, "SELECT 1")
	d.must(d.tryDeploy("T: {properties: {day: date, price: string}}"))
	d.exec("INSERT INTO d.t VALUES ('1', 1, now(), now(), '0044-03-15 BC', '1.5'), ('2', 1, now(), now(), NULL, '1.50')")
	err := d.tryDeploy("T: {properties: {day: string, price: {type: {decimal: {precision: 9, scale: 2}}}}, indexes: [{properties: [price], unique: true}]}")
	for _, reason := range []string{"0044-03-15 BC", "T.price is unique"} {
		if err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("the deployment gave %v, without %s", err, reason)
		}
	}
}

func TestAnotherDatasetsViewSurvivesARenameWithAConversion(t *testing.T) {
	d := newDatabase(t, "SELECT 1")
	d.must(d.tryDeploy("T: {properties: {qty: string}}"))
	d.exec("INSERT INTO d.t VALUES ('1', 1, now(), now(), '7')")
	d.exec("CREATE VIEW other AS SELECT qty FROM d.t")
	d.exec("COMMENT ON VIEW other IS 'Made by depot deploy'")
	d.must(d.tryDeploy("U: {renamedFrom: T, properties: {quantity: {type: integer, renamedFrom: qty}}}"))
	d.want("SELECT (qty + 1)::text FROM other", "8")
}
