//go:build unix

package fault

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/snowflaketest"
	"github.com/depot/depot/test/workertest"
)

// These tests count all that reaches the emulator, so they do not run in parallel.

// bill is what has reached the emulator since it was made.
type bill struct {
	server      *snowflaketest.Server
	firstLogins int

	mu         sync.Mutex
	statements []string
}

func newBill(t *testing.T) *bill {
	b := &bill{server: snowflaketest.Emulator(t)}
	b.firstLogins = b.server.Logins()
	b.server.Intercept(t, func(sql string) error {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.statements = append(b.statements, sql)
		return nil
	})
	return b
}

func (b *bill) logins() int { return b.server.Logins() - b.firstLogins }

// sent counts the statements that begin with the text.
func (b *bill) sent(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(b.statements), func(sql string) bool { return !strings.HasPrefix(sql, text) }))
}

func TestQueuedMessagesShareSnowflakeBlocks(t *testing.T) {
	const count = 100
	s := newSnowflakeStack(t, workertest.Options{})
	for i := range count {
		s.Send(request(fmt.Sprint("t", i), upsert("p.Item", fmt.Sprintf(`{"id":"%d","name":"Bowl"}`, i))))
	}
	b := newBill(t)
	s.spawn(setup{})
	for range count {
		result := s.Result()
		if result.Status != txn.Succeeded {
			t.Fatalf("%s gave %v", result.ID, result.Error)
		}
		equal(t, "the counts of "+result.ID, *result.ActionResults[0].Counts, txn.Counts{Inserted: 1})
	}
	if blocks, logins := b.sent(snowflaketest.Block), b.logins(); blocks > 10 || logins > 10 {
		t.Errorf("%d blocks and %d logins, want at most 10 of each", blocks, logins)
	}
}

// With this retention the ledger is due to be pruned every second.
func TestIdleWorkerSendsSnowflakeNothingAfterItsStart(t *testing.T) {
	s := newSnowflakeStack(t, workertest.Options{})
	b := newBill(t)
	s.spawn(setup{worker: "retention: 1s"})
	s.Await("the one read of the last loads", func() bool { return b.sent("SELECT TARGET") > 0 })
	time.Sleep(3 * time.Second)
	equal(t, "statements", b.sent(""), 1)
	equal(t, "logins", b.logins(), 1)

	s.Send(workertest.Append("a", ""))
	s.Await("the pruning after a transaction", func() bool { return b.sent("BEGIN") > 0 })
}
