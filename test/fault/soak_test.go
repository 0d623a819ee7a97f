//go:build unix

package fault

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/workertest"
)

var seed = flag.Uint64("seed", 1, "decides the soak's transactions and the order of its faults")

const soakLease = 3 * time.Second

// The engines take turns, so that neither starves the other's workers of their leases.
func TestSoak(t *testing.T) {
	for _, e := range engines {
		t.Run(string(e.name), func(t *testing.T) { runSoak(t, e) })
	}
}

func runSoak(t *testing.T, e *engine) {
	if *e.soakSize == 0 {
		t.Skip("this takes minutes: run make soak")
	}
	s, started := newSoak(t, e), time.Now()
	var pending []fault
	injected := map[string]int{}
	for range *e.soakSize / e.perRound {
		if len(pending) == 0 {
			for _, i := range s.random.Perm(len(s.faults)) {
				pending = append(pending, s.faults[i])
			}
		}
		s.round(pending[0])
		injected[pending[0].name]++
		pending = pending[1:]
	}
	r := s.finish()
	t.Logf("seed %d, %s, %s", *seed, s.db.version(), time.Since(started).Round(time.Second))
	for _, f := range s.faults {
		t.Logf("%6d × %s", injected[f.name], f.name)
	}
	t.Log(s.injector)
	t.Log(r)
	if !r.clean() {
		t.Fail()
	}
}

func TestCheckerFailsWithoutTheLedger(t *testing.T) {
	if *postgresEngine.soakSize == 0 {
		t.Skip("this belongs to make soak")
	}
	s := newSoak(t, &postgresEngine)
	s.resends = false // Whatever is applied twice is then the faults' doing.
	harness.Exec(t, s.DSN, `CREATE FUNCTION shop.discard() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER discard BEFORE INSERT ON shop.`+ledger+` FOR EACH ROW EXECUTE FUNCTION shop.discard()`)
	for range 5 {
		s.round(fault{inject: (*soak).killAtCommit})
	}
	r := s.finish()
	t.Log(r)
	if len(r.twice) == 0 || len(r.contradictory) == 0 {
		t.Error("the checker missed the faults that the ledger is there to absorb")
	}
}

// soak is three workers at work, each behind a network of its own.
type soak struct {
	*stack
	random   *rand.Rand
	engine   *engine
	faults   []fault
	injector *faultInjector
	slots    []*workerSlot

	resends bool
	sent    []sentTransaction
}

// workerSlot holds one worker process at a time.
type workerSlot struct {
	*process
	setup   setup
	network network
}

func newSoak(t *testing.T, e *engine) *soak {
	stack, dsns, ownFaults := e.newSoakStack(t, workertest.Options{Visibility: soakLease})
	s := &soak{
		stack: stack, engine: e, faults: slices.Concat(commonFaults, ownFaults),
		random: rand.New(rand.NewPCG(*seed, 0)), injector: newFaultInjector(*seed), resends: true,
	}
	s.Send(request("items", upsert("p.Item", items)))
	aws := s.behind(s.injector.serve)
	for _, direct := range dsns {
		network, dsn := s.db.network(direct)
		with := setup{dsn: dsn, aws: aws, worker: "shutdownGrace: 100ms"}
		s.slots = append(s.slots, &workerSlot{s.spawn(with), with, network})
	}
	s.AwaitEmpty()
	s.take(s.Results)
	return s
}

// A fault is injected while transactions are under way, and lasts while more arrive.
type fault struct {
	name   string
	inject func(*soak, *workerSlot) (heal func())
}

var commonFaults = []fault{
	{"SIGKILL", func(s *soak, victim *workerSlot) func() { return s.replace(syscall.SIGKILL, victim) }},
	{"SIGKILL of every worker", func(s *soak, _ *workerSlot) func() { return s.replace(syscall.SIGKILL, s.slots...) }},
	{"SIGKILL between a commit and its reply", (*soak).killAtCommit},
	{"SIGTERM with too little grace", func(s *soak, victim *workerSlot) func() { return s.replace(syscall.SIGTERM, victim) }},
	{"a worker frozen for two leases", func(_ *soak, victim *workerSlot) func() {
		victim.signal(syscall.SIGSTOP)
		return after(2*soakLease, func() { victim.signal(syscall.SIGCONT) })
	}},
	{"every connection cut", func(s *soak, _ *workerSlot) func() {
		s.cutAll()
		return s.cutAll
	}},
	{"a worker's connections stalled, then cut", func(_ *soak, victim *workerSlot) func() {
		victim.network.GoDark()
		return after(2*time.Second, victim.network.Cut)
	}},
	{"a connection stalled for good", func(s *soak, victim *workerSlot) func() {
		s.trap(victim, s.engine.steps[s.random.IntN(len(s.engine.steps))])
		return s.AwaitEmpty
	}},
	{"SQS and S3 down for longer than a lease", func(s *soak, _ *workerSlot) func() {
		s.injector.down.Store(true)
		return after(soakLease+time.Second, func() { s.injector.down.Store(false) })
	}},
}

func after(wait time.Duration, heal func()) func() {
	due := time.After(wait)
	return func() { <-due; heal() }
}

func (s *soak) round(f fault) {
	half := s.engine.perRound / 2
	s.send(half)
	time.Sleep(time.Duration(s.random.IntN(30)) * time.Millisecond)
	heal := f.inject(s, s.slots[s.random.IntN(len(s.slots))])
	s.send(half)
	heal()
	s.Await("the workers to catch up", func() bool { return s.Depth(s.Requests) < half })
}

func (s *soak) replace(signal syscall.Signal, victims ...*workerSlot) (heal func()) {
	for _, victim := range victims {
		victim.end(signal)
	}
	return func() {
		for _, victim := range victims {
			victim.process = s.spawn(victim.setup)
		}
	}
}

func (s *soak) killAtCommit(victim *workerSlot) (heal func()) {
	s.trap(victim, s.engine.commit())
	defer victim.network.Cut()
	return s.replace(syscall.SIGKILL, victim)
}

// trap stalls the victim's next connection to send the text. It sends more work if the victim has none.
func (s *soak) trap(victim *workerSlot, text string) {
	stalled := victim.network.StallAfter(text)
	s.Await(fmt.Sprintf("a worker to send %q", text), func() bool {
		select {
		case <-stalled:
			return true
		default:
			if s.Depth(s.Requests) < s.engine.perRound { // or a slow engine is buried
				s.send(1)
			}
			return false
		}
	})
}

func (s *soak) cutAll() {
	for _, one := range s.slots {
		one.network.Cut()
	}
}

// finish lets the workers finish, stops them, and compares what they did with what was sent.
func (s *soak) finish() report {
	s.AwaitEmpty()
	s.injector.disabled.Store(true)
	for _, one := range s.slots {
		s.Await("an idle worker", func() bool { return one.metric("depot_in_flight") == 0 })
		one.end(syscall.SIGTERM)
	}
	return s.gather().check(s.sent)
}
