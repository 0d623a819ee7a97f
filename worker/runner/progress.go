package runner

import (
	"strings"
	"sync"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
)

// progress is what a transaction is doing now. The reporter reads it from its own goroutine.
type progress struct {
	observer Observer

	mutex   sync.Mutex
	current dialect.Heartbeat
	entered time.Time // the phase
}

func newProgress(r *Runner, draft dialect.Entry, exports bool) *progress {
	state := draft.Result
	state.Status, state.Context, state.Worker = txn.Running, nil, r.name
	return &progress{observer: r.Observer, current: dialect.Heartbeat{Message: draft.Message, State: state, Fingerprint: draft.Fingerprint, NoClaims: !exports}}
}

// update ends the phase that the transaction was in, if phase is another, and then makes the change.
func (p *progress) update(phase txn.Phase, change func(*txn.Progress)) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	state := &p.current.State.Progress
	if phase != state.Phase {
		now := time.Now()
		if state.Phase != "" {
			p.observer.Phase(state.Phase, now.Sub(p.entered))
		}
		state.Phase, state.Query, state.WaitingFor, p.entered = phase, "", "", now
	}
	change(state)
}

// enter starts a phase. The empty phase is the end.
func (p *progress) enter(phase txn.Phase) { p.update(phase, func(*txn.Progress) {}) }

func (p *progress) runAs(phase txn.Phase, query string) {
	p.update(phase, func(state *txn.Progress) { state.Query = query })
}

// waitFor keeps the query of a transaction that is already open in the database.
func (p *progress) waitFor(locks []string, query string) {
	p.update(txn.PhaseWait, func(state *txn.Progress) {
		state.Query, state.WaitingFor = query, "a free slot"
		if len(locks) > 0 {
			state.WaitingFor = "this worker's lock on " + strings.Join(locks, ", ")
		}
	})
}

func (p *progress) backOff(cause error) {
	p.update(txn.PhaseBackoff, func(state *txn.Progress) { state.LastError = strings.ToValidUTF8(cause.Error(), "?") })
}

func (p *progress) startAttempt(number int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.current.State.Attempt = number
}

func (p *progress) heartbeat() dialect.Heartbeat {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.current
}
