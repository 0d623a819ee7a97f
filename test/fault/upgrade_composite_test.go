//go:build unix

package fault

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/workertest"
)

// The released worker commits on the primary, and dies while the secondary refuses the rows.
func TestUpgradeFinishesAPendingReplication(t *testing.T) {
	program := releasedProgram(t)
	t.Parallel()
	s, secondary := newStack(t, "", workertest.Options{Visibility: time.Second}), harness.Postgres(t)
	released, current := setup{program: program, secondaryDSN: secondary}, setup{secondaryDSN: secondary}
	s.db.drop()
	s.writePackage("p.Item: {properties: {name: string}}")
	s.run(released, "deploy")
	s.transact(released, "replicated", upsert("p.Item", `{"id":"a","name":"one"},{"id":"b","name":"one"}`))
	harness.Exec(t, secondary, "ALTER TABLE shop.p_item ADD CONSTRAINT refuse CHECK (name = 'one')")
	old := s.spawn(released)
	s.Send(request("pending", merge("p.Item", `{"id":"a","name":"two"},{"id":"b","_deleted":true},{"id":"c","name":"new"}`)))
	s.Await("the commit on the primary", func() bool {
		return s.number("SELECT count(*) FROM {ledger} WHERE id = 'pending' AND follow_up IS NOT NULL") == 1
	})
	old.end(syscall.SIGKILL)
	harness.Exec(t, secondary, "ALTER TABLE shop.p_item DROP CONSTRAINT refuse")

	s.run(current, "deploy")
	s.spawn(current)
	result := s.Result()
	equal(t, "status", result.Status, txn.Succeeded)
	equal(t, "replayed", result.Replayed, true)
	equal(t, "entries with post-commit work", s.number("SELECT count(*) FROM {ledger} WHERE follow_up IS NOT NULL"), 0)
	equal(t, "the secondary", fmt.Sprint(harness.Query(t, secondary, "SELECT id, version, name FROM shop.p_item ORDER BY id")), "[[a 2 two] [c 1 new]]")
}
