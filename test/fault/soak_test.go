//go:build unix

package fault

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/workertest"
)

var (
	seed        = flag.Uint64("seed", 1, "decides the soak's transactions and the order of its faults")
	leastFaults = flag.Int("soak-faults", 0, "TestSoak fails if it has injected fewer faults than this on Postgres")
)

// The engines take turns, so that neither starves the other's workers of their leases.
func TestSoak(t *testing.T) {
	t.Run(string(postgresEngine.name), func(t *testing.T) {
		skipUnlessSized(t, &postgresEngine)
		runSoak(t, &postgresEngine, releasedProgram(t), *leastFaults)
	})
	t.Run(string(snowflakeEngine.name), func(t *testing.T) {
		skipUnlessSized(t, &snowflakeEngine)
		runSoak(t, &snowflakeEngine, "", 0)
	})
}

func skipUnlessSized(t *testing.T, e *engine) {
	if *e.soakSize == 0 {
		t.Skip("this takes minutes: run make soak")
	}
}

// runSoak spends the first tenth of its rounds on the released binary, if it is given one.
func runSoak(t *testing.T, e *engine, released string, leastFaults int) {
	var r report
	// Cleanups run backwards, so this follows the workers' logs, where a reader of the output's end finds it.
	t.Cleanup(func() {
		if !r.clean() {
			t.Errorf("guarantees were broken:\n%s", r)
		}
	})
	s, started := newSoak(t, e, released), time.Now()
	rounds := max(len(s.faults), (*e.soakSize+e.mostPerRound-1)/e.mostPerRound)
	s.perRound = (*e.soakSize + rounds - 1) / rounds
	var history string
	if released != "" {
		early := []fault{killAtCommitFault, killFault}
		for i := range rounds / 10 {
			s.round(early[i%len(early)])
		}
		s.upgrade()
		history = fmt.Sprintf("\nThe first %d transactions and %d faults came before the last released worker was replaced.", total(s.sentByKind), total(s.injected))
		rounds = max(len(s.faults), rounds-rounds/10-1) // The upgrade has sent a round's transactions.
	}
	for _, f := range s.schedule(rounds) {
		s.round(f)
	}
	s.finish()
	r = s.check()
	t.Logf("\n%s, seed %d: %d transactions and %d faults in %s.%s\n%s\nOutcome:\n%s",
		s.db.version(), *seed, total(s.sentByKind), total(s.injected), time.Since(started).Round(time.Second), history, s.summary(), r)
	if !r.clean() {
		t.Fail() // Only a failed test prints the logs.
	}
	if sent, faults := total(s.sentByKind), total(s.injected); sent < *e.soakSize || faults < leastFaults {
		t.Errorf("got %d transactions and %d faults, want at least %d and %d", sent, faults, *e.soakSize, leastFaults)
	}
	for _, k := range s.kinds {
		if k.share(e) > 0 && s.sentByKind[k.name] == 0 {
			t.Errorf("the soak was too short to send %s", k.name)
		}
	}
}

// soak is three workers at work, each behind a network of its own.
type soak struct {
	*stack
	random   *rand.Rand
	engine   *engine
	slots    []*workerSlot
	injector *faultInjector
	faults   []fault
	injected map[string]int
	// perRound transactions are sent around each fault.
	perRound int
	// upgraded is true once every worker runs this commit's binary.
	upgraded bool

	kinds, undrawn  []kind
	resends         bool
	outbox, delayed []string

	sentByKind              map[string]int
	sent                    []sentTransaction
	uploads                 []sentUpload
	fileNotes               []string
	ordered, mirror, latest orderedTable
	// application is nil on Snowflake.
	application *application

	published   []txn.Result
	deadLetters []string
}

// workerSlot holds one worker process at a time.
type workerSlot struct {
	*process
	setup   setup
	network network
}

// newSoak starts on the released binary or, if that is empty, on this commit's.
func newSoak(t *testing.T, e *engine, released string) *soak {
	stack, dsns, ownFaults := e.newSoakStack(t, workertest.Options{Visibility: e.lease})
	s := &soak{
		stack: stack, engine: e, random: rand.New(rand.NewPCG(*seed, 0)), upgraded: released == "",
		injector: newFaultInjector(*seed), faults: slices.Concat(commonFaults, ownFaults), injected: map[string]int{},
		kinds: kinds, resends: true, sentByKind: map[string]int{},
		ordered: newOrderedTable("Ordered"), mirror: newOrderedTable("Mirror"), latest: newOrderedTable("Latest"),
	}
	with := s.useCurrent()
	if !s.upgraded {
		s.db.drop()
		with = s.useReleased(released)
	}
	if e.hasApplication {
		s.createAccounts()
	}
	s.run(with, "deploy")
	if e.hasApplication {
		s.application = s.startApplication()
	}
	s.transact(with, "items", upsert("p.Item", items))
	with.aws, with.worker = s.behind(s.injector.serve), "shutdownGrace: 100ms"
	for _, direct := range dsns {
		var network network
		network, with.dsn = s.db.network(direct)
		s.slots = append(s.slots, &workerSlot{s.spawn(with), with, network})
	}
	return s
}

func (s *soak) round(f fault) {
	half := (s.perRound + 1) / 2
	s.send(half)
	time.Sleep(time.Duration(s.random.IntN(30)) * time.Millisecond)
	heal := f.inject(s, s.slots[s.random.IntN(len(s.slots))])
	s.injected[f.name]++
	s.send(half)
	s.collect() // The emulator's receives slow down as a queue grows.
	heal()
	s.awaitBacklogBelow(half)
}

// awaitBacklogBelow waits for as long as the backlog shrinks, so that a busy machine does not fail the soak.
func (s *soak) awaitBacklogBelow(limit int) {
	for depth := s.Depth(s.Requests); depth >= limit; {
		before := depth
		s.Await("the workers to make progress", func() bool {
			depth = s.Depth(s.Requests)
			return depth < before
		})
	}
}

func (s *soak) drain() { s.awaitBacklogBelow(1) }

// trickle keeps the workers busy, without burying a slow engine.
func (s *soak) trickle() {
	if s.Depth(s.Requests) < s.perRound {
		s.send(1 + s.perRound/200)
	}
}

// finish lets the workers finish, and stops them.
func (s *soak) finish() {
	s.outbox, s.delayed = append(s.outbox, s.delayed...), nil
	s.flush()
	s.drain()
	s.injector.disabled.Store(true)
	s.sendKind(readChangesKind)
	s.flush()
	s.awaitUploads()
	s.drain()
	for _, one := range s.slots {
		s.Await("an idle worker", func() bool { return one.metric("depot_in_flight") == 0 })
		one.signal(syscall.SIGTERM)
	}
	for _, one := range s.slots {
		<-one.exited
	}
	if s.application != nil {
		s.application.stop()
	}
	s.collect()
}

func (s *soak) summary() string {
	var text strings.Builder
	text.WriteString("Transactions:\n" + tally(s.sentByKind) + "Faults:\n" + tally(s.injected) + "Faults in calls to SQS and S3:\n" + s.injector.String())
	also := map[string]int{"results published": len(s.published), "dead letters, of requests that failed on purpose": len(s.deadLetters)}
	for _, upload := range s.uploads {
		if !upload.hasEvent {
			also["uploads whose event was lost"]++
		}
	}
	if s.application != nil {
		for _, deposits := range s.application.confirmed {
			also["commits by the application"] += deposits
		}
	}
	also["rows rejected"] = s.number("SELECT count(*) FROM {rejects}")
	return text.String() + "Also:\n" + strings.TrimSuffix(tally(also), "\n")
}

func tally(counts map[string]int) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "%7d %s\n", counts[name], name)
	}
	return text.String()
}

func total(counts map[string]int) (sum int) {
	for _, count := range counts {
		sum += count
	}
	return sum
}
