package runner

import (
	"strings"
	"sync"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
)

// activity is what a transaction is doing now. The reporter reads it from its own goroutine.
type activity struct {
	mutex    sync.Mutex
	progress txn.Progress
	entered  time.Time // the phase
}

// enter ends the phase that the transaction was in. The empty phase is the end.
func (t *transaction) enter(phase txn.Phase) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if phase == t.progress.Phase {
		return
	}
	now := time.Now()
	if t.progress.Phase != "" {
		t.runner.options.Observer.Phase(t.progress.Phase, now.Sub(t.entered))
	}
	t.progress.Phase, t.progress.Query, t.progress.WaitingFor, t.entered = phase, "", "", now
}

func (a *activity) update(change func(*txn.Progress)) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	change(&a.progress)
}

func (a *activity) nextAttempt() { a.update(func(p *txn.Progress) { p.Attempt++ }) }

func (a *activity) runsAs(query string) { a.update(func(p *txn.Progress) { p.Query = query }) }

func (a *activity) waitsFor(tables string) {
	a.update(func(p *txn.Progress) {
		if p.WaitingFor = "a free slot"; tables != "" {
			p.WaitingFor = "its turn at " + tables
		}
	})
}

func (t *transaction) faulted(cause error) {
	t.enter(txn.PhaseBackoff)
	t.update(func(p *txn.Progress) { p.LastError = strings.ToValidUTF8(cause.Error(), "?") })
}

func (t *transaction) snapshot() dialect.Activity {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	state := t.draft.Result
	state.Status, state.Context, state.Progress = txn.Running, nil, t.progress
	state.Worker = t.runner.name
	return dialect.Activity{Message: t.Message, State: state, Fingerprint: t.draft.Fingerprint}
}
