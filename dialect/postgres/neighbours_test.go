package postgres_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
)

// These tests are of living beside what other people do to the tables.

func TestAnotherWriterGetsThereFirst(t *testing.T) {
	d := newDatabase(t, "CREATE TABLE t (k integer PRIMARY KEY, a text, b text)")
	d.must(d.tryDeploy("b.T: {table: t, key: [k], properties: {k: integer, a: string, b: string}}"))
	other, err := pgx.Connect(t.Context(), d.dsn)
	d.must(err)
	defer other.Close(t.Context())
	for _, c := range []struct {
		theirs, operation, ours string
		counts                  txn.Counts
		row                     string
	}{
		{"INSERT INTO t VALUES (1, 'theirs', 'theirs')", "UPSERT", "first", txn.Counts{Updated: 1}, "first|NULL"},
		{"UPDATE t SET b = 'theirs'", "PATCH", "second", txn.Counts{Updated: 1}, "second|theirs"},
		{"DELETE FROM t", "UPSERT", "third", txn.Counts{Inserted: 1}, "third|NULL"},
	} {
		_, err := other.Exec(t.Context(), "BEGIN; "+c.theirs)
		d.must(err)
		done := d.start(`{"operation": "` + c.operation + `", "target": "b.T", "data": [{"k": 1, "a": "` + c.ours + `"}]}`)
		d.awaitLockWait()
		_, err = other.Exec(t.Context(), "COMMIT")
		d.must(err)
		d.wantCounts(<-done, c.counts)
		d.want("SELECT a, b FROM t", c.row)
	}
}

func TestUsersConstraints(t *testing.T) {
	d := newDatabase(t, "")
	d.must(d.tryDeploy("p.A: {properties: {name: string}}"))
	d.wantCounts(<-d.start(`{"operation": "UPSERT", "target": "p.A", "data": [{"id": "a", "name": "A"}, {"id": "z", "name": "Z"}]}`), txn.Counts{Inserted: 2})
	harness.Exec(t, d.dsn, `CREATE UNIQUE INDEX one_name ON d.p_a (name);
		CREATE TABLE child (parent text REFERENCES d.p_a ON DELETE CASCADE); INSERT INTO child VALUES ('a')`)

	// Each name is free only if the delete goes before the update, and the update before the insert.
	d.wantCounts(<-d.start(`{"operation": "MERGE", "target": "p.A", "data": [{"id": "0", "name": "A"}, {"id": "a", "name": "Z"}, {"id": "z", "_deleted": true}]}`),
		txn.Counts{Inserted: 1, Updated: 1, Deleted: 1})
	d.want("SELECT parent FROM child", "a")
	e := (<-d.start(`{"operation": "DELETE", "target": "p.A", "data": []}, {"operation": "UPSERT", "target": "p.A", "data": [{"id": "b", "name": "A"}]}`)).Error
	if e == nil || e.Code != txn.SQLError || !strings.Contains(e.Message, "one_name") || e.Action == nil || *e.Action != 1 {
		t.Errorf("a clash on the user's index gave %+v", e)
	}
}

func TestViewsSurviveAWiderColumn(t *testing.T) {
	d := newDatabase(t, "")
	const own = "\np.Own: {type: view, using: {a: p.A}, sql: 'SELECT n FROM @{a}', properties: {n: decimal}}"
	const report = "r.Sum: {type: view, using: {a: {dataset: d, schema: p.Own}}, sql: 'SELECT sum(n) AS n FROM @{a}', properties: {n: decimal}}"
	d.must(d.tryDeploy("p.A: {properties: {n: integer}}"+own, report))
	harness.Exec(t, d.dsn, "GRANT SELECT ON d.p_own, e.r_sum TO pg_monitor")

	d.must(d.tryDeploy("p.A: {properties: {n: decimal}}" + own))
	d.wantCounts(<-d.start(`{"operation": "UPSERT", "target": "p.A", "data": [{"id": "a", "n": 1.5}]}`), txn.Counts{Inserted: 1})
	d.want("SELECT n::float, has_table_privilege('pg_monitor', 'e.r_sum', 'SELECT'), has_table_privilege('pg_monitor', 'd.p_own', 'SELECT') FROM e.r_sum", "1.5|t|t")

	// A view that a user made is not Depot's to drop.
	harness.Exec(t, d.dsn, "CREATE VIEW theirs AS SELECT n FROM d.p_a")
	if err := d.tryDeploy("p.A: {properties: {n: {decimal: {precision: 38, scale: 8}}}}" + own); err == nil || !strings.Contains(err.Error(), "theirs") {
		t.Errorf("widening under a user's view gave %v", err)
	}
	d.want("SELECT n::float FROM theirs", "1.5")
}

func TestTheNamingCannotChange(t *testing.T) {
	d := newDatabase(t, "")
	const schemas = "p.A: {properties: {firstName: string}}"
	d.must(d.tryDeploy(schemas))
	d.naming = catalog.AsSpecified
	if err := d.tryDeploy(schemas); err == nil || !strings.Contains(err.Error(), "LOWER_SNAKE") {
		t.Errorf("another naming gave %v", err)
	}
}

func TestRowsThatAreMadeLaterKeepTheirUniqueValues(t *testing.T) {
	d := newDatabase(t, "CREATE TABLE t (k integer PRIMARY KEY, n integer, u integer UNIQUE); INSERT INTO t VALUES (1, 1, 1), (2, 1, 2)")
	d.must(d.tryDeploy("p.T: {table: public.t, key: [k], orderBy: [n], properties: {k: integer!, n: integer, u: integer}}"))
	const merge = `{"operation": "MERGE", "target": "p.T", "data": [{"k": 1, "n": 5, "_deleted": true}, {"k": 2, "n": 5, "u": 1}]}`
	application := d.begin("UPDATE t SET n = 9 WHERE k = 1")
	done := d.start(merge)
	d.awaitLockWait()
	application("UPDATE t SET n = 9 WHERE k = 2; COMMIT")
	d.wantCounts(<-done, txn.Counts{Unchanged: 2})
	d.wantError(<-d.start(`{"operation": "UPSERT", "target": "p.T", "data": [{"k": 2, "n": 10, "u": 1}]}`), txn.SQLError, "t_u_key")
}
