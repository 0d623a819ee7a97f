//go:build unix

package fault

import (
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/awstest"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/pgproxy"
	"github.com/depot/depot/test/workertest"
)

var outageLength = flag.Duration("outage", 7*time.Second, "how long each outage of TestOutage lasts")

// Each outage outlasts all the receives that the queue allows a message.
func TestOutage(t *testing.T) {
	t.Parallel()
	queue := workertest.Options{Visibility: 2 * time.Second, MaxReceives: 2}
	t.Run("of the database", func(t *testing.T) {
		t.Parallel()
		server := harness.OwnPostgres(t)
		s := newStack(t, server.DSN(), queue)
		worker := s.spawn(setup{})
		s.must(server.Halt())
		s.runThroughOutage(worker, txn.DatabaseDown, func() { s.must(server.Resume(t.Context())) })
	})
	t.Run("of the database's password", func(t *testing.T) {
		t.Parallel()
		s := newStack(t, "", queue)
		user := s.user(s.DSN)
		password, _ := user.Password()
		setPassword := func(to string) {
			harness.Exec(t, s.admin, fmt.Sprintf("ALTER ROLE %s PASSWORD '%s'", user.Username(), to))
		}
		setPassword("rotated")
		s.runThroughOutage(s.spawn(setup{}), txn.Credentials, func() { setPassword(password) })
	})
	t.Run("of S3", func(t *testing.T) {
		t.Parallel()
		s := newStack(t, "", queue)
		var over atomic.Bool
		worker := s.spawn(setup{aws: s.behind(func(call string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
			if call == "" && !over.Load() {
				awstest.RefuseS3(w, http.StatusServiceUnavailable, "ServiceUnavailable")
				return
			}
			emulator.ServeHTTP(w, r)
		})})
		s.runThroughOutage(worker, txn.StorageDown, func() { over.Store(true) })
	})
}

func (s *stack) runThroughOutage(worker *process, reason txn.Reason, restore func()) {
	const count = 20
	for i := range count {
		id := fmt.Sprint("t", i)
		s.Send(request(id, s.appendFile(id, 1)))
	}
	time.Sleep(*outageLength)
	worker.awaitRetry(string(reason))
	equal(s.t, "results in the outage", s.Depth(s.Results), 0)
	equal(s.t, "health in the outage", worker.get("/healthz"), "ok\n")
	restore()

	s.AwaitEmpty()
	equal(s.t, "dead letters", s.Depth(s.DeadLetters), 0)
	for range count {
		equal(s.t, "status", s.Result().Status, txn.Succeeded)
	}
	equal(s.t, "rows", s.logRows(), count)
}

func (s *stack) user(dsn string) *url.Userinfo {
	address, err := url.Parse(dsn)
	s.must(err)
	return address.User
}

func TestDeadExecutorHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s := newStack(t, "", workertest.Options{})
	network := pgproxy.Start(t, s.DSN)
	network.GoDark()
	worker := s.spawn(setup{worker: "concurrency: 2", farDSN: network.DSN + "&connect_timeout=1"})
	const stuck, free = 60, 20
	for i := range stuck {
		s.Send(requestTo("far", fmt.Sprint("far", i), sleep(0))) // These lock no table, so they can all run at once.
	}
	worker.awaitRetry(string(txn.DatabaseDown))
	for i := range free {
		s.Send(request(fmt.Sprint("near", i), appendNote("near")))
		result := s.Result()
		equal(t, "result", result.Dataset.Name+" "+string(result.Status), "shop SUCCEEDED")
	}
	equal(t, "dead letters", s.Depth(s.DeadLetters), 0)
}
