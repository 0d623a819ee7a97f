//go:build unix

package fault

import (
	"testing"
	"time"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/workertest"
)

// engine is what the tests that run on both engines need to know of one.
type engine struct {
	name     catalog.Engine
	newStack func(*testing.T, workertest.Options) *stack
	// boundaries are those at the database.
	boundaries []boundary
	// exportsAfterCommit is whether an export's files are written after the commit, and not before it.
	exportsAfterCommit bool

	// newSoakStack also gives a DSN for each worker, and the faults that only this engine has.
	newSoakStack func(*testing.T, workertest.Options) (s *stack, dsns []string, faults []fault)
	soakSize     *int
	// soakSchemas is the part of the soak's package that differs between engines.
	soakSchemas    string
	hasApplication bool
	// lease is the soak's visibility timeout. A worker must be able to renew it while the engine is busy.
	lease time.Duration
	// mostPerRound is the most transactions that the soak sends around one fault.
	mostPerRound int
	// steps are texts that a network can stall at. Every transaction sends them, and the last one commits.
	steps []string
}

func (e *engine) commit() string { return e.steps[len(e.steps)-1] }

var engines = []*engine{&postgresEngine, &snowflakeEngine}

// onEachEngine runs the test for each engine, in parallel with other tests.
func onEachEngine(t *testing.T, test func(*testing.T, *engine)) {
	t.Parallel()
	for _, e := range engines {
		t.Run(string(e.name), func(t *testing.T) {
			t.Parallel()
			test(t, e)
		})
	}
}

// database is a test's own way to the dataset, which no fault touches.
type database interface {
	// query runs SQL that both engines take, in which {log} is the table of p.Log, and {ledger} and {rejects} are Depot's own.
	query(sql string) [][]string
	// table and history name those of the schema p.NAME.
	table(name string) string
	history(name string) string
	// own names one of Depot's own tables, such as "cursors".
	own(name string) string
	// drop removes the dataset, as if it had never been deployed.
	drop()
	// storedResults is the ledger, by id.
	storedResults() map[string]txn.Result
	// hold makes a transaction wait, uncommitted, if it appends to p.Log and then calls p.Wait.
	hold() (awaitHeld, release func())
	// awaitQueued returns once the worker waits for a transaction that another has open.
	awaitQueued(*process, network)
	// network puts one in front of the DSN, and gives the DSN that leads through it.
	network(dsn string) (network, string)
	version() string
}

// network is a pgproxy.Proxy or a snowflaketest.Proxy.
type network interface {
	StallBefore(text string) (stalled <-chan struct{})
	StallAfter(text string) (stalled <-chan struct{})
	GoDark()
	Cut()
}
