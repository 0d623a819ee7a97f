package scheduler

import (
	"context"
	"slices"

	"github.com/depot/depot/dialect"
)

// maxBatch is bounded by Postgres's table of locks, which has room for 6,400 by default. Each id of a batch takes one.
const maxBatch = 256

// BatchError means that a shared commit failed. Its transactions are to be retried in smaller batches, and at last alone,
// where the error can be placed.
type BatchError struct {
	// Steps is how many the batch had.
	Steps int
	// Overlapped is true if it was or had a follower. Either of the two may have spent its time waiting for the other.
	Overlapped bool
}

func (BatchError) Error() string { return "a batch of transactions failed" }

// Member is a job that may be applied in another's commit.
type Member struct {
	ctx context.Context
	job *dialect.Job
	// done gets its entry, or nil if the batch failed.
	done chan *dialect.Entry
	// failure is set before done gets nil.
	failure BatchError
}

// NewMember offers a job for group commit. If ctx ends, so does the batch that has the job.
func NewMember(ctx context.Context, job *dialect.Job) *Member {
	return &Member{ctx: ctx, job: job, done: make(chan *dialect.Entry, 1)}
}

// addToBatch makes other a member of the batch that g leads, if it can be one.
func (g *Grant) addToBatch(other *Grant) bool {
	if g.batch == nil || g.probe != nil || len(g.batch.Jobs) == maxBatch {
		return false
	}
	if other.Member == nil || g.Executor != other.Executor || !slices.Equal(g.Locks, other.Locks) || g.follows[other.Member.job.Entry.Result.ID] {
		return false
	}
	if !g.batch.Add(other.Member.job) {
		return false
	}
	g.members, other.isMember = append(g.members, other.Member), true
	close(other.ready)
	return true
}

// mayFollow reports whether the grant may start a batch while another has its tables. It then waits for them in the database,
// which can go on the moment that the other commits. That is for a backlog only, since otherwise it would make batches smaller.
func (s *Scheduler) mayFollow(g *Grant) bool {
	if g.Member == nil || g.started || len(g.Locks) == 0 || len(s.waiting) < maxBatch {
		return false
	}
	holder := s.locks.holders[g.Locks[0]]
	if holder == nil || holder.batch == nil || holder.follower != nil {
		return false
	}
	return len(holder.batch.Jobs) == maxBatch && slices.Equal(holder.Locks, g.Locks) && !holder.batch.IDs[g.Member.job.Entry.Result.ID]
}

func (g *Grant) overlaps() bool {
	g.scheduler.mutex.Lock()
	defer g.scheduler.mutex.Unlock()
	return g.follows != nil || g.follower != nil
}

// Apply applies the job: alone, as the leader of a batch, or by waiting for its leader.
// It must be called for a grant whose request has a Member.
func (g *Grant) Apply(ctx context.Context, engine dialect.Applier, job *dialect.Job) (*dialect.Entry, error) {
	var entry *dialect.Entry
	switch {
	case g.isMember:
		entry = <-g.Member.done
	case len(g.members) > 0 || g.follows != nil:
		entry = g.lead(ctx, engine)
	default:
		entries, err := engine.Apply(ctx, job)
		if err != nil {
			return nil, err
		}
		entry = &entries[0]
	}
	if entry == nil {
		return nil, g.Member.failure
	}
	return entry, nil
}

// lead gives nil if the batch failed.
func (g *Grant) lead(ctx context.Context, engine dialect.Applier) (own *dialect.Entry) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, member := range g.members {
		defer context.AfterFunc(member.ctx, cancel)()
	}
	var entries []dialect.Entry
	g.Member.failure.Steps = g.batch.Steps
	defer func() {
		_ = recover() // The transaction that caused a panic has it again alone.
		g.Member.failure.Overlapped = g.overlaps()
		for i, member := range g.members {
			if own == nil {
				member.failure = g.Member.failure
				member.done <- nil
			} else {
				member.done <- &entries[i+1]
			}
		}
	}()
	entries, err := engine.Apply(ctx, g.batch.Jobs...)
	if err != nil {
		return nil
	}
	return &entries[0]
}
