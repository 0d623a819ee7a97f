package postgres_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
)

// A nested loop that compares every pair of rows reports them so.
var comparisons = regexp.MustCompile(`Rows Removed by Join Filter: (\d+)`)

const logPlans = `ALTER ROLE CURRENT_USER SET session_preload_libraries = auto_explain; ALTER ROLE CURRENT_USER SET auto_explain.log_min_duration = 0;
	ALTER ROLE CURRENT_USER SET auto_explain.log_analyze = on; ALTER ROLE CURRENT_USER SET auto_explain.log_timing = off;
	ALTER ROLE CURRENT_USER SET auto_explain.log_nested_statements = on; SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'depot'`

func TestStaleStatisticsDoNotMakeAWriteQuadratic(t *testing.T) {
	t.Parallel()
	server := harness.OwnPostgres(t)
	d := &database{T: t, dsn: server.DSN(), folder: t.TempDir()}
	d.must(d.tryDeploy(`
Sale: {properties: {day: integer}, queries: {on: {arguments: [{name: d, type: integer}], expression: day == d}}}
Staging: {properties: {day: integer}}`))
	d.exec(`ALTER TABLE d.sale SET (autovacuum_enabled = off); ALTER TABLE d.staging SET (autovacuum_enabled = off, vacuum_truncate = off);
		INSERT INTO d.sale SELECT 'old' || i, 1, now(), now(), i % 20 FROM generate_series(1, 30000) AS i; ANALYZE d.sale;
		` + logPlans)
	const rows = 3000
	data := `"data": ` + rowsJSON(rows, `{"id": "new%d", "day": 99}`)
	for range 2 {
		d.wantSuccess(<-d.start(`{"operation": "MERGE", "target": "Sale", "deleteMissing": true, "scope": {"query": "on", "arguments": {"d": 99}}, ` + data + "}"))
	}
	for range 2 {
		d.wantSuccess(<-d.start(`{"operation": "UPSERT", "target": "Staging", ` + data + `}, {"operation": "UPSERT", "target": "Staging", ` + strings.ReplaceAll(data, "99}", "98}") + `},
			{"operation": "UPSERT", "target": "Sale", "source": "Staging"}, {"operation": "DELETE", "target": "Staging", "source": "Staging"}`))
		d.exec("VACUUM ANALYZE d.staging")
	}
	log, err := server.Log()
	d.must(err)
	if !strings.Contains(log, "CTE _changes") {
		t.Fatal("the server logged no plan of a write")
	}
	for _, match := range comparisons.FindAllStringSubmatch(log, -1) {
		if n, _ := strconv.Atoi(match[1]); n > 10*rows {
			t.Errorf("a join compared %d pairs of rows", n)
		}
	}
}

var stagedScan = regexp.MustCompile(`Seq Scan on pg_temp\.depot_input_.*actual rows=.*\n\s*Output: (.*)`)

// Any other order of columns, or an expression among them, makes Postgres rebuild each row before it sorts them.
func TestStagedRowsAreSortedAsTheyAreStored(t *testing.T) {
	t.Parallel()
	server := harness.OwnPostgres(t)
	d := &database{T: t, dsn: server.DSN(), folder: t.TempDir()}
	d.must(d.tryDeploy(numbered))
	d.exec("ALTER ROLE CURRENT_USER SET auto_explain.log_verbose = on; " + logPlans)
	const rows = 3000
	load := d.numbers(rows, 1)
	d.wantCounts(<-d.start(load), txn.Counts{Inserted: rows})
	d.exec("ANALYZE d.p_a")
	d.wantCounts(<-d.start(load), txn.Counts{Unchanged: rows})
	d.wantCounts(<-d.start(strings.Replace(load, `"UPSERT"`, `"MERGE", "deleteMissing": true`, 1)), txn.Counts{Unchanged: rows})

	log, err := server.Log()
	d.must(err)
	scans := stagedScan.FindAllStringSubmatch(log, -1)
	if len(scans) != 3 {
		t.Fatalf("the three loads scanned their rows %d times", len(scans))
	}
	for _, scan := range scans {
		if columns := regexp.MustCompile(`depot_input_\w+\.`).ReplaceAllString(scan[1], ""); columns != "_place, id, n" {
			t.Errorf("a scan gives %s", columns)
		}
	}
}

func TestAThousandActionsFitInMemory(t *testing.T) {
	d := newDatabase(t, "")
	d.must(d.tryDeploy("W: {properties: {" + strings.Trim(rowsJSON(50, "c%d: string"), "[]") + `}}
Memory: {type: query, sql: "SELECT 'MiB' AS id, (sum(total_bytes) / 1048576)::int::text AS c0 FROM pg_backend_memory_contexts", properties: {id: string, c0: string}}`))
	actions := strings.Trim(rowsJSON(txn.MaxActions-2, `{"operation": "MERGE", "target": "W", "data": [{"id": "%d", "c0": "x"}]}`), "[]")
	d.wantSuccess(<-d.start(actions + `, {"operation": "UPSERT", "target": "W", "data": [{"id": "MiB"}]}, {"operation": "PATCH", "target": "W", "source": "Memory"}`))
	d.want("SELECT count(*), count(DISTINCT updated), max(c0::int) FILTER (WHERE id = 'MiB') < 128 FROM d.w", "999|1|t")
}
