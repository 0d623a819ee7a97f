package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/worker/control"
)

// These tests are of what an application's table can do to a write.

const (
	quoteTable   = "CREATE TABLE t (k integer PRIMARY KEY, n integer); INSERT INTO t VALUES (1, 5), (2, 5), (3, 5), (4, 5);"
	quotePackage = "T: {table: t, key: [k], properties: {k: integer!, n: integer}}"
	// mergeAll would insert, update and delete two rows each.
	mergeAll = `{"operation": "MERGE", "target": "T", "deleteMissing": true, "data": [{"k": 1, "n": 6}, {"k": 2, "n": 6}, {"k": 5, "n": 6}, {"k": 6, "n": 6}]}`
)

func trigger(table, events, body string) string {
	return fmt.Sprintf("CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN %s END$$; CREATE TRIGGER f BEFORE %s ON %s FOR EACH ROW EXECUTE FUNCTION f();",
		body, events, table)
}

func TestCountsAreOfWhatHappened(t *testing.T) {
	t.Parallel()
	half, all := txn.Counts{Inserted: 1, Updated: 1, Deleted: 1, Skipped: 3}, txn.Counts{Inserted: 2, Updated: 2, Deleted: 2}
	const halfRows, allRows = "1|5;2|6;3|5;6|6", "1|6;2|6;5|6;6|6"
	for name, c := range map[string]struct {
		setUp  string
		counts txn.Counts
		rows   string
	}{
		"a trigger suppresses": {trigger("t", "INSERT OR UPDATE OR DELETE", "IF COALESCE(new.k, old.k) % 2 = 1 THEN RETURN NULL; END IF; RETURN COALESCE(new, old);"), half, halfRows},
		"a trigger routes":     {"CREATE TABLE child () INHERITS (t);" + trigger("t", "INSERT", "INSERT INTO child SELECT new.*; RETURN NULL;"), all, allRows},
		"a trigger marks a row as deleted": {trigger("t", "DELETE", "UPDATE t SET n = 0 WHERE k = old.k; RETURN NULL;"),
			txn.Counts{Inserted: 2, Updated: 2, Skipped: 2}, "1|6;2|6;3|0;4|0;5|6;6|6"},
		"rules suppress": {`CREATE RULE i AS ON INSERT TO t WHERE new.k % 2 = 1 DO INSTEAD NOTHING; CREATE RULE u AS ON UPDATE TO t WHERE old.k % 2 = 1 DO INSTEAD NOTHING;
			CREATE RULE d AS ON DELETE TO t WHERE old.k % 2 = 1 DO INSTEAD NOTHING`, half, halfRows},
		"a rule routes": {"CREATE TABLE child () INHERITS (t); CREATE RULE i AS ON INSERT TO t DO INSTEAD INSERT INTO child SELECT new.*", all, allRows},
		"a rule logs":   {"CREATE TABLE log (k integer); CREATE RULE u AS ON UPDATE TO t DO ALSO INSERT INTO log VALUES (old.k)", all, allRows},
		"a trigger suppresses under row security": {trigger("t", "INSERT OR UPDATE OR DELETE", "IF COALESCE(new.k, old.k) % 2 = 1 THEN RETURN NULL; END IF; RETURN COALESCE(new, old);") +
			"ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (k > 0)", half, halfRows},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t, quoteTable+c.setUp+"; GRANT ALL ON ALL TABLES IN SCHEMA public TO PUBLIC")
			d.dsn = harness.PlainRole(t, d.dsn)
			d.must(d.tryDeploy(quotePackage))
			d.wantCounts(<-d.start(mergeAll), c.counts)
			d.want("SELECT * FROM t ORDER BY k", c.rows)
		})
	}
}

func TestHistoryHasOnlyWhatHappened(t *testing.T) {
	t.Parallel()
	for name, setUp := range map[string]string{
		"trigger": trigger("d.t", "INSERT OR UPDATE OR DELETE", "IF COALESCE(new.id, old.id) IN ('1', '3', '5') THEN RETURN NULL; END IF; RETURN COALESCE(new, old);"),
		"rules": `CREATE RULE i AS ON INSERT TO d.t WHERE new.id = '5' DO INSTEAD NOTHING; CREATE RULE u AS ON UPDATE TO d.t WHERE old.id = '1' DO INSTEAD NOTHING;
			CREATE RULE d AS ON DELETE TO d.t WHERE old.id = '3' DO INSTEAD NOTHING`,
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t, "")
			d.must(d.tryDeploy("T: {properties: {n: integer}}"))
			d.wantSuccess(<-d.start(`{"operation": "UPSERT", "target": "T", "data": [{"id": 1}, {"id": 2}, {"id": 3}, {"id": 4}]}`))
			d.exec(setUp)
			d.wantCounts(<-d.start(strings.ReplaceAll(mergeAll, `"k"`, `"id"`)), txn.Counts{Inserted: 1, Updated: 1, Deleted: 1, Skipped: 3})
			d.want("SELECT id, version, _deleted FROM d.t__history WHERE version > 1 OR n = 6 ORDER BY id", "2|2|f;4|2|t;6|1|f")
		})
	}
}

func TestSkippedRecordsAreCounted(t *testing.T) {
	d := newDatabase(t, "")
	d.must(d.tryDeploy("Log: {type: record, properties: {n: integer}}"))
	d.exec(trigger("d.log", "INSERT", "IF new.n = 0 THEN RETURN NULL; END IF; RETURN new;"))
	d.wantCounts(<-d.start(`{"operation": "INSERT_RECORD", "target": "Log", "data": [{"n": 0}, {"n": 1}, {"n": 0}]}`), txn.Counts{Inserted: 1, Skipped: 2})
}

func TestRowSecurityDenies(t *testing.T) {
	d := newDatabase(t, quoteTable+trigger("t", "UPDATE", "RETURN new;")+`GRANT ALL ON t TO PUBLIC; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
		CREATE POLICY reads ON t FOR SELECT USING (k < 4); CREATE POLICY writes ON t USING (t.k = 1) WITH CHECK (k < 5)`)
	owner := d.dsn
	d.dsn = harness.PlainRole(t, d.dsn)
	d.must(d.tryDeploy(quotePackage))
	for _, action := range []string{`"DELETE", "data": [{"k": 1}, {"k": 2}]`, `"PATCH", "data": [{"k": 2, "n": 0}]`, `"UPSERT", "data": [{"k": 4}]`, `"UPSERT", "data": [{"k": 5}]`} {
		d.wantError(<-d.start(`{"target": "T", "operation": `+action+"}"), txn.AccessDenied, "security")
	}
	d.wantCounts(<-d.start(`{"operation": "PATCH", "target": "T", "data": [{"k": 1, "n": 0}]}`), txn.Counts{Updated: 1})
	d.dsn = owner
	d.want("SELECT sum(n) FROM t", "15")
}

func TestARowDeletedMeanwhileIsNotFound(t *testing.T) {
	d := newDatabase(t, quoteTable)
	d.must(d.tryDeploy(quotePackage))
	app := d.begin("DELETE FROM t WHERE k = 1")
	done := d.start(`{"operation": "DELETE", "target": "T", "data": [{"k": 1}, {"k": 2}]}`)
	d.awaitLockWait()
	app("COMMIT")
	d.wantCounts(<-done, txn.Counts{Deleted: 1, NotFound: 1})
}

func TestSequencesMovePastLoadedKeys(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ column, loaded, next string }{
		"serial":     {"serial", "2", "3"},
		"identity":   {"bigint GENERATED ALWAYS AS IDENTITY", "5000000000", "5000000001"},
		"default":    {"integer DEFAULT nextval('s')", "7", "11"},
		"descending": {"integer GENERATED BY DEFAULT AS IDENTITY (INCREMENT -1)", "-9", "-10"},
		"cast":       {"integer DEFAULT nextval('s')::integer", "7", "11"},
		"domain":     {"counted", "7", "11"},
		"ahead":      {"integer DEFAULT nextval('ahead')", "7", "101"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t, "CREATE SEQUENCE s INCREMENT 10; CREATE SEQUENCE ahead; SELECT setval('ahead', 100); CREATE DOMAIN counted AS integer DEFAULT nextval('s'); CREATE TABLE t (k "+c.column+" PRIMARY KEY, n integer)")
			d.must(d.tryDeploy(quotePackage))
			d.wantSuccess(<-d.start(`{"operation": "UPSERT", "target": "T", "data": [{"k": ` + c.loaded + `}]}`))
			d.want("INSERT INTO t (n) VALUES (0) RETURNING k", c.next)
		})
	}
}

func TestOnlyKeysThatAreInsertedMoveASequence(t *testing.T) {
	d := newDatabase(t, "CREATE TABLE t (k serial PRIMARY KEY, n integer); INSERT INTO t VALUES (2147483647, 0)")
	d.must(d.tryDeploy(quotePackage))
	d.wantSuccess(<-d.start(`{"operation": "UPSERT", "target": "T", "data": [{"k": 2147483647, "n": 1}]}`))
	d.wantError(<-d.start(`{"operation": "UPSERT", "target": "T", "data": [{"k": 9}]}, {"operation": "UPSERT", "target": "T", "data": [{"k": 1}, {"k": 1}]}`), txn.DuplicateID, "")
	d.want("INSERT INTO t (n) VALUES (0) RETURNING k", "1")
}

func TestASequenceNeedsAGrant(t *testing.T) {
	d := newDatabase(t, "CREATE TABLE t (k serial PRIMARY KEY, n integer); GRANT ALL ON t TO PUBLIC")
	owner := d.dsn
	d.dsn = harness.PlainRole(t, d.dsn)
	d.must(d.tryDeploy(quotePackage))
	const load = `{"operation": "UPSERT", "target": "T", "data": [{"k": 200000}]}`
	d.wantError(<-d.start(load), txn.AccessDenied, "t_k_seq")
	harness.Exec(t, owner, "GRANT USAGE ON t_k_seq TO PUBLIC")
	d.wantSuccess(<-d.start(load))
	d.want("INSERT INTO t (n) VALUES (0) RETURNING k", "200001")
}

func TestForeignKeysAcrossAnActionsSchemas(t *testing.T) {
	d := newDatabase(t, `CREATE TABLE country (k integer PRIMARY KEY, code text UNIQUE, capital integer);
		CREATE TABLE city (k serial PRIMARY KEY, country integer NOT NULL REFERENCES country ON DELETE RESTRICT);
		ALTER TABLE country ADD FOREIGN KEY (capital) REFERENCES city`)
	d.must(d.tryDeploy(`
b.City: {table: city, key: [k], properties: {k: integer!, country: integer}}
b.Country: {table: country, key: [k], properties: {k: integer!, code: string, capital: integer}}`))
	merge := func(cities, countries string) txn.Result {
		d.file("in/b/City/a.csv", "k,country\n"+cities)
		d.file("in/b/Country/a.csv", "k,code,capital\n"+countries)
		return <-d.start(`{"operation": "MERGE", "deleteMissing": true, "locationUri": "s3://files/in", "format": "CSV"}`)
	}
	d.wantCounts(merge("1,1\n2,1", "1,x,1"), txn.Counts{Inserted: 3})
	// A city moves to a new country, which takes the code of the one that goes.
	d.wantCounts(merge("2,2", "2,x,2"), txn.Counts{Inserted: 1, Updated: 1, Deleted: 2})
	d.want("SELECT * FROM city, country", "2|2|2|x|2")
	d.wantError(merge("2,9", "2,x,2"), txn.SQLError, "city_country_fkey")
	d.wantError(merge("2,2", "2,x,2\n2,y,2"), txn.DuplicateID, "b.Country")
	d.want("INSERT INTO city (country) VALUES (2) RETURNING k", "3")

	d.exec("ALTER TABLE country DROP CONSTRAINT country_capital_fkey; CREATE RULE r AS ON INSERT TO country DO ALSO NOTIFY news")
	d.wantCounts(merge("2,3", "3,y,"), txn.Counts{Inserted: 1, Updated: 1, Deleted: 2})
	d.want("SELECT * FROM city", "2|3")
}

func TestManyBufferedWritesTakeFewLocks(t *testing.T) {
	d := newDatabase(t, quoteTable+"CREATE RULE r AS ON INSERT TO t DO ALSO NOTIFY news")
	d.must(d.tryDeploy(quotePackage + `
Locks: {type: query, sql: "SELECT 0 AS k, count(*) AS n FROM pg_locks WHERE pid = pg_backend_pid()", properties: {k: integer, n: integer}}`))
	actions := strings.Trim(rowsJSON(100, `{"operation": "UPSERT", "target": "T", "data": [{"k": 1%d}]}`), "[]")
	d.wantSuccess(<-d.start(actions + `, {"operation": "UPSERT", "target": "T", "source": "Locks"}`))
	d.want("SELECT n < 100 FROM t WHERE k = 0", "t")
}

func TestADateInAScopeIsMidnightInUTC(t *testing.T) {
	d := newDatabase(t, "CREATE TABLE t (k integer PRIMARY KEY, at timestamptz); INSERT INTO t VALUES (1, '2026-01-01 23:00Z'), (2, '2026-01-02 01:00Z')")
	d.must(d.tryDeploy("T: {table: t, key: [k], properties: {k: integer, at: datetime}, queries: {since: {arguments: [{name: day, type: date}], expression: at >= day}}}"))
	d.wantSuccess(<-d.start(`{"operation": "MERGE", "target": "T", "data": [{"k": 3}], "deleteMissing": true, "scope": {"query": "since", "arguments": {"day": "2026-01-02"}}}`))
	d.want("SELECT k FROM t ORDER BY k", "1;3")
}

func TestDefaultsRunInTheDatabasesZoneAndViewsInUTC(t *testing.T) {
	d := newDatabase(t, "CREATE TABLE t (k integer PRIMARY KEY, seen text, zone text DEFAULT current_setting('TimeZone'))")
	d.must(d.tryDeploy(`
T: {table: t, key: [k], properties: {k: integer!, seen: string}}
Zone: {type: query, sql: "SELECT 2 AS k, current_setting('TimeZone') AS seen", properties: {k: integer, seen: string}}
Put: {type: procedure, using: {t: T}, sql: "INSERT INTO @{t} (k) VALUES (3)"}`))
	d.wantSuccess(<-d.start(`{"operation": "UPSERT", "target": "T", "source": "Zone"}, {"operation": "UPSERT", "target": "T", "data": [{"k": 1}]},` + callOf("Put")))
	d.want("SELECT seen, zone FROM t ORDER BY k", "NULL|Asia/Kathmandu;UTC|Asia/Kathmandu;NULL|Asia/Kathmandu")
}

func TestWideTables(t *testing.T) {
	t.Parallel()
	for _, width := range []int{900, 1589} {
		t.Run(fmt.Sprint(width), func(t *testing.T) {
			each := func(format string) string { return strings.Trim(rowsJSON(width, format), "[]") }
			d := newDatabase(t, "CREATE TABLE t (k integer PRIMARY KEY, "+each("c%d smallint")+"); CREATE TABLE raw (k integer, "+each("c%d text")+");"+
				"INSERT INTO raw (k, c7) VALUES (2, '7')")
			d.must(d.tryDeploy("T: {table: t, key: [k], properties: {k: integer, " + each("c%d: integer") + "}}\nOwn: {properties: {k: integer, " + each("c%d: integer") + "}}"))
			d.wantSuccess(<-d.start(`{"operation": "MERGE", "target": "T", "data": [{"k": 1, "c7": 1}]}, {"operation": "UPSERT", "target": "T", "locationUri": "postgres://public.raw"},
				{"operation": "ROLLUP", "target": "Own", "data": [{"id": "a", "version": 1, "c7": 1}]}`))
			d.want("SELECT c7 FROM t ORDER BY k", "1;7")
			d.wantError(<-d.start(`{"operation": "PATCH", "target": "T", "data": [{"k": 1, "c899": 40000}]}`), txn.InvalidValue, "c899")
		})
	}
}

func TestDeployRefusesWhatItCannotWrite(t *testing.T) {
	t.Parallel()
	for says, setUp := range map[string]string{
		"materialized view": "CREATE MATERIALIZED VIEW t AS SELECT 1 AS k, 1 AS n; CREATE UNIQUE INDEX ON t (k); GRANT ALL ON t TO PUBLIC",
		"REPLICA IDENTITY":  "CREATE TABLE t (k integer UNIQUE, n integer); CREATE PUBLICATION p FOR ALL TABLES; GRANT ALL ON t TO PUBLIC",
		"generates":         "CREATE TABLE t (k integer PRIMARY KEY, n integer GENERATED ALWAYS AS IDENTITY); GRANT ALL ON t TO PUBLIC",
		"cannot write":      quoteTable + "GRANT SELECT ON t TO PUBLIC",
	} {
		t.Run(says, func(t *testing.T) {
			d := newDatabase(t, setUp)
			d.dsn = harness.PlainRole(t, d.dsn)
			if err := d.tryDeploy(quotePackage); err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestTablesWorkUnderAPublication(t *testing.T) {
	d := newDatabase(t, "CREATE PUBLICATION p FOR ALL TABLES")
	const schemas = `
Log: {type: record, properties: {n: integer}}
Sum: {type: view, materialized: true, using: {log: Log}, sql: "SELECT count(*) AS n FROM @{log}", properties: {n: integer}}
Purge: {type: procedure, using: {log: Log}, sql: "DELETE FROM @{log}"}`
	const actions = `{"operation": "REFRESH", "target": "Sum"}, {"operation": "CALL", "target": "Purge"}`
	d.must(d.tryDeploy(schemas))
	d.wantSuccess(<-d.start(actions))
	d.exec("ALTER TABLE d.sum REPLICA IDENTITY DEFAULT") // as format 1 left it
	d.must(d.tryDeploy(schemas))
	d.wantCounts(<-d.start(actions), txn.Counts{Inserted: 1, Deleted: 1})
}

func TestAFailureIsStoredInAnyEncoding(t *testing.T) {
	d := newDatabase(t, "")
	name := strings.ReplaceAll(d.query("SELECT current_database()"), "test", "latin")
	d.exec("CREATE DATABASE " + name + " TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C' LOCALE_PROVIDER libc")
	d.dsn = strings.Replace(d.dsn, d.query("SELECT current_database()"), name, 1)
	d.must(d.tryDeploy("T: {properties: {n: integer, s: string}}"))
	for _, row := range []string{`"n": "犬🐶"`, `"s": "犬"`} {
		result := <-d.start(`{"operation": "UPSERT", "target": "T", "data": [{"id": "a", ` + row + `}]}`)
		d.wantError(result, txn.InvalidValue, "")
		stored, _, err := control.New(d.runner).Status(t.Context(), "d", result.ID)
		if err != nil || stored.Error == nil || stored.Error.Message != result.Error.Message {
			t.Errorf("the ledger has %v, %v, want %v", stored.Error, err, result.Error)
		}
	}
	d.wantCounts(<-d.start(`{"operation": "UPSERT", "target": "T", "data": [{"id": "é"}]}`), txn.Counts{Inserted: 1})
}

// rowsJSON is an array of the format filled with each number below count.
func rowsJSON(count int, format string) string {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i
	}
	return "[" + strings.Join(sqlgen.Each(numbers, func(i int) string { return fmt.Sprintf(format, i) }), ", ") + "]"
}

func TestARowMovesToItsNewParentBeforeARuleLetsTheOldOneCascade(t *testing.T) {
	d := newDatabase(t, `CREATE TABLE t (k integer PRIMARY KEY, parent integer REFERENCES t ON DELETE CASCADE);
		CREATE RULE r AS ON DELETE TO t DO ALSO NOTIFY gone; INSERT INTO t VALUES (1, NULL), (2, 1), (3, 2)`)
	d.must(d.tryDeploy("T: {table: t, key: [k], properties: {k: integer, parent: integer}}"))
	snapshot := `{"operation": "MERGE", "target": "T", "deleteMissing": true, "data": [{"k": 2, "parent": 4}, {"k": 3, "parent": 2}, {"k": 4}]}`
	d.wantCounts(<-d.start(snapshot), txn.Counts{Inserted: 1, Updated: 1, Deleted: 1, Unchanged: 1})
	d.want("SELECT k FROM t ORDER BY k", "2;3;4")
}

func TestAUniqueValuePassesToANewRowOfATreeThatHasARule(t *testing.T) {
	d := newDatabase(t, `CREATE TABLE t (k integer PRIMARY KEY, email text UNIQUE, parent integer REFERENCES t);
		CREATE RULE r AS ON DELETE TO t DO ALSO NOTIFY gone; INSERT INTO t VALUES (1, 'a')`)
	d.must(d.tryDeploy("T: {table: t, key: [k], properties: {k: integer, email: string, parent: integer}}"))
	d.wantCounts(<-d.start(`{"operation": "UPSERT", "target": "T", "data": [{"k": 1, "email": "b"}, {"k": 2, "email": "a"}]}`), txn.Counts{Inserted: 1, Updated: 1})
	d.wantCounts(<-d.start(`{"operation": "MERGE", "target": "T", "deleteMissing": true, "data": [{"k": 3, "email": "a"}]}`), txn.Counts{Inserted: 1, Deleted: 2})
	d.want("SELECT k, email FROM t", "3|a")
}

func TestACascadeDoesNotTakeTheRowsThatItsActionWrote(t *testing.T) {
	for name, setUp := range map[string]string{
		"cascade":  "CASCADE)",
		"set null": "SET NULL)",
		"rule":     "CASCADE); CREATE RULE r AS ON DELETE TO t DO ALSO NOTIFY gone",
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t, "CREATE TABLE t (k integer PRIMARY KEY, parent integer REFERENCES t ON DELETE "+setUp+"; INSERT INTO t VALUES (1), (2)")
			d.must(d.tryDeploy("T: {table: t, key: [k], properties: {k: integer, parent: integer}}"))
			const snapshot = `{"operation": "MERGE", "target": "T", "deleteMissing": true, "data": `
			d.wantError(<-d.start(snapshot+`[{"k": 2, "parent": 1}]}`), txn.SQLError, "Key (parent)=(1)")
			d.wantError(<-d.start(snapshot+`[{"k": 2}, {"k": 3, "parent": 1}]}`), txn.SQLError, "t_parent_fkey")
			d.wantCounts(<-d.start(snapshot+`[{"k": 2}, {"k": 3, "parent": 2}]}`), txn.Counts{Inserted: 1, Deleted: 1, Unchanged: 1})
		})
	}
}
