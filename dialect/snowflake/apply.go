package snowflake

import (
	"context"
	"strings"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/internal/txn"
)

// Apply implements dialect.Applier. The jobs share a session and a block, which carry the first one's query tag.
func (e *Engine) Apply(ctx context.Context, jobs ...*dialect.Job) ([]dialect.Entry, error) {
	return e.apply(ctx, jobs[0].Plan.Dataset, jobs)
}

// apply also takes a job that has no plan, and then only records its entry.
func (e *Engine) apply(ctx context.Context, dataset *catalog.Dataset, jobs []*dialect.Job) ([]dialect.Entry, error) {
	leader := jobs[0]
	s, err := e.connect(ctx, dataset.SQLName, queryTag(leader.Entry))
	if err != nil {
		return nil, err
	}
	defer s.close()
	defer e.noteUse(dataset)
	reached := func(phase txn.Phase, query string) {
		for _, job := range jobs {
			if job.Plan != nil {
				job.Progress.Reached(phase, query)
			}
		}
	}
	reached(txn.PhaseStage, "")
	b, err := e.stage(ctx, &statements{session: s}, dataset, jobs)
	if err == nil && leader.Plan != nil {
		err = leader.Locks.LockTables(ctx)
	}
	if err != nil {
		return nil, err
	}
	reached(txn.PhaseExecute, "")
	entries, err := s.commit(ctx, b, func(query string) { reached(txn.PhaseExecute, query) })
	return sqlgen.Each(b.members, func(m *member) dialect.Entry { return entries[m] }), e.interrupted(dataset, err)
}

func queryTag(entry dialect.Entry) string { return txn.QueryTag(entry.Result.ID, entry.Result.Tags) }

// commit gives each member's entry. If the gate finds replays, it sends the block again without them.
func (s *session) commit(ctx context.Context, b block, named func(query string)) (map[*member]dialect.Entry, error) {
	entries := map[*member]dialect.Entry{}
	for len(b.members) > 0 {
		o, err := s.runWhenUnlocked(ctx, b, named)
		switch {
		case err != nil:
			return nil, err
		case o.Ending == committed:
			return entries, o.complete(b, entries)
		case o.Ending != replayed:
			return nil, o.failure(b)
		}
		b.members, err = s.withoutReplays(ctx, b, entries)
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// withoutReplays puts the stored entries of replays in entries, and gives the other members.
func (s *session) withoutReplays(ctx context.Context, b block, entries map[*member]dialect.Entry) (rest []*member, err error) {
	rows, err := s.texts(ctx, selectStates(b.dataset, sqlgen.Each(b.members, func(m *member) string { return m.Entry.Result.ID })))
	if err != nil {
		return nil, ownTableError(b.dataset, err)
	}
	found, err := decodeStates(rows)
	for _, m := range b.members {
		if stored := found[m.Entry.Result.ID].Entry; m.IsReplayOf(stored) {
			stored.Result.Replayed = true
			entries[m] = *stored
		} else {
			rest = append(rest, m)
		}
	}
	if err == nil && len(rest) == len(b.members) {
		err = stale.refusal(b.dataset)
	}
	return rest, err
}

// runWhenUnlocked sends the block again each time it gives up on a lock. Its rows are still staged.
func (s *session) runWhenUnlocked(ctx context.Context, b block, named func(query string)) (outcome, error) {
	for waits := 0; ; waits++ {
		o, err := s.run(ctx, b, named)
		if err != nil || o.Ending != failed || o.Code != lockTimeout {
			return o, err
		}
		if hook := dialect.LockWaitHook(ctx); hook != nil && waits == 0 {
			hook(true)
			defer hook(false)
		}
		// A table that has too many waiters refuses another at once.
		if !retry.Sleep(ctx, time.Second) {
			return o, classify(ctx.Err())
		}
	}
}

// Explain implements dialect.Applier. It does not connect, and reads only as many rows as decide how they would be staged.
func (e *Engine) Explain(ctx context.Context, job *dialect.Job) (string, error) {
	var before statements
	b, err := e.stage(ctx, &before, job.Plan.Dataset, []*dialect.Job{job})
	if err != nil {
		return "", err
	}
	sql, err := b.sql()
	return strings.Join(append(before.explained, sql), "\n") + "\n", err
}
