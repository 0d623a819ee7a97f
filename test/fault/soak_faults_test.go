//go:build unix

package fault

import (
	"fmt"
	"slices"
	"syscall"
	"time"
)

// A fault is injected while transactions are under way, and lasts while more arrive.
type fault struct {
	name   string
	inject func(*soak, *workerSlot) (heal func())
}

var (
	killFault         = fault{"SIGKILL", func(s *soak, victim *workerSlot) func() { return s.replace(syscall.SIGKILL, victim) }}
	killAtCommitFault = fault{"SIGKILL between a commit and its reply", (*soak).killAtCommit}
	stallFault        = fault{"a connection stalled for good", func(s *soak, victim *workerSlot) func() {
		s.trap(victim, s.engine.steps[s.random.IntN(len(s.engine.steps))])
		return s.drain
	}}
)

var commonFaults = []fault{
	killFault,
	{"SIGKILL of every worker", func(s *soak, _ *workerSlot) func() { return s.replace(syscall.SIGKILL, s.slots...) }},
	killAtCommitFault,
	{"SIGTERM with too little grace", func(s *soak, victim *workerSlot) func() { return s.replace(syscall.SIGTERM, victim) }},
	{"a worker frozen for two leases", func(s *soak, victim *workerSlot) func() {
		victim.signal(syscall.SIGSTOP)
		return after(2*s.engine.lease, func() { victim.signal(syscall.SIGCONT) })
	}},
	{"every connection cut", func(s *soak, _ *workerSlot) func() {
		s.cutAll()
		return s.cutAll
	}},
	{"a worker's connections stalled, then cut", func(_ *soak, victim *workerSlot) func() {
		victim.network.GoDark()
		return after(2*time.Second, victim.network.Cut)
	}},
	stallFault,
	{"SQS and S3 down for longer than a lease", func(s *soak, _ *workerSlot) func() {
		s.injector.down.Store(true)
		return after(s.engine.lease+time.Second/2, func() { s.injector.down.Store(false) })
	}},
}

// schedule gives that many faults, as passes over all kinds in a random order.
// A worker takes 20 seconds to give up a stalled connection, so only every third pass has that fault.
func (s *soak) schedule(count int) (faults []fault) {
	for pass := 0; len(faults) < count; pass++ {
		next := slices.DeleteFunc(slices.Clone(s.faults), func(f fault) bool { return f.name == stallFault.name && pass%3 > 0 })
		shuffle(s, next)
		faults = append(faults, next...)
	}
	return faults[:count]
}

func after(wait time.Duration, heal func()) func() {
	due := time.After(wait)
	return func() { <-due; heal() }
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
			s.trickle()
			return false
		}
	})
}

func (s *soak) cutAll() {
	for _, one := range s.slots {
		one.network.Cut()
	}
}
