package worker_test

import (
	"fmt"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/workertest"
)

func TestWorkerPrunesHistory(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	h.Deploy(workertest.Schemas + "p.Brief: {history: {retain: 1s}, properties: {name: string}}")
	// One id has several pages of versions, each with a commit. The odd ones list their keys, and the first 450 ids stay in use.
	harness.Query(t, h.DSN, `WITH v AS (
		INSERT INTO shop.p_brief__history (id, version, created, updated, _deleted, _transaction)
		SELECT CASE WHEN n <= 450 THEN 'kept' || n ELSE 'busy' END, n, '2001-01-01', '2001-01-01', false, 't' || n FROM generate_series(1, 5000) AS n RETURNING *)
		INSERT INTO shop._depot_commits (target, ordinal, transaction_id, written_at, is_revert, ids, versions)
		SELECT 'p.Brief', version, _transaction, updated, false, CASE WHEN version % 2 = 1 THEN ARRAY[id] END, CASE WHEN version % 2 = 1 THEN ARRAY[version] END FROM v`)
	h.Start(nil)
	for _, name := range []string{"first", "last"} {
		h.Send(fmt.Sprintf(`{"dataset":"shop","actions":[{"operation":"UPSERT","target":"p.Brief","data":[{"id":"a","name":%q}]}]}`, name))
		equal(t, "status", h.Result().Status, txn.Succeeded)
	}
	h.Await("only last versions and their commits", func() bool {
		return harness.Query(t, h.DSN, `SELECT concat_ws(' ', count(*), string_agg(name, ''), max(version),
			(SELECT count(*) FROM shop._depot_commits WHERE target = 'p.Brief' AND ordinal BETWEEN 1 AND 5000)) FROM shop.p_brief__history`)[0][0] == "452 last 5000 451"
	})
}
