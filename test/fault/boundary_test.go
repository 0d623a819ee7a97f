//go:build unix

package fault

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/pgproxy"
	"github.com/depot/depot/test/workertest"
)

// The boundaries at SQS are in the worker's own tests. These are the ones at the database and at S3.
var boundaries = []struct {
	name string
	// stall is nil for the boundary at S3.
	stall     func(*pgproxy.Proxy, string) <-chan struct{}
	at        string
	committed bool
}{
	{"after the claim", (*pgproxy.Proxy).StallAfter, pgproxy.Claim, false},
	{"in the staging", (*pgproxy.Proxy).StallAfter, pgproxy.Rows, false},
	{"after the block", (*pgproxy.Proxy).StallAfter, pgproxy.Block, false},
	{"before the commit", (*pgproxy.Proxy).StallBefore, pgproxy.Commit, false},
	{"with the commit's reply lost", (*pgproxy.Proxy).StallAfter, pgproxy.Commit, true},
	{"in the export's promotion", nil, "", true},
}

func TestKilledAtEachBoundary(t *testing.T) {
	t.Parallel()
	for _, boundary := range boundaries {
		t.Run(boundary.name, func(t *testing.T) {
			t.Parallel()
			s := newStack(t, "", workertest.Options{Visibility: time.Second})
			network := pgproxy.Start(t, s.DSN)
			with, filesInView := setup{dsn: network.DSN}, 0
			var reached <-chan struct{}
			if boundary.stall != nil {
				reached = boundary.stall(network, boundary.at)
			} else {
				with.aws, reached = s.allowOneCopy()
				filesInView = 1
			}
			doomed := s.spawn(with)
			s.sendLoadAndExport()
			s.awaitSignal(reached)
			doomed.end(syscall.SIGKILL)
			s.awaitCommit(boundary.committed)
			network.Cut()
			visible, _ := s.exported()
			equal(t, "files in view at the crash", len(visible["a"]), filesInView)
			equal(t, "results at the crash", s.Depth(s.Results), 0)

			s.spawn(setup{})
			s.wantLoadAndExport(boundary.committed)
			_, hidden := s.exported()
			equal(t, "hidden files", hidden, 0)
		})
	}
}

func TestConnectionCutAtEachBoundary(t *testing.T) {
	t.Parallel()
	for _, boundary := range boundaries {
		if boundary.stall == nil {
			continue
		}
		t.Run(boundary.name, func(t *testing.T) {
			t.Parallel()
			s := newStack(t, "", workertest.Options{})
			network := pgproxy.Start(t, s.DSN)
			reached := boundary.stall(network, boundary.at)
			s.spawn(setup{dsn: network.DSN})
			s.sendLoadAndExport()
			s.awaitSignal(reached)
			s.awaitCommit(boundary.committed)
			network.Cut()

			s.wantLoadAndExport(false)
			_, hidden := s.exported()
			equal(t, "hidden files", hidden, 0)
		})
	}
}

// This is what SQS does after 12 hours.
func TestLeaseThatEndsUnderARunningTransaction(t *testing.T) {
	t.Parallel()
	s := newStack(t, "", workertest.Options{Visibility: time.Second})
	release := s.Block()
	s.spawn(setup{worker: "concurrency: 1", aws: s.behind(func(call string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if call == "ChangeMessageVisibilityBatch" {
			workertest.Refuse(w, http.StatusBadRequest, "MessageNotInflight", "")
			return
		}
		emulator.ServeHTTP(w, r)
	})})
	s.Send(request("a", appendNote("a")))
	s.AwaitBlocked()
	s.spawn(setup{}).awaitRetry("busy")
	release()

	one, other := s.Result(), s.Result()
	equal(t, "statuses", [2]txn.Status{one.Status, other.Status}, [2]txn.Status{txn.Succeeded, txn.Succeeded})
	equal(t, "exactly one is a replay", one.Replayed != other.Replayed, true)
	s.AwaitEmpty()
	equal(t, "rows", s.Notes(), "a")
}

// allowOneCopy gives an AWS address at which the first CopyObject works, and the others never return.
func (s *stack) allowOneCopy() (aws string, copied <-chan struct{}) {
	var copies atomic.Int32
	done := make(chan struct{})
	return s.behind(func(_ string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		switch {
		case r.Header.Get("X-Amz-Copy-Source") == "":
			emulator.ServeHTTP(w, r)
		case copies.Add(1) == 1:
			emulator.ServeHTTP(w, r)
			close(done)
		default:
			<-s.t.Context().Done()
		}
	}), done
}

func (s *stack) awaitSignal(signal <-chan struct{}) {
	s.t.Helper()
	select {
	case <-signal:
	case <-time.After(time.Minute):
		s.t.Fatal("the worker never reached the boundary")
	}
}

func (s *stack) awaitCommit(expected bool) {
	s.t.Helper()
	if expected {
		s.Await("the commit", func() bool { return s.logRows() == manyRows })
	} else {
		equal(s.t, "rows before the commit", s.logRows(), 0)
	}
}

func (s *stack) sendLoadAndExport() {
	s.Send(request("a", s.appendFile("a", manyRows), s.export("p.Log", "a", 5000)))
}

func (s *stack) wantLoadAndExport(replayed bool) {
	s.t.Helper()
	result := s.Result()
	visible, _ := s.exported()
	if result.Status != txn.Succeeded {
		s.t.Fatalf("got %s: %v", result.Status, result.Error)
	}
	equal(s.t, "replayed", result.Replayed, replayed)
	equal(s.t, "rows counted", *result.ActionResults[0].RowsAffected, manyRows)
	if files := result.ActionResults[1].Export.Files; len(files) < 2 || !slices.Equal(files, visible["a"]) {
		s.t.Errorf("the result names %v, and the folder holds %v", files, visible["a"])
	}
	lines := 0
	for _, uri := range visible["a"] {
		lines += strings.Count(s.Get(s.Bucket, strings.TrimPrefix(uri, "s3://"+s.Bucket+"/")), "\n")
	}
	equal(s.t, "rows exported", lines, manyRows)
	s.AwaitEmpty()
	equal(s.t, "rows", s.logRows(), manyRows)
	equal(s.t, "dead letters", s.Depth(s.DeadLetters), 0)
	equal(s.t, "post-commit work left", harness.Query(s.t, s.DSN, "SELECT follow_up FROM shop."+ledger)[0][0], "NULL")
}
