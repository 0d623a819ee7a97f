//go:build unix

package fault

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/pgproxy"
	"github.com/depot/depot/test/workertest"
)

// A record cannot tell a repeat from a new row, so p.Change shows a change that a cursor gave twice.
const cursorSchemas = postgresSchemas + `
p.Change: {type: record, properties: {id: string, version: integer, _deleted: boolean}}
`

var readByCursor = []string{
	`{"operation":"MERGE","target":"p.Item","source":"p.Item","sourceDatasetId":"shop","cursor":"replica"}`,
	`{"operation":"INSERT_RECORD","target":"p.Change","source":"p.Item","sourceDatasetId":"shop","cursor":"changes"}`,
}

func TestCursorUnderWritersAndKills(t *testing.T) {
	t.Parallel()
	s := newStack(t, "", workertest.Options{Visibility: time.Second})
	far := harness.Postgres(t)
	s.writePackage(cursorSchemas)
	s.run(setup{farDSN: far}, "deploy")
	random, sent := rand.New(rand.NewPCG(1, 1)), 0
	send := func() {
		for range 10 {
			sent++
			s.Send(request(fmt.Sprint("write", sent), randomChanges(random, "p.Item", sent), sleep(random.IntN(20))))
			s.Send(requestTo("far", fmt.Sprint("read", sent), readByCursor...))
		}
	}

	// Each doomed worker dies at a commit, of a reader or of a writer, while another works on.
	s.spawn(setup{farDSN: far})
	for _, stall := range []func(network, string) <-chan struct{}{network.StallBefore, network.StallAfter} {
		for _, atReader := range []bool{true, false} {
			near, distant := pgproxy.Start(t, s.DSN), pgproxy.Start(t, far)
			trapped := near
			if atReader {
				trapped = distant
			}
			reached := stall(trapped, pgproxy.Commit)
			doomed := s.spawn(setup{dsn: near.DSN, farDSN: distant.DSN})
			s.Await("a commit of the doomed worker", func() bool {
				send()
				select {
				case <-reached:
					return true
				case <-time.After(300 * time.Millisecond):
					return false
				}
			})
			doomed.end(syscall.SIGKILL)
			near.Cut()
			distant.Cut()
		}
	}
	s.AwaitEmpty()
	s.Send(requestTo("far", "last", readByCursor...))
	s.AwaitEmpty()

	there := func(sql string) string { return fmt.Sprint(harness.Query(t, far, sql)) }
	here := func(sql string) string { return fmt.Sprint(s.db.query(sql)) }
	equal(t, "dead letters", s.Depth(s.DeadLetters), 0)
	equal(t, "writes", s.number("SELECT count(*) FROM {ledger} WHERE status = 'SUCCEEDED'"), sent)
	equal(t, "the replica", there("SELECT id, name FROM far.p_item ORDER BY id"), here("SELECT id, name FROM shop.p_item ORDER BY id"))
	equal(t, "changes read twice", there("SELECT id, version FROM far.p_change GROUP BY id, version HAVING count(*) > 1"), "[]")
	const last = "SELECT id, max(version) FROM %s GROUP BY id ORDER BY id"
	equal(t, "last versions", there(fmt.Sprintf(last, "far.p_change")), here(fmt.Sprintf(last, "shop.p_item__history")))
}

// randomChanges touches a few shared ids, and one of its own that no later write would mend if a cursor missed it.
func randomChanges(random *rand.Rand, target string, n int) string {
	rows := []string{fmt.Sprintf(`{"id":"own%d"}`, n)}
	for _, id := range random.Perm(20)[:4] {
		rows = append(rows, fmt.Sprintf(`{"id":"%d","name":"%d","_deleted":%t}`, id, n, random.IntN(4) == 0))
	}
	return merge(target, strings.Join(rows, ","))
}
