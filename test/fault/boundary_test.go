//go:build unix

package fault

import (
	"net/http"
	"regexp"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/workertest"
)

// boundary is a step of a transaction at the database. The boundaries at SQS are in the worker's own tests.
type boundary struct {
	name      string
	stall     func(network, string) <-chan struct{}
	at        string
	committed bool
}

func atEachBoundary(t *testing.T, test func(*testing.T, *engine, boundary)) {
	onEachEngine(t, func(t *testing.T, e *engine) {
		for _, b := range e.boundaries {
			t.Run(b.name, func(t *testing.T) {
				t.Parallel()
				test(t, e, b)
			})
		}
	})
}

func TestKilledAtEachBoundary(t *testing.T) {
	atEachBoundary(t, func(t *testing.T, e *engine, b boundary) {
		s := e.newStack(t, workertest.Options{Visibility: time.Second})
		network, dsn := s.db.network(s.DSN)
		s.runTo(b, network, dsn).end(syscall.SIGKILL)
		network.Cut()
		s.recoverFromCrash(b.committed, 0)
	})
}

func TestConnectionCutAtEachBoundary(t *testing.T) {
	atEachBoundary(t, func(t *testing.T, e *engine, b boundary) {
		s := e.newStack(t, workertest.Options{})
		network, dsn := s.db.network(s.DSN)
		s.runTo(b, network, dsn)
		network.Cut()
		s.wantLoadAndExport(false)
	})
}

// An export's claim gives an earlier commit away. With no export, only the ledger stands between it and a second one.
func TestKilledAfterTheCommitOfASmallTransaction(t *testing.T) {
	onEachEngine(t, func(t *testing.T, e *engine) {
		s := e.newStack(t, workertest.Options{Visibility: time.Second})
		network, dsn := s.db.network(s.DSN)
		reached := network.StallAfter(e.commit())
		doomed := s.spawn(setup{dsn: dsn})
		s.Send(request("a", appendNote("a")))
		s.awaitSignal(reached)
		s.Await("the commit", func() bool { return s.logRows() == 1 })
		doomed.end(syscall.SIGKILL)

		s.spawn(setup{})
		result := s.Result()
		equal(t, "status", result.Status, txn.Succeeded)
		equal(t, "replayed", result.Replayed, true)
		s.AwaitEmpty()
		equal(t, "rows", s.logRows(), 1)
	})
}

// hiddenFile matches an export's files before they are in view, but not its claim.
var hiddenFile = regexp.MustCompile(`/\d+\.tmp$`)

func TestKilledInAnExport(t *testing.T) {
	isCopy := func(r *http.Request) bool { return r.Header.Get("X-Amz-Copy-Source") != "" }
	isWrite := func(r *http.Request) bool {
		return r.Method == http.MethodPut && hiddenFile.MatchString(r.URL.Path)
	}
	onEachEngine(t, func(t *testing.T, e *engine) {
		killAfterOne := func(name string, matches func(*http.Request) bool, committed bool, filesInView int) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				s := e.newStack(t, workertest.Options{Visibility: time.Second})
				aws, reached := s.allowOne(matches)
				doomed := s.spawn(setup{aws: aws})
				s.sendLoadAndExport()
				s.awaitSignal(reached)
				doomed.end(syscall.SIGKILL)
				s.awaitCommit(committed)
				s.recoverFromCrash(committed, filesInView)
			})
		}
		killAfterOne("as it writes files", isWrite, e.exportsAfterCommit, 0)
		killAfterOne("as it brings them into view", isCopy, true, 1)
	})
}

// This is what SQS does after 12 hours.
func TestLeaseThatEndsUnderARunningTransaction(t *testing.T) {
	onEachEngine(t, func(t *testing.T, e *engine) {
		s := e.newStack(t, workertest.Options{Visibility: time.Second})
		awaitHeld, release := s.db.hold()
		s.spawn(setup{worker: "concurrency: 1", aws: s.behind(func(call string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
			if call == "ChangeMessageVisibilityBatch" {
				workertest.Refuse(w, http.StatusBadRequest, "MessageNotInflight", "")
				return
			}
			emulator.ServeHTTP(w, r)
		})})
		s.Send(request("a", appendNote("a"), call("p.Wait")))
		awaitHeld()
		network, dsn := s.db.network(s.DSN)
		s.db.awaitQueued(s.spawn(setup{dsn: dsn}), network)
		release()

		one, other := s.Result(), s.Result()
		equal(t, "statuses", [2]txn.Status{one.Status, other.Status}, [2]txn.Status{txn.Succeeded, txn.Succeeded})
		equal(t, "exactly one is a replay", one.Replayed != other.Replayed, true)
		s.AwaitEmpty()
		equal(t, "rows", s.logRows(), 1)
	})
}

// runTo starts a worker, and returns once its transaction is stalled at the boundary.
func (s *stack) runTo(b boundary, through network, dsn string) *process {
	s.t.Helper()
	reached := b.stall(through, b.at)
	worker := s.spawn(setup{dsn: dsn})
	s.sendLoadAndExport()
	s.awaitSignal(reached)
	s.awaitCommit(b.committed)
	return worker
}

// recoverFromCrash checks what a dead worker left in view, and has another finish the transaction.
func (s *stack) recoverFromCrash(committed bool, filesInView int) {
	s.t.Helper()
	visible, _ := s.exported()
	equal(s.t, "files in view at the crash", len(visible["a"]), filesInView)
	equal(s.t, "results at the crash", s.Depth(s.Results), 0)
	s.spawn(setup{})
	s.wantLoadAndExport(committed)
}

// allowOne gives an AWS address at which the first call that matches works, and the others never return.
func (s *stack) allowOne(matches func(*http.Request) bool) (aws string, served <-chan struct{}) {
	var calls atomic.Int32
	done := make(chan struct{})
	return s.behind(func(_ string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		switch {
		case !matches(r):
			emulator.ServeHTTP(w, r)
		case calls.Add(1) == 1:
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

func (s *stack) sendLoadAndExport(more ...string) {
	s.Send(request("a", append([]string{s.appendFile("a", manyRows), s.export("p.Log", "a", 20_000)}, more...)...))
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
	equal(s.t, "rows exported", s.lines(visible["a"]), manyRows)
	s.AwaitEmpty()
	equal(s.t, "rows", s.logRows(), manyRows)
	equal(s.t, "dead letters", s.Depth(s.DeadLetters), 0)
	equal(s.t, "post-commit work left", s.number("SELECT count(follow_up) FROM {ledger}"), 0)
	equal(s.t, "stored status", s.db.storedResults()["a"].Status, txn.Succeeded)
	_, hidden := s.exported()
	equal(s.t, "hidden files", hidden, 0)
}
