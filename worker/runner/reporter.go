package runner

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/internal/txn"
)

const (
	// A transaction has its first report after one tick or two. Most end before that, even in a backlog, and so cost none.
	reportTick = 400 * time.Millisecond
	// There can be thousands that only wait. A request to cancel one is found when it starts, if not before.
	reportWaitingEvery = 2 * time.Second
)

// reporter keeps the status stores up to date with the transactions under way, and cancels those that they say to.
type reporter struct {
	log     *slog.Logger
	stop    context.CancelFunc
	running sync.WaitGroup

	mutex   sync.Mutex
	watches map[*watch]bool
	// busy holds the stores whose last report has not come back. A dead executor must not delay the others'.
	busy map[statusStore]bool
	// next is when a store whose engine limits reports may have another.
	next map[statusStore]time.Time
}

type statusStore struct {
	executor *catalog.Executor
	dataset  *catalog.Dataset
}

type watch struct {
	id       string
	store    statusStore
	engine   dialect.StatusStore
	every    time.Duration
	progress *progress
	cancel   context.CancelCauseFunc
	reported time.Time // or begun
	seen     bool
}

func startReporter(log *slog.Logger) *reporter {
	ctx, stop := context.WithCancel(context.Background())
	r := &reporter{log: log, stop: stop, watches: map[*watch]bool{}, busy: map[statusStore]bool{}, next: map[statusStore]time.Time{}}
	r.running.Go(func() {
		for retry.Sleep(ctx, reportTick) {
			for store, due := range r.due() {
				r.running.Go(func() { r.report(ctx, store, due) })
			}
		}
	})
	return r
}

func (r *reporter) close() {
	r.stop()
	r.running.Wait()
}

// watch reports on a transaction until stop is called. The context ends with dialect.ErrCancelled if a user cancels it.
func (r *reporter) watch(ctx context.Context, t *transaction) (_ context.Context, stop func()) {
	if !t.isRecorded() {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	w := &watch{id: t.Request.ID, store: statusStore{t.executor, t.dataset}, engine: t.engine, progress: t.progress, cancel: cancel, reported: time.Now()}
	w.every = t.engine.Capabilities().ReportEvery
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.watches[w] = true
	return ctx, func() {
		cancel(nil)
		r.mutex.Lock()
		defer r.mutex.Unlock()
		delete(r.watches, w)
	}
}

// report is one transaction's part of a report.
type report struct {
	dialect.Heartbeat
	*watch
}

func (r *reporter) due() map[statusStore][]report {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	due, now := map[statusStore][]report{}, time.Now()
	for w := range r.watches {
		age := now.Sub(w.reported)
		if r.busy[w.store] || age < max(reportTick, w.every)/2 || !w.seen && age < reportTick || now.Before(r.next[w.store]) {
			continue
		}
		heartbeat := w.progress.heartbeat()
		if w.seen && heartbeat.State.Phase == txn.PhaseWait && age < reportWaitingEvery {
			continue
		}
		w.reported, w.seen = now, true
		due[w.store] = append(due[w.store], report{heartbeat, w})
	}
	for store, reports := range due {
		r.busy[store], r.next[store] = true, now.Add(reports[0].every)
	}
	return due
}

func (r *reporter) report(ctx context.Context, store statusStore, due []report) {
	// Of two deliveries of one id, the store shows the first in the list. The earlier is the one that runs.
	slices.SortFunc(due, func(a, b report) int { return a.State.StartedAt.Compare(b.State.StartedAt) })
	heartbeats := make([]dialect.Heartbeat, len(due))
	for i, one := range due {
		heartbeats[i] = one.Heartbeat
	}
	cancelled, err := due[0].engine.Report(ctx, store.dataset, heartbeats)
	if err != nil {
		r.log.Debug("progress was not reported", "dataset", store.dataset.Name, "reason", txn.ReasonOf(err))
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.busy, store)
	// A request that was sent twice waits behind itself, and would run once the first copy has used up the cancel.
	for w := range r.watches {
		if w.store == store && slices.Contains(cancelled, w.id) {
			w.cancel(dialect.ErrCancelled)
		}
	}
}
