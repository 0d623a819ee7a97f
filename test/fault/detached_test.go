//go:build unix

package fault

import (
	"syscall"
	"testing"
	"time"

	"github.com/depot/depot/test/snowflaketest"
	"github.com/depot/depot/test/workertest"
)

// A Snowflake session outlives its connections. These tests are about that, and so have no counterpart on Postgres.

// The dead worker's block is still open when the next worker sends its own.
func TestKilledInASnowflakeBlock(t *testing.T) {
	t.Parallel()
	for name, commits := range map[string]bool{"that goes on to commit": true, "that is then aborted": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSnowflakeStack(t, workertest.Options{Visibility: time.Second})
			first, second := snowflaketest.StartProxy(t, s.DSN), snowflaketest.StartProxy(t, s.DSN)
			awaitHeld, release := s.db.hold()
			doomed := s.spawn(setup{dsn: first.DSN})
			s.sendLoadAndExport(call("p.Wait"))
			awaitHeld()
			doomed.end(syscall.SIGKILL)
			s.db.awaitQueued(s.spawn(setup{dsn: second.DSN}), second)
			s.awaitCommit(false)
			if !commits {
				first.EndSessions()
			}
			release()
			s.wantLoadAndExport(commits)
		})
	}
}

// After a mere cut the driver asks again and gets the same reply. Without the session, the worker has to find out.
func TestSnowflakeSessionEndedAtEachBoundary(t *testing.T) {
	t.Parallel()
	for _, boundary := range snowflakeEngine.boundaries {
		t.Run(boundary.name, func(t *testing.T) {
			t.Parallel()
			s := newSnowflakeStack(t, workertest.Options{})
			proxy := snowflaketest.StartProxy(t, s.DSN)
			s.runTo(boundary, proxy, proxy.DSN)
			proxy.EndSessions()
			proxy.Cut()
			s.wantLoadAndExport(false)
		})
	}
}
