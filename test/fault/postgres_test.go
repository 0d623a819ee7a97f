//go:build unix

package fault

import (
	"cmp"
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/pgproxy"
	"github.com/depot/depot/test/workertest"
)

var postgresEngine = engine{
	name:     catalog.Postgres,
	newStack: func(t *testing.T, options workertest.Options) *stack { return newStack(t, "", options) },
	boundaries: []boundary{
		{"after the claim", network.StallAfter, pgproxy.Claim, false},
		{"in the staging", network.StallAfter, pgproxy.Rows, false},
		{"after the block", network.StallAfter, pgproxy.Block, false},
		{"before the commit", network.StallBefore, pgproxy.Commit, false},
		{"with the commit's reply lost", network.StallAfter, pgproxy.Commit, true},
	},
	newSoakStack:   newPostgresSoakStack,
	soakSize:       flag.Int("soak", 0, "how many transactions TestSoak sends to Postgres; at least 1500"),
	soakSchemas:    postgresSchemas + applicationSchemas,
	hasApplication: true,
	lease:          2 * time.Second,
	mostPerRound:   950,
	steps:          []string{pgproxy.Claim, pgproxy.Block, pgproxy.Commit},
}

const ledger = "_depot_ledger"

const postgresSchemas = schemas + `
p.Wait: {type: procedure, sql: "SELECT 1"}
p.Sleep: {type: procedure, arguments: [{name: ms, type: integer}], sql: "SELECT pg_sleep(${ms} / 1000.0)"}
p.Gamble: {type: procedure, sql: "SELECT 1 / (random() < 0.5)::integer"}
p.EndSession: {type: procedure, sql: "SELECT pg_terminate_backend(pg_backend_pid())"}
p.Conflict:
  type: procedure
  using: {item: p.Item}
  sql: DO $$ BEGIN RAISE '% is taken', (SELECT max(name) FROM @{item}) USING ERRCODE = 'serialization_failure'; END $$
`

// newStack uses the Postgres database of the DSN or, if that is empty, one on the shared server.
// The dataset belongs to a role that is not a superuser.
func newStack(t *testing.T, admin string, options workertest.Options) *stack {
	t.Helper()
	depotProgram(t)
	s := &stack{Harness: workertest.New(t, options), t: t}
	s.db, s.admin = postgres{s}, cmp.Or(admin, s.DSN)
	harness.Exec(t, s.admin, "DROP SCHEMA IF EXISTS shop CASCADE")
	s.DSN = harness.PlainRole(t, s.admin)
	s.Config.Executors["main"].DSN = catalog.Secret(s.DSN)
	s.Deploy(postgresSchemas)
	return s
}

// The first worker goes through PgBouncer.
func newPostgresSoakStack(t *testing.T, options workertest.Options) (*stack, []string, []fault) {
	server := harness.OwnPostgres(t)
	s := newStack(t, server.DSN(), options)
	crash := fault{"a crash of Postgres", func(*soak, *workerSlot) func() {
		s.must(server.Halt())
		return after(time.Second, func() { s.must(server.Resume(t.Context())) })
	}}
	return s, []string{harness.PgBouncer(t, s.DSN, 6), s.DSN, s.DSN}, []fault{crash}
}

type postgres struct{ *stack }

func (p postgres) query(sql string) [][]string {
	p.t.Helper()
	return harness.Query(p.t, p.admin, strings.NewReplacer("{log}", "shop.p_log", "{ledger}", "shop."+ledger, "{rejects}", "shop._depot_rejects").Replace(sql))
}

func (postgres) table(name string) string     { return "shop.p_" + strings.ToLower(name) }
func (p postgres) history(name string) string { return p.table(name) + "__history" }
func (postgres) own(name string) string       { return "shop._depot_" + name }

func (p postgres) drop() { p.query("DROP SCHEMA shop CASCADE") }

func (p postgres) storedResults() map[string]txn.Result {
	stored := map[string]txn.Result{}
	for _, row := range p.query("SELECT id, result FROM {ledger}") {
		var result txn.Result
		p.must(json.Unmarshal([]byte(row[1]), &result))
		stored[row[0]] = result
	}
	return stored
}

func (p postgres) hold() (awaitHeld, release func()) { return p.AwaitBlocked, p.Block() }

func (postgres) awaitQueued(worker *process, _ network) { worker.awaitRetry(string(txn.Busy)) }

func (p postgres) network(dsn string) (network, string) {
	proxy := pgproxy.Start(p.t, dsn)
	return proxy, proxy.DSN
}

func (p postgres) version() string { return "Postgres " + p.query("SHOW server_version")[0][0] }
