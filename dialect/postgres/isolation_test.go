package postgres_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
)

const (
	inboxTables = `CREATE TABLE inbox (k integer PRIMARY KEY, n integer); INSERT INTO inbox VALUES (1, 1);
		CREATE TABLE archive (k integer PRIMARY KEY, n integer); CREATE VIEW pending AS SELECT * FROM inbox`
	inboxPackage = `
Inbox: {table: inbox, key: [k], properties: {k: integer!, n: integer}}
Archive: {table: archive, key: [k], properties: {k: integer!, n: integer}}
Move: {type: procedure, using: {inbox: Inbox, archive: Archive}, sql: "INSERT INTO @{archive} SELECT * FROM @{inbox}; DELETE FROM @{inbox}"}`
	copyInbox  = `{"operation": "UPSERT", "target": "Archive", "source": "Inbox"}`
	drainInbox = `{"operation": "DELETE", "target": "Inbox", "source": "Inbox"}`
)

func TestCopyThenDeleteKeepsWhatItDidNotCopy(t *testing.T) {
	t.Parallel()
	for name, actions := range map[string]string{
		"by source":      copyInbox + "," + drainInbox,
		"by snapshot":    copyInbox + `, {"operation": "MERGE", "target": "Inbox", "data": [], "deleteMissing": true, "allowEmpty": true}`,
		"through a view": `{"operation": "UPSERT", "target": "Archive", "locationUri": "postgres://public.pending"}, {"operation": "DELETE", "target": "Inbox", "data": [{"k": 1}, {"k": 2}]}`,
		"by a procedure": callOf("Move"),
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t, inboxTables)
			d.must(d.tryDeploy(inboxPackage))
			pause := d.begin("INSERT INTO archive VALUES (1, 0)")
			done := d.start(actions)
			d.awaitLockWait()
			d.exec("INSERT INTO inbox VALUES (2, 2)") // It would hang if Depot had locked the table.
			pause("ROLLBACK")
			d.wantSuccess(<-done)
			d.want("SELECT (SELECT array_agg(k) FROM inbox), (SELECT array_agg(k) FROM archive)", "{2}|{1}")
		})
	}
}

func TestAnIndirectDeleteKeepsWhatWasNotCopied(t *testing.T) {
	d := newDatabase(t, inboxTables+"; CREATE TABLE owner (k integer PRIMARY KEY); INSERT INTO owner VALUES (1); ALTER TABLE inbox ADD FOREIGN KEY (n) REFERENCES owner ON DELETE CASCADE")
	d.must(d.tryDeploy(inboxPackage + "\nOwner: {table: owner, key: [k], properties: {k: integer!}}"))
	pause := d.begin("INSERT INTO archive VALUES (1, 0)")
	done := d.start(copyInbox + `, {"operation": "DELETE", "target": "Owner", "data": [{"k": 1}]}`)
	d.awaitLockWait()
	d.exec("INSERT INTO inbox VALUES (2, 1)")
	pause("ROLLBACK")
	d.wantSuccess(<-done)
	d.want("SELECT k FROM archive ORDER BY k", "1;2")
}

func TestASnapshotComesAfterTheSourcesReload(t *testing.T) {
	d := newDatabase(t, inboxTables)
	d.must(d.tryDeploy(inboxPackage))
	reload := d.begin("TRUNCATE inbox; INSERT INTO inbox VALUES (7, 7)")
	done := d.start(copyInbox + "," + drainInbox)
	d.awaitLockWait()
	reload("COMMIT")
	d.wantCounts(<-done, txn.Counts{Inserted: 1})
	d.want("SELECT k FROM archive", "7")
}

func TestABusyApplicationCannotStarveATransaction(t *testing.T) {
	d := newDatabase(t, inboxTables)
	d.must(d.tryDeploy(inboxPackage + "\nSlowly: {type: procedure, using: {inbox: Inbox}, sql: \"SELECT pg_sleep(0.1); UPDATE @{inbox} SET n = n + 1000000\"}"))
	app, stop := session(t, d.dsn), make(chan struct{})
	var running sync.WaitGroup
	updates := 0
	running.Go(func() {
		for ; ; updates++ {
			select {
			case <-stop:
				return
			default:
				app("UPDATE inbox SET n = n + 1")
			}
		}
	})
	result := <-d.start(callOf("Slowly"))
	close(stop)
	running.Wait()
	d.wantSuccess(result)
	d.want("SELECT n FROM inbox", fmt.Sprint(1+1000000+updates))
}

func TestWaitingIsNoFailure(t *testing.T) {
	d := newDatabase(t, inboxTables+`; DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET lock_timeout = 1', current_database()); END $$;
		CREATE SEQUENCE attempts; ALTER TABLE archive ADD attempt bigint DEFAULT nextval('attempts')`)
	d.must(d.tryDeploy(inboxPackage))
	holder := d.begin("UPDATE inbox SET n = 2")
	done := d.start(copyInbox + "," + drainInbox)
	d.awaitLockWait()
	holder("SELECT pg_sleep(0.1); ROLLBACK")
	d.wantSuccess(<-done)
	d.want("SELECT attempt FROM archive", "1")
}

func TestActionsSeeAnotherDatasetsTransactionWhole(t *testing.T) {
	d := newDatabase(t, "")
	const orders = "Order: {properties: {n: integer}}\nLine: {properties: {n: integer}}"
	d.must(d.tryDeploy(orders, orders))
	put := func(id string) string {
		return strings.ReplaceAll(`{"operation": "UPSERT", "target": "Order", "data": [{"id": "?"}]}, {"operation": "UPSERT", "target": "Line", "data": [{"id": "?"}]}`, "?", id)
	}
	d.wantSuccess(<-d.startOn("e", put("a")))
	pause := d.begin(`INSERT INTO d."order" VALUES ('a', 1, now(), now())`)
	done := d.start(`{"operation": "UPSERT", "target": "Order", "source": "Order", "sourceDatasetId": "e"},
		{"operation": "UPSERT", "target": "Line", "source": "Line", "sourceDatasetId": "e"}`)
	d.awaitLockWait()
	d.wantSuccess(<-d.startOn("e", put("b")))
	pause("ROLLBACK")
	d.wantSuccess(<-done)
	d.want(`SELECT id FROM d."order" UNION ALL SELECT id FROM d.line`, "a;a")
}

func TestDeployWaitsForRunningTransactions(t *testing.T) {
	d := newDatabase(t, inboxTables)
	d.must(d.tryDeploy(inboxPackage))
	pause := d.begin("INSERT INTO archive VALUES (1, 0)")
	running := d.start(copyInbox)
	d.awaitLockWait()
	next, deployed := *d, make(chan error, 1)
	go func() { deployed <- next.tryDeploy(inboxPackage + "\nNew: {properties: {n: integer}}") }()
	for len(deployed) == 0 && !strings.Contains(d.query(lockWaits), ";") {
		time.Sleep(5 * time.Millisecond)
	}
	d.want("SELECT count(*) FROM d._depot_deployments", "1")
	pause("ROLLBACK")
	d.wantSuccess(<-running)
	d.must(<-deployed)
}

func TestAPooledBackendIsLeftAsItWasFound(t *testing.T) {
	d := newDatabase(t, "")
	d.dsn = harness.PgBouncer(t, harness.PlainRole(t, d.dsn), 1)
	const mess = `CREATE TEMP TABLE scratch (n serial); CREATE TEMP VIEW seen AS TABLE scratch; SET search_path = nowhere; SET app.who = 'x';
		SET TimeZone = 'Asia/Tokyo'; SET statement_timeout = '1h'; PREPARE p AS SELECT 1; SELECT pg_advisory_lock(1); LISTEN news;
		CREATE TEMP TABLE IF NOT EXISTS late (n int UNIQUE, m int REFERENCES late (n) INITIALLY DEFERRED); INSERT INTO late VALUES (NULL, NULL);
		DECLARE c CURSOR WITH HOLD FOR SELECT 1; CREATE FUNCTION pg_temp.f() RETURNS int LANGUAGE sql AS 'SELECT 1'`
	d.must(d.tryDeploy(fmt.Sprintf("T: {properties: {n: integer}}\nMess: {type: procedure, sql: %q}\nFail: {type: procedure, sql: %q}", mess, mess+"; SELECT 1 / 0")))
	const state = `SELECT (SELECT count(*) FROM pg_depend WHERE refobjid = pg_my_temp_schema() AND refobjid <> 0), (SELECT count(*) FROM pg_prepared_statements),
		(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()), (SELECT count(*) FROM pg_listening_channels()),
		(SELECT count(*) FROM pg_cursors WHERE is_holdable), COALESCE(current_setting('app.who', true), ''),
		(SELECT string_agg(name || setting, ' ' ORDER BY name) FROM pg_settings WHERE name <> 'application_name' AND name NOT LIKE 'plpgsql.%')`
	before := d.query(state)
	many := `{"operation": "UPSERT", "target": "T", "data": ` + rowsJSON(1500, `{"id": "%d"}`) + "}"
	d.wantSuccess(<-d.start(callOf("Mess") + "," + callOf("Mess") + "," + many))
	d.want(state, before)
	d.wantError(<-d.start(many+","+callOf("Fail")), txn.SQLError, "division by zero")
	d.want(state, before)
}

func TestAttemptsLockWritersOutInAnotherOrderEachTime(t *testing.T) {
	d := newDatabase(t, "")
	d.must(d.tryDeploy("s.A: {properties: {n: integer}}\ns.B: {properties: {n: integer}}"))
	var awaited []string
	for conflicts := 3; conflicts <= 4; conflicts++ {
		collector := d.collect(request{fmt.Sprint(conflicts), upsertOf("s.A", `"id": "a"`).action + "," + upsertOf("s.B", `"id": "b"`).action})
		collector.jobs[0].Conflicts = conflicts
		application := d.begin("LOCK TABLE d.s_a, d.s_b IN ROW EXCLUSIVE MODE")
		applied := collector.startBatch(d.Context())
		d.awaitLockWait()
		awaited = append(awaited, d.query("SELECT relation::regclass FROM pg_locks WHERE NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"))
		application("COMMIT")
		d.must(<-applied)
	}
	if awaited[0] == awaited[1] {
		t.Errorf("both attempts first waited for %q", awaited[0])
	}
}
