//go:build unix

package fault

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/depot/depot/internal/localpg"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/pgproxy"
	"github.com/depot/depot/test/workertest"
)

var (
	soakSize = flag.Int("soak", 0, "how many transactions TestSoak sends; 2000 meet every kind of fault once")
	seed     = flag.Uint64("seed", 1, "decides the soak's transactions and the order of its faults")
)

const (
	soakLease = 3 * time.Second
	// perRound transactions are sent around each fault.
	perRound = 200
)

func TestSoak(t *testing.T) {
	if *soakSize == 0 {
		t.Skip("this takes minutes: run make soak")
	}
	s, started := newSoak(t), time.Now()
	var pending []fault
	injected := map[string]int{}
	for range *soakSize / perRound {
		if len(pending) == 0 {
			for _, i := range s.random.Perm(len(faults)) {
				pending = append(pending, faults[i])
			}
		}
		s.round(pending[0])
		injected[pending[0].name]++
		pending = pending[1:]
	}
	r := s.finish()
	t.Logf("seed %d, Postgres %s, %s", *seed, harness.Query(t, s.admin, "SHOW server_version")[0][0], time.Since(started).Round(time.Second))
	for _, f := range faults {
		t.Logf("%6d × %s", injected[f.name], f.name)
	}
	t.Log(s.injector)
	t.Log(r)
	if !r.clean() {
		t.Fail()
	}
}

func TestCheckerFailsWithoutTheLedger(t *testing.T) {
	if *soakSize == 0 {
		t.Skip("this belongs to make soak")
	}
	s := newSoak(t)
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

// soak is three workers at work, each behind a network of its own. The first also goes through PgBouncer.
type soak struct {
	*stack
	random   *rand.Rand
	server   *localpg.Server
	injector *faultInjector
	slots    []*workerSlot

	resends bool
	sent    []sentTransaction
}

// workerSlot holds one worker process at a time.
type workerSlot struct {
	*process
	setup   setup
	network *pgproxy.Proxy
}

func newSoak(t *testing.T) *soak {
	server := harness.OwnPostgres(t)
	s := &soak{
		stack:  newStack(t, server.DSN(), workertest.Options{Visibility: soakLease}),
		random: rand.New(rand.NewPCG(*seed, 0)), server: server, injector: newFaultInjector(*seed), resends: true,
	}
	s.Send(request("items", upsert("p.Item", `{"id":"1","name":"one"},{"id":"2","name":"two"},{"id":"3","name":"three"}`)))
	aws := s.behind(s.injector.serve)
	for _, dsn := range []string{harness.PgBouncer(t, s.DSN, 6), s.DSN, s.DSN} {
		network := pgproxy.Start(t, dsn)
		with := setup{dsn: network.DSN, aws: aws, worker: "shutdownGrace: 100ms"}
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

var faults = []fault{
	{"SIGKILL", func(s *soak, victim *workerSlot) func() { return s.replace(syscall.SIGKILL, victim) }},
	{"SIGKILL of every worker", func(s *soak, _ *workerSlot) func() { return s.replace(syscall.SIGKILL, s.slots...) }},
	{"SIGKILL between a commit and its reply", (*soak).killAtCommit},
	{"SIGTERM with too little grace", func(s *soak, victim *workerSlot) func() { return s.replace(syscall.SIGTERM, victim) }},
	{"a worker frozen for two leases", func(_ *soak, victim *workerSlot) func() {
		victim.signal(syscall.SIGSTOP)
		return after(2*soakLease, func() { victim.signal(syscall.SIGCONT) })
	}},
	{"a crash of Postgres", func(s *soak, _ *workerSlot) func() {
		s.must(s.server.Halt())
		return after(time.Second, func() { s.must(s.server.Resume(s.t.Context())) })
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
		s.trap(victim, []string{pgproxy.Claim, pgproxy.Block, pgproxy.Commit}[s.random.IntN(3)])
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
	s.send(perRound / 2)
	time.Sleep(time.Duration(s.random.IntN(30)) * time.Millisecond)
	heal := f.inject(s, s.slots[s.random.IntN(len(s.slots))])
	s.send(perRound / 2)
	heal()
	s.Await("the workers to catch up", func() bool { return s.Depth(s.Requests) < perRound/2 })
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
	s.trap(victim, pgproxy.Commit)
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
			s.send(1)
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
