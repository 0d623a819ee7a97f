//go:build unix

package fault

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/workertest"
)

// These tests show that each of the soak's checks can fail.

func TestCheckerFailsWithoutTheLedger(t *testing.T) {
	skipUnlessSized(t, &postgresEngine)
	s := newSoak(t, &postgresEngine, "")
	s.perRound, s.kinds = 200, []kind{inlineKind, randomKind}
	s.resends = false // Whatever is applied twice is then the faults' doing.
	harness.Exec(t, s.DSN, `CREATE FUNCTION shop.discard() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER discard BEFORE INSERT ON shop.`+ledger+` FOR EACH ROW EXECUTE FUNCTION shop.discard()`)
	for range 3 {
		s.round(killAtCommitFault)
	}
	s.finish()
	r := s.check()
	t.Logf("of %d transactions:\n%s", len(s.sent), r)
	if len(r[doubled]) == 0 || len(r[contradictory]) == 0 {
		t.Error("the checker missed the faults that the ledger is there to absorb")
	}
}

// One worker runs every kind of transaction. Then the tables are damaged by hand, in one way after another.
func TestCheckerSeesDamagedTables(t *testing.T) {
	t.Parallel()
	e := postgresEngine
	e.newSoakStack = func(t *testing.T, _ workertest.Options) (*stack, []string, []fault) {
		s := newStack(t, "", workertest.Options{})
		return s, []string{s.DSN}, nil
	}
	s := newSoak(t, &e, "")
	s.injector.disabled.Store(true)
	for _, k := range slices.Repeat(kinds, 6) {
		s.sendKind(k)
	}
	s.finish()
	before := s.check()
	if !before.clean() {
		t.Fatalf("before any damage:\n%s", before)
	}
	const firstReject = "(SELECT min(ctid) FROM {rejects})"
	for _, damage := range []struct {
		sql  string
		want violation
	}{
		{"DELETE FROM {log} WHERE note = 'file0'", lost},
		{"INSERT INTO {log} SELECT * FROM {log} WHERE note = 'file1'", doubled},
		{"DELETE FROM shop.p_ordered WHERE id = 'own1'", lost},
		{"DELETE FROM shop.p_mirror WHERE id = 'own1'", lost},
		{"UPDATE shop.p_ordered SET n = n - 1 WHERE id = 'all'", misordered},
		{"UPDATE shop.p_mirror SET n = n - 1 WHERE id = 'all'", misordered},
		{"UPDATE shop.p_latest SET n = n - 1 WHERE id = 'all'", misordered},
		{"INSERT INTO shop.p_ordered__history SELECT (json_populate_record(h, '{\"version\": 99, \"n\": 1}')).* FROM shop.p_ordered__history AS h WHERE id = 'own2'", misordered},
		{"UPDATE app.accounts SET deposits = deposits - 1 WHERE id = 0", lostWrite},
		{"UPDATE app.accounts SET deposits = 0 WHERE id = 1; DELETE FROM {log} WHERE note = 'deposit1'", lostWrite},
		{"UPDATE app.accounts SET charges = charges - 1 WHERE id = 2", lost},
		{"UPDATE app.accounts SET charges = charges + 1 WHERE id = 3", doubled},
		{"UPDATE shop.p_replica SET name = 'other' WHERE id = (SELECT max(id) FROM shop.p_replica)", diverged},
		{"DELETE FROM shop.p_replica WHERE id = (SELECT min(id) FROM shop.p_replica)", diverged},
		{"DELETE FROM shop.p_original WHERE id = (SELECT min(id) FROM shop.p_replica)", diverged},
		{"DELETE FROM shop.p_feed WHERE id = (SELECT min(id) FROM shop.p_feed)", diverged},
		{"INSERT INTO shop.p_feed SELECT * FROM shop.p_feed LIMIT 1", doubled},
		{"INSERT INTO {rejects} SELECT * FROM {rejects} WHERE ctid = " + firstReject, doubledRejects},
		{"DELETE FROM {rejects}", lostRejects},
	} {
		s.db.query(damage.sql)
		now := s.check()
		if len(now[damage.want]) <= len(before[damage.want]) {
			t.Errorf("after %s, no more are reported as: %s", damage.sql, violationNames[damage.want])
		}
		before = now
	}

	again := s.published[slices.IndexFunc(s.published, func(r txn.Result) bool { return strings.Contains(string(r.Context), "/ordered/") })]
	again.ID = "another"
	s.published = append(s.published, again)
	equal(t, "files that two transactions loaded", len(s.check()[doubled])-len(before[doubled]), 1)
	s.uploads = append(s.uploads, sentUpload{uri: "unanswered", hasEvent: true})
	equal(t, "events with no result", len(s.check()[lost])-len(before[lost]), 1)
}

func TestCheckerSeesEachBrokenGuarantee(t *testing.T) {
	success, failure := txn.Result{Status: txn.Succeeded}, txn.Result{Status: txn.Failed, Error: &txn.Error{Code: txn.SQLError}}
	export := txn.Result{Status: txn.Succeeded, ActionResults: []txn.ActionResult{{}, {Export: &txn.ExportResult{Files: []string{"f"}}}}}
	exported := func(rows int, files ...string) *traces {
		return &traces{rows: 1, stored: &export, published: []txn.Result{export}, files: files, exported: rows}
	}
	e := evidence{
		"export":       exported(itemCount, "f"),
		"export-short": exported(itemCount-1, "f"),
		"export-long":  exported(itemCount+1, "f"),
		"sound":        {rows: 1, stored: &success, published: []txn.Result{success, success}},
		"no-result":    {rows: 1, stored: &success},
		"no-rows":      {stored: &success, published: []txn.Result{success}},
		"no-letter":    {stored: &failure, published: []txn.Result{failure}},
		"doubled":      {rows: 2, stored: &success, published: []txn.Result{success}},
		"two-minds":    {rows: 1, stored: &success, published: []txn.Result{success, failure}},
		"half-failed":  {rows: 1, stored: &failure, published: []txn.Result{failure}, deadLetters: 1},
		"dead":         {rows: 1, stored: &success, published: []txn.Result{success}, deadLetters: 1},
		"kept-rejects": {rejects: 1, stored: &failure, published: []txn.Result{failure}, deadLetters: 1},
	}
	var sent []sentTransaction
	for _, id := range slices.Sorted(maps.Keys(e)) {
		sent = append(sent, sentTransaction{id: id, rows: 1, exports: strings.HasPrefix(id, "export"), outcomes: []string{"SUCCEEDED"}})
	}
	var r report
	e.check(sent, &r)
	equal(t, "lost", fmt.Sprint(r[lost]), "[export-short no-letter no-result no-rows]")
	equal(t, "applied twice", fmt.Sprint(r[doubled]), "[doubled export-long]")
	equal(t, "contradictory", fmt.Sprint(r[contradictory]), "[dead half-failed kept-rejects two-minds]")
	equal(t, "unexpected", fmt.Sprint(r[unexpected]), "[half-failed kept-rejects no-letter]")
}
