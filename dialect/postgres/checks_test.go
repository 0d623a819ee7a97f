package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
)

func TestNoTransactionFalsifiesACheckBeforeItsCommit(t *testing.T) {
	d := newDatabase(t, inboxTables)
	d.must(d.tryDeploy(inboxPackage + `
All: {type: view, using: {inbox: Inbox}, sql: "SELECT k FROM @{inbox}", properties: {k: integer}}`))
	pause := d.begin("INSERT INTO archive VALUES (1, 0)")
	checked := d.start(`{"operation": "ASSERT", "source": "All", "maxRows": 1}, {"operation": "UPSERT", "target": "Archive", "data": [{"k": 1}]}`)
	d.awaitLockWait()
	d.want(`SELECT count(*) FROM pg_locks JOIN pg_database AS d ON d.oid = database
		WHERE datname = current_database() AND locktype = 'advisory' AND granted AND mode = 'ExclusiveLock'`, "3") // the id, and both tables
	written := d.start(`{"operation": "UPSERT", "target": "Inbox", "data": [{"k": 2}]}`)
	pause("ROLLBACK")
	first, second := <-checked, <-written
	d.wantSuccess(first)
	d.wantSuccess(second)
	if second.FinishedAt.Before(first.FinishedAt) {
		t.Error("the write to the checked table committed first")
	}
}

func TestADryRunMeetsDeferredConstraintsAndMovesNoSequence(t *testing.T) {
	d := newDatabase(t, "CREATE TABLE p (n integer PRIMARY KEY); CREATE TABLE t (k serial PRIMARY KEY, n integer REFERENCES p DEFERRABLE INITIALLY DEFERRED)")
	d.must(d.tryDeploy(quotePackage))
	d.dryRun = true
	d.wantError(<-d.start(`{"operation": "UPSERT", "target": "T", "data": [{"k": 7, "n": 1}]}`), txn.SQLError, "foreign key")
	if result := <-d.start(`{"operation": "UPSERT", "target": "T", "data": [{"k": 7}]}`); result.Status != txn.Skipped {
		t.Errorf("got %s %v", result.Status, result.Error)
	}
	d.want("INSERT INTO t DEFAULT VALUES RETURNING k", "1")
}

func TestRejectsAcrossForeignKeys(t *testing.T) {
	d := newDatabase(t, inboxTables+"; ALTER TABLE archive ADD FOREIGN KEY (n) REFERENCES inbox")
	d.must(d.tryDeploy(inboxPackage))
	d.file("day/Inbox/1.json", `{"k": 2, "n": 2} {"k": 3, "n": 3000000000}`)
	d.file("day/Archive/1.json", `{"k": 1, "n": 2} {"k": 2, "n": "x"}`)
	d.wantCounts(<-d.start(`{"operation": "UPSERT", "locationUri": "s3://files/day", "format": "JSON", "rejects": {"max": 2}}`), txn.Counts{Inserted: 2, Rejected: 2})
	d.want("SELECT target, row_key, detail::json -> 'row' ->> 'n' FROM d._depot_rejects ORDER BY 1", "Archive|2|x;Inbox|3|3000000000")
}

func TestRejectsFromAWideTableOfText(t *testing.T) {
	var columns, properties []string
	for i := range 520 {
		columns, properties = append(columns, fmt.Sprintf("'1'::text AS c%d", i)), append(properties, fmt.Sprintf("c%d: integer", i))
	}
	d := newDatabase(t, "CREATE TABLE source AS SELECT g::text AS id, "+strings.Join(columns, ", ")+" FROM generate_series(1, 3) AS g; UPDATE source SET c7 = 'x' WHERE id = '2'")
	d.must(d.tryDeploy("p.A: {properties: {" + strings.Join(properties, ", ") + "}}"))
	d.wantCounts(<-d.start(`{"operation": "UPSERT", "target": "p.A", "locationUri": "postgres://public.source", "rejects": {"max": 1}}`), txn.Counts{Inserted: 2, Rejected: 1})
}
