package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
)

const indexesOfT = `SELECT COALESCE(string_agg(indisunique || ' ' || indisvalid || ' ' || pg_get_indexdef(indexrelid, 1, true), ',' ORDER BY indkey[0]), '')
	FROM pg_index WHERE indrelid = 'd.t'::regclass AND NOT indisprimary`

func indexed(indexes string) string {
	return "T: {properties: {status: string, email: string}, indexes: [" + indexes + "]}"
}

func TestIndexesFollowThePackage(t *testing.T) {
	d := newDatabase(t, "SELECT 1")
	d.must(d.tryDeploy(indexed("[status]")))
	d.wantSuccess(<-d.start(`{"operation": "UPSERT", "target": "T", "data": [{"id": "a", "email": "same"}, {"id": "b", "email": "same"}, {"id": "c"}, {"id": "d"}]}`))
	d.exec("CREATE INDEX by_hand ON d.t (created)")
	unique := indexed("{properties: [email], unique: true}")
	if err := d.tryDeploy(unique); err == nil || !strings.Contains(err.Error(), `"same"`) {
		t.Errorf("a unique index over repeats gave %v", err)
	}
	d.exec("DELETE FROM d.t WHERE id = 'b'")
	d.must(d.tryDeploy(unique))
	d.want(indexesOfT, "false true created,true true email")
	d.wantError(<-d.start(`{"operation": "UPSERT", "target": "T", "data": [{"id": "e", "email": "same"}]}`), txn.SQLError, "same")
}

func TestALargeTablesIndexBlocksNoWriterAndSurvivesAKill(t *testing.T) {
	d := newDatabase(t, "SELECT 1")
	d.must(d.tryDeploy(indexed("")))
	d.exec("INSERT INTO d.t SELECT n, 1, now(), now(), n, n FROM generate_series(1, 20000) AS n")
	application := d.begin("UPDATE d.t SET status = 'open' WHERE id = '1'")
	deployed := make(chan error)
	go func() { deployed <- d.tryDeploy(indexed("[status]")) }()
	d.awaitLockWait()
	d.exec("UPDATE d.t SET status = 'open' WHERE id = '2'") // It would hang behind a plain CREATE INDEX.
	d.want("SELECT pg_terminate_backend(pid, 5000)::text FROM pg_stat_progress_create_index WHERE datname = current_database()", "true")
	application("COMMIT")
	d.must(<-deployed)
	d.want(indexesOfT, "false true status")
}

func TestAViewOfSomeoneElsesStopsAConversion(t *testing.T) {
	d := newDatabase(t, "SELECT 1")
	d.must(d.tryDeploy(indexed("")))
	d.exec("CREATE VIEW mine AS SELECT status FROM d.t")
	if err := d.tryDeploy(strings.Replace(indexed(""), "status: string", "status: integer", 1)); err == nil || !strings.Contains(err.Error(), "The view mine uses d.t") {
		t.Errorf("the deployment gave %v", err)
	}
}

func TestAUniqueValuePassesBetweenRows(t *testing.T) {
	for name, rows := range map[string]int{"small table": 2, "large table": 20_000} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t, "SELECT 1")
			d.must(d.tryDeploy(indexed("")))
			d.exec(fmt.Sprintf("INSERT INTO d.t SELECT n, 1, now(), now(), n, n FROM generate_series(1, %d) AS n", rows))
			d.must(d.tryDeploy(indexed("{properties: [email], unique: true}")))
			d.wantCounts(<-d.start(`{"operation": "UPSERT", "target": "T", "data": [{"id": "1", "email": "2"}, {"id": "2", "email": "1"}]}`), txn.Counts{Updated: 2})
			repeat := `{"operation": "UPSERT", "target": "T", "data": [{"id": "1", "email": "1"}]}`
			d.wantError(<-d.start(repeat), txn.SQLError, "(email)=(1)")
			d.must(d.tryDeploy(indexed("")))
			d.wantSuccess(<-d.start(repeat))
		})
	}
}

func TestAUniqueIndexWaitsForAReaderWithoutBlockingWriters(t *testing.T) {
	d := newDatabase(t, "SELECT 1")
	d.must(d.tryDeploy(indexed("")))
	d.exec("INSERT INTO d.t SELECT n, 1, now(), now(), n, n FROM generate_series(1, 20000) AS n")
	reader := d.begin("LOCK TABLE d.t IN ACCESS SHARE MODE")
	deployed := make(chan error)
	go func() { deployed <- d.tryDeploy(indexed("{properties: [email], unique: true}")) }()
	d.awaitLockWait()
	d.exec("UPDATE d.t SET status = 'open' WHERE id = '2'")
	reader("COMMIT")
	d.must(<-deployed)
	d.want("SELECT count(*) FROM pg_constraint WHERE conrelid = 'd.t'::regclass AND condeferrable", "1")
}
