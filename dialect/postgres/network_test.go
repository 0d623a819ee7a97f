package postgres_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/postgres"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/enginetest"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/pgproxy"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

func TestSuiteThroughPgBouncerAsAPlainRole(t *testing.T) {
	t.Parallel()
	dsn := harness.PgBouncer(t, harness.PlainRole(t, harness.Postgres(t)), 5)
	enginetest.Run(t, backend(dsn, (*postgres.Engine).AlwaysCopy))
}

const (
	quickWatch = 250 * time.Millisecond
	// A runner that never watches its connections is as good as frozen, once one stalls.
	neverWatch = time.Hour
)

const logPackage = `
p.Log: {type: record, properties: {note: string}}
p.Nap: {type: procedure, sql: SELECT pg_sleep(1)}
p.Sleep: {type: procedure, sql: SELECT pg_sleep(3)}
p.WriteReadOnly: {type: procedure, using: {log: p.Log}, sql: "SET LOCAL transaction_read_only = on; DELETE FROM @{log}"}
p.Forbid: {type: procedure, sql: "DO $$ BEGIN RAISE 'no entry' USING ERRCODE = 'invalid_authorization_specification'; END $$"}
p.NoteDurability: {type: procedure, using: {log: p.Log}, sql: "INSERT INTO @{log} (note, created) VALUES (current_setting('synchronous_commit'), now())"}
`

const appendRow = `{"operation":"INSERT_RECORD","target":"p.Log","data":[{"note":"once"}]}`

func callOf(procedure string) string {
	return fmt.Sprintf(`{"operation":"CALL","target":%q}`, procedure)
}

// logRunner is a runner that retries forever, with logPackage deployed.
func logRunner(t *testing.T, dsn string, watchEvery time.Duration) *runner.Runner {
	t.Helper()
	path := filepath.Join(t.TempDir(), "schemas.yaml")
	if err := os.WriteFile(path, []byte(logPackage), 0o600); err != nil {
		t.Fatal(err)
	}
	b := backend(dsn, (*postgres.Engine).AlwaysCopy, func(e *postgres.Engine) { e.WatchEvery(watchEvery) })
	c, err := catalog.New(catalog.Config{
		Executors: map[string]*catalog.Executor{"main": &b.Executor},
		Locations: map[string]catalog.LocationConfig{"db": {Type: catalog.Postgres, Executor: "main"}},
		Datasets:  []catalog.DatasetConfig{{Name: "shop", Location: "db", Package: path}},
	}, "")
	if err != nil {
		t.Fatal(err)
	}
	r := runner.New(c, runner.Options{Connect: b.Connect, RetryForever: true})
	t.Cleanup(r.Close)
	if _, err := control.New(r).Deploy(t.Context(), dialect.DeployOptions{}); err != nil {
		t.Fatal(err)
	}
	return r
}

func runToEnd(t *testing.T, r *runner.Runner, action string, want txn.Status) txn.Result {
	ctx, cancel := context.WithTimeout(t.Context(), 45*time.Second)
	defer cancel()
	request, refusal := txn.Parse(fmt.Appendf(nil, `{"id":"a","dataset":"shop","actions":[%s]}`, action))
	result, err := r.Run(ctx, runner.Submission{Request: request, Refusal: refusal, Message: uuid.NewString()})
	if err != nil || result.Status != want {
		t.Errorf("got %q, %v, %v; want %s", result.Status, result.Error, err, want)
	}
	return result
}

func wantNotes(t *testing.T, dsn, want string) {
	t.Helper()
	if got := fmt.Sprint(harness.Query(t, dsn, "SELECT note FROM shop.p_log")); got != "[["+want+"]]" {
		t.Errorf("the log holds %s, want %s", got, want)
	}
}

// The server never hears that the connection was given up, so its session keeps the id until someone ends it.
func TestStalledConnectionIsGivenUp(t *testing.T) {
	t.Parallel()
	for name, stall := range map[string]func(*pgproxy.Proxy) <-chan struct{}{
		"after the claim":   func(p *pgproxy.Proxy) <-chan struct{} { return p.StallAfter(pgproxy.Claim) },
		"in the COPY":       func(p *pgproxy.Proxy) <-chan struct{} { return p.StallAfter(pgproxy.Rows) },
		"before the commit": func(p *pgproxy.Proxy) <-chan struct{} { return p.StallBefore(pgproxy.Commit) },
		"after the commit":  func(p *pgproxy.Proxy) <-chan struct{} { return p.StallAfter(pgproxy.Commit) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dsn := harness.PlainRole(t, harness.Postgres(t))
			network := pgproxy.Start(t, dsn)
			defer network.Cut()
			r := logRunner(t, network.DSN, quickWatch)
			stalled := stall(network)
			if runToEnd(t, r, appendRow, txn.Succeeded).Replayed {
				t.Error("its own commit was taken for an earlier one")
			}
			<-stalled
			wantNotes(t, dsn, "once")
		})
	}
}

// The pooler hands the backend on, here to the very query that asks whether that backend is at work.
func TestCommitWhoseReplyIsLostBehindPgBouncer(t *testing.T) {
	t.Parallel()
	dsn := harness.PlainRole(t, harness.Postgres(t))
	network := pgproxy.Start(t, harness.PgBouncer(t, dsn, 1))
	defer network.Cut()
	r := logRunner(t, network.DSN, quickWatch)
	stalled := network.StallAfter(pgproxy.Commit)
	runToEnd(t, r, appendRow, txn.Succeeded)
	<-stalled
	wantNotes(t, dsn, "once")
}

func TestLongBlockThatFillsPgBouncerIsNotTakenForAStall(t *testing.T) {
	t.Parallel()
	dsn := harness.PgBouncer(t, harness.PlainRole(t, harness.Postgres(t)), 1)
	runToEnd(t, logRunner(t, dsn, quickWatch), callOf("p.Sleep"), txn.Succeeded)
}

func TestFrozenWorkerLosesItsTransaction(t *testing.T) {
	t.Parallel()
	for name, at := range map[string]string{"in the COPY": pgproxy.Rows, "halfway through the commit's batch": pgproxy.Commit} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dsn := harness.PlainRole(t, harness.Postgres(t))
			network := pgproxy.Start(t, dsn)
			frozen, other := logRunner(t, network.DSN, neverWatch), logRunner(t, dsn, quickWatch)
			actions := appendRow + "," + callOf("p.Nap") // long enough to have a status row
			var thawed sync.WaitGroup
			stalled := network.StallBefore(at)
			thawed.Go(func() {
				if !runToEnd(t, frozen, actions, txn.Succeeded).Replayed {
					t.Error("the frozen worker's result is no replay")
				}
			})
			<-stalled
			network.GoDark()
			runToEnd(t, other, actions, txn.Succeeded)
			network.Cut()
			thawed.Wait()
			wantNotes(t, dsn, "once")
		})
	}
}

// To the server, a worker whose source is slow looks the same as a frozen one. Only its reports tell them apart.
func TestWorkerThatReportsKeepsItsTransaction(t *testing.T) {
	t.Parallel()
	dsn := harness.PlainRole(t, harness.Postgres(t))
	network := pgproxy.Start(t, dsn)
	slow, other := logRunner(t, network.DSN, neverWatch), logRunner(t, dsn, 2*quickWatch)
	var both sync.WaitGroup
	stalled := network.StallAfter(pgproxy.Rows)
	both.Go(func() { runToEnd(t, slow, appendRow, txn.Succeeded) })
	<-stalled
	both.Go(func() { runToEnd(t, other, appendRow, txn.Succeeded) })
	time.Sleep(16 * quickWatch) // twice what the other would give a silent worker
	if len(harness.Query(t, dsn, "SELECT 1 FROM pg_stat_activity WHERE usename = user AND xact_start < now() - interval '4s'")) != 1 {
		t.Error("the slow worker's session was ended")
	}
	network.Cut()
	both.Wait()
	wantNotes(t, dsn, "once")
}

func TestErrorThatOnlyLooksLikeAnOutageFails(t *testing.T) {
	t.Parallel()
	r := logRunner(t, harness.Postgres(t), neverWatch)
	for procedure, says := range map[string]string{"p.WriteReadOnly": "read-only", "p.Forbid": "no entry"} {
		if failure := runToEnd(t, r, callOf(procedure), txn.Failed).Error; failure == nil || !strings.Contains(failure.Message, says) {
			t.Errorf("%s: got %v", procedure, failure)
		}
	}
}

func TestSuccessIsNotContradictedWhileTheLedgerIsLocked(t *testing.T) {
	t.Parallel()
	dsn := harness.Postgres(t)
	r := logRunner(t, dsn+"&statement_timeout=2s", neverWatch)
	runToEnd(t, r, appendRow, txn.Succeeded)
	locker, err := pgconn.Connect(t.Context(), dsn)
	if err == nil {
		_, err = locker.Exec(t.Context(), "SET idle_in_transaction_session_timeout = '6s'; BEGIN; LOCK shop._depot_ledger").ReadAll()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer locker.Close(t.Context())
	runToEnd(t, r, appendRow, txn.Succeeded)
	wantNotes(t, dsn, "once")
}

func TestCommitIsDurableWhateverTheServersDefault(t *testing.T) {
	t.Parallel()
	dsn := harness.Postgres(t)
	runToEnd(t, logRunner(t, dsn+"&synchronous_commit=off", neverWatch), callOf("p.NoteDurability"), txn.Succeeded)
	wantNotes(t, dsn, "on")
}
