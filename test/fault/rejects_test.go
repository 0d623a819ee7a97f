//go:build unix

package fault

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/workertest"
)

func TestRejectsAreStoredOnceAcrossAKill(t *testing.T) {
	const badRows = 5
	atEachBoundary(t, func(t *testing.T, e *engine, b boundary) {
		s := e.newStack(t, workertest.Options{Visibility: time.Second})
		stored := func() int { return s.number("SELECT count(*) FROM {rejects}") }
		uri := s.Put(s.Bucket, "in/a.csv", "note\n"+strings.Repeat("a\n", manyRows)+strings.Repeat("a,field too many\n", badRows))
		network, dsn := s.db.network(s.DSN)
		reached := b.stall(network, b.at)
		doomed := s.spawn(setup{dsn: dsn})
		// The export makes this the transaction that the boundaries describe.
		s.Send(request("a", fmt.Sprintf(`{"operation":"INSERT_RECORD","target":"p.Log","format":"CSV","locationUri":%q,"rejects":{"max":%d}}`, uri, badRows),
			s.export("p.Log", "a", 20_000)))
		s.awaitSignal(reached)
		s.awaitCommit(b.committed)
		doomed.end(syscall.SIGKILL)
		network.Cut()
		equal(t, "rejects are there at the crash", stored() > 0, b.committed)

		s.spawn(setup{})
		result := s.Result()
		if result.Status != txn.Succeeded {
			t.Fatalf("got %s: %v", result.Status, result.Error)
		}
		equal(t, "replayed", result.Replayed, b.committed)
		equal(t, "rejects counted", result.ActionResults[0].Counts.Rejected, badRows)
		s.AwaitEmpty()
		equal(t, "rows", s.logRows(), manyRows)
		equal(t, "rejects stored", stored(), badRows)
	})
}
