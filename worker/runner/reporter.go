package runner

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

const (
	// Most transactions end before their first report, and so cost none.
	reportTick = 400 * time.Millisecond
	// There can be thousands that only wait. Their cancel marks are found when they start, if not before.
	reportWaitingEvery = 2 * time.Second
)

// reporter keeps the boards up to date with the transactions under way, and cancels those that are marked.
type reporter struct {
	stop    context.CancelFunc
	running sync.WaitGroup

	mutex   sync.Mutex
	watched map[*transaction]*watch
	// busy holds the boards whose last report has not come back. A dead executor must not delay the others'.
	busy map[board]bool
}

type board struct {
	executor *catalog.Executor
	dataset  *catalog.Dataset
}

type watch struct {
	cancel   func()
	reported time.Time // or begun
	seen     bool
}

func startReporter() *reporter {
	ctx, stop := context.WithCancel(context.Background())
	r := &reporter{stop: stop, watched: map[*transaction]*watch{}, busy: map[board]bool{}}
	r.running.Go(func() {
		ticker := time.NewTicker(reportTick)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				for to, due := range r.due() {
					r.running.Go(func() { r.report(ctx, to, due) })
				}
			case <-ctx.Done():
				return
			}
		}
	})
	return r
}

func (r *reporter) close() {
	r.stop()
	r.running.Wait()
}

func (r *reporter) watch(t *transaction, cancel func()) (forget func()) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.watched[t] = &watch{cancel: cancel, reported: time.Now()}
	return func() {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		delete(r.watched, t)
	}
}

// report is one transaction's part of a report.
type report struct {
	dialect.Activity
	transaction *transaction
	cancel      func()
}

func (r *reporter) due() map[board][]report {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	due, now := map[board][]report{}, time.Now()
	for t, w := range r.watched {
		to, age := board{t.executor, t.dataset}, now.Sub(w.reported)
		if r.busy[to] || age < reportTick/2 {
			continue
		}
		activity := t.snapshot()
		if w.seen && activity.State.Phase == txn.PhaseWait && age < reportWaitingEvery {
			continue
		}
		w.reported, w.seen = now, true
		due[to] = append(due[to], report{activity, t, w.cancel})
	}
	for to := range due {
		r.busy[to] = true
	}
	return due
}

func (r *reporter) report(ctx context.Context, to board, due []report) {
	// Of two deliveries of one id, the board shows the first in the list. The earlier is the one that runs.
	slices.SortFunc(due, func(a, b report) int { return a.State.StartedAt.Compare(b.State.StartedAt) })
	activities := make([]dialect.Activity, len(due))
	for i, one := range due {
		activities[i] = one.Activity
	}
	cancelled, err := due[0].transaction.engine.Report(ctx, to.dataset, activities)
	if err != nil {
		due[0].transaction.log(slog.LevelDebug, "progress was not reported", "reason", txn.ReasonOf(err))
	}
	for _, one := range due {
		if slices.Contains(cancelled, one.State.ID) {
			one.cancel()
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.busy, to)
}
