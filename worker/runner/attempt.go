package runner

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// mostSharedBytes is the most inline data with which a transaction still shares a commit.
const mostSharedBytes = 64 << 10

// apply runs the actions, and gives the entry that then stands for the id.
func (t *transaction) apply(ctx context.Context) (entry dialect.Entry, err error) {
	wanted := needOf(t.dataset, t.executor, t.intent.MayWrite())
	if t.isSmall() {
		wanted.party = &guest{transaction: t, ctx: ctx, served: make(chan *dialect.Entry, 1)}
	}
	err = t.retry(ctx, tenAttempts, func(ctx context.Context) (err error) {
		party := wanted.party
		turn, err := t.waitForTurn(ctx, wanted)
		// Whatever goes wrong in company is tried again alone, where it can be blamed on one transaction.
		wanted.party = nil
		if err == nil && turn.isGuest {
			if served := <-party.served; served != nil {
				entry = *served
				return nil
			}
			t.unsure = true
			turn, err = t.waitForTurn(ctx, wanted)
		}
		if err != nil {
			return err
		}
		defer func() { turn.release(err) }()
		entry, err = t.attempt(ctx, turn.guests)
		return err
	})
	return entry, err
}

// isSmall reports whether the transaction only writes a few rows that came with it. Its time then goes on round trips,
// planning and the commit, all of which it can share.
func (t *transaction) isSmall() bool {
	size := 0
	for _, action := range t.Request.Actions {
		if size += len(action.Data); action.Data == nil {
			return false
		}
	}
	return size <= mostSharedBytes && t.Feed == nil && t.dataset.Location.Engine == catalog.Postgres
}

func needOf(dataset *catalog.Dataset, executor *catalog.Executor, written []*catalog.Schema) need {
	n := need{executor: executor, dataset: dataset}
	for _, schema := range written {
		table := schema.Table.String()
		if dataset.Location.Engine == catalog.Snowflake {
			table = dataset.SQLName // Its ledger's gate lets one writer into a dataset at a time.
		}
		n.tables = append(n.tables, dataset.Location.Name+"/"+table)
	}
	n.tables = slices.Compact(n.tables)
	return n
}

func (t *transaction) waitForTurn(ctx context.Context, n need) (*turn, error) {
	t.enter(txn.PhaseWait)
	t.waitsFor(strings.Join(n.tables, ", "))
	return t.runner.turns.wait(ctx, n)
}

// attempt is one try, within the time-out.
func (t *transaction) attempt(ctx context.Context, guests []*guest) (dialect.Entry, error) {
	limit := t.runner.catalog.Worker.Timeout.Duration
	timedOut := txn.Errorf(txn.Timeout, "The attempt took longer than %s and was rolled back: split the work, or raise worker.timeout", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timedOut)
	defer cancel()
	if len(guests) > 0 {
		if entry := t.host(ctx, guests); entry != nil {
			return *entry, nil
		}
		t.unsure = true
	}
	var entries []dialect.Entry
	job, err := t.prepare(ctx)
	if err == nil {
		err = t.claimFolders(ctx, job)
	}
	if err == nil {
		job.Conflicts = t.conflicts
		err = t.withSnapshots(ctx, job.Plan, func() (err error) {
			if err = t.stageRemoteExports(ctx, job); err == nil {
				entries, err = t.engine.Apply(ctx, job)
			}
			return err
		})
	}
	if txn.ReasonOf(err) == txn.Conflict {
		t.conflicts++
	}
	switch {
	case err == nil:
		return entries[0], nil
	case errors.Is(context.Cause(ctx), timedOut):
		return dialect.Entry{}, timedOut
	}
	return dialect.Entry{}, err
}

// guest is a small transaction that another may take along in its commit.
type guest struct {
	*transaction
	ctx context.Context
	// served gets its entry, or nil if it has to try alone.
	served chan *dialect.Entry
}

// host applies this transaction and its guests together. It gives nil if they each have to try alone.
func (t *transaction) host(ctx context.Context, guests []*guest) *dialect.Entry {
	var entries []dialect.Entry
	defer func() {
		for i, g := range guests {
			if entries == nil {
				g.served <- nil
			} else {
				g.served <- &entries[i+1]
			}
		}
	}()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	members := []*transaction{t}
	for _, g := range guests {
		defer context.AfterFunc(g.ctx, cancel)()
		members = append(members, g.transaction)
	}
	err := t.recovering(ctx, func(ctx context.Context) (err error) {
		jobs := make([]*dialect.Job, len(members))
		// They write the same tables, so what one learns of a bound table serves them all.
		described := map[planner.RelationID][]planner.Column{}
		for i, member := range members {
			if jobs[i], err = member.prepareWith(ctx, described); err != nil {
				return err
			}
		}
		entries, err = t.engine.Apply(ctx, jobs...)
		return err
	})
	if err != nil {
		entries = nil
		return nil
	}
	return &entries[0]
}
