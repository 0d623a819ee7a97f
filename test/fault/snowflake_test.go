//go:build unix

package fault

import (
	"errors"
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/snowflaketest"
	"github.com/depot/depot/test/workertest"
	"github.com/depot/depot/worker/runner"
)

// A block commits by itself, so the client has no step between the two. See detached_test.go for a crash in the block.
var snowflakeEngine = engine{
	name:     catalog.Snowflake,
	newStack: newSnowflakeStack,
	boundaries: []boundary{
		{"in the staging", network.StallAfter, snowflaketest.Upload, false},
		{"before the block", network.StallBefore, snowflaketest.Block, false},
		{"with the block's reply lost", network.StallAfter, snowflaketest.Block, true},
	},
	exportsAfterCommit: true,
	newSoakStack:       newSnowflakeSoakStack,
	soakSize:           flag.Int("soak-snowflake", 0, "how many transactions TestSoak sends to the Snowflake emulator; at least 100"),
	soakSchemas:        snowflakeSchemas,
	lease:              3 * time.Second,
	mostPerRound:       30,
	steps:              []string{snowflaketest.Block},
}

// The emulator is slow enough without a sleep, and has no RANDOM.
const snowflakeSchemas = schemas + `
p.First: {type: record, properties: {note: string}}
p.Second: {type: record, properties: {note: string}}
p.Wait: {type: procedure, using: {first: p.First, second: p.Second}, sql: "DELETE FROM @{first}; DELETE FROM @{second}"}
p.Sleep: {type: procedure, arguments: [{name: ms, type: integer}], sql: "SELECT ${ms}"}
p.Gamble: {type: procedure, sql: "SELECT 1 / (FLOOR(DATE_PART('NANOSECOND', SYSDATE()) / 1000000) % 2)"}
`

// standInUsers limits the tests that share the emulator. It runs one statement at a time, so more would only time out.
var standInUsers = make(chan struct{}, 3)

// newSnowflakeStack never uses a real account, since the proxy has to read the traffic.
func newSnowflakeStack(t *testing.T, options workertest.Options) *stack {
	t.Helper()
	options.Snowflake = snowflaketest.Emulator(t).Executor()
	depotProgram(t)
	standInUsers <- struct{}{}
	t.Cleanup(func() { <-standInUsers })
	s := &stack{Harness: workertest.New(t, options), t: t}
	s.db = snowflake{s, snowflaketest.Connect(t, options.Snowflake)}
	s.Deploy(snowflakeSchemas)
	return s
}

func newSnowflakeSoakStack(t *testing.T, options workertest.Options) (*stack, []string, []fault) {
	s := newSnowflakeStack(t, options)
	// Only the driver's time-out ends a request that is stalled for good, and its default is too long to wait for.
	dsn := s.DSN + "&clientTimeout=5"
	return s, []string{dsn, dsn, dsn}, []fault{
		{"Snowflake answers 503 for longer than a lease", func(s *soak, _ *workerSlot) func() {
			s.eachProxy(func(p *snowflaketest.Proxy) { p.Unavailable.Store(true) })
			return after(s.engine.lease+time.Second, func() { s.eachProxy(func(p *snowflaketest.Proxy) { p.Unavailable.Store(false) }) })
		}},
		{"every session ended", func(s *soak, _ *workerSlot) func() {
			s.eachProxy((*snowflaketest.Proxy).EndSessions)
			return func() { s.eachProxy((*snowflaketest.Proxy).EndSessions) }
		}},
	}
}

func (s *soak) eachProxy(do func(*snowflaketest.Proxy)) {
	for _, one := range s.slots {
		do(one.network.(*snowflaketest.Proxy))
	}
}

type snowflake struct {
	*stack
	client *snowflaketest.Client
}

func (f snowflake) query(sql string) [][]string {
	f.t.Helper()
	return f.client.Query(f.t, strings.NewReplacer("{log}", f.SQLName+".P.LOG", "{ledger}", f.SQLName+"._DEPOT.LEDGER", "{rejects}", f.SQLName+"._DEPOT.REJECTS").Replace(sql))
}

func (f snowflake) table(name string) string { return f.SQLName + ".P." + strings.ToUpper(name) }
func (f snowflake) history(name string) string {
	return f.SQLName + ".P_HISTORY." + strings.ToUpper(name)
}
func (f snowflake) own(name string) string { return f.SQLName + "._DEPOT." + strings.ToUpper(name) }

func (f snowflake) drop() { f.query("DROP DATABASE " + f.SQLName) }

// storedResults asks the engine, because a ledger row holds a result in parts that only the engine puts together.
func (f snowflake) storedResults() map[string]txn.Result {
	c := f.Catalog()
	e, err := f.Runner(c, runner.Options{}).Engines.Get(c.Executors[0])
	f.must(err)
	states, err := e.Recent(f.t.Context(), c.Datasets[0], dialect.RecentQuery{Limit: 1_000_000})
	f.must(err)
	stored := map[string]txn.Result{}
	for _, state := range states {
		if state.Entry != nil {
			stored[state.Entry.Result.ID] = state.Entry.Result
		}
	}
	return stored
}

// hold locks the second of the tables that p.Wait writes. A lock on the first then shows that the block has got that far.
func (f snowflake) hold() (awaitHeld, release func()) {
	const lockTimeout = 625
	impatient := &catalog.Executor{DSN: catalog.Secret(f.DSN + "&LOCK_TIMEOUT=0")}
	holder, probe := snowflaketest.Connect(f.t, impatient), snowflaketest.Connect(f.t, impatient)
	holder.Query(f.t, "BEGIN TRANSACTION", "DELETE FROM "+f.SQLName+".P.SECOND")
	isHeld := func() bool {
		_, err := probe.Try(f.t.Context(), "DELETE FROM "+f.SQLName+".P.FIRST")
		if refusal, ok := errors.AsType[*gosnowflake.SnowflakeError](err); ok && refusal.Number == lockTimeout {
			return true
		}
		f.must(err)
		return false
	}
	return func() { f.Await("a blocked transaction", isHeld) }, func() { holder.Query(f.t, "ROLLBACK") }
}

func (f snowflake) awaitQueued(_ *process, through network) {
	f.Await("the second worker's block", func() bool { return through.(*snowflaketest.Proxy).Blocks() > 0 })
}

func (f snowflake) network(dsn string) (network, string) {
	proxy := snowflaketest.StartProxy(f.t, dsn)
	return proxy, proxy.DSN
}

func (snowflake) version() string { return "the Snowflake emulator" }
