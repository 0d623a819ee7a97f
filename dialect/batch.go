package dialect

import (
	"cmp"
	"maps"
	"math"
)

// BatchLimits narrows which jobs go into one call to Apply. The zero value does not.
type BatchLimits struct {
	Steps int
	// EqualTags keeps jobs with different tags apart, for an engine whose bill is split by them.
	EqualTags bool
	// InlineOnly keeps out the jobs that read a file, however small.
	InlineOnly bool
}

// IDSet has the ids of transactions.
type IDSet map[string]bool

// Batch is jobs that may go into one call to Apply. Its fields are for reading.
type Batch struct {
	Jobs []*Job
	IDs  IDSet
	// Steps is the sum over the jobs' plans, and mostSteps the lowest of their limits.
	Steps     int
	mostSteps int
}

// NewBatch starts a batch, however many steps its leader has.
func NewBatch(leader *Job) *Batch {
	return &Batch{Jobs: []*Job{leader}, IDs: IDSet{leader.Entry.Result.ID: true}, Steps: len(leader.Plan.Steps), mostSteps: cmp.Or(leader.BatchLimits.Steps, math.MaxInt)}
}

// Add adds the job if it may join the others, and reports whether it did.
func (b *Batch) Add(job *Job) bool {
	leader, id := b.Jobs[0], job.Entry.Result.ID
	steps, mostSteps := b.Steps+len(job.Plan.Steps), min(b.mostSteps, cmp.Or(job.BatchLimits.Steps, math.MaxInt))
	if b.IDs[id] || steps > mostSteps || job.Plan.Dataset != leader.Plan.Dataset || job.BatchLimits.EqualTags && !maps.Equal(job.Entry.Result.Tags, leader.Entry.Result.Tags) {
		return false
	}
	b.Jobs, b.IDs[id], b.Steps, b.mostSteps = append(b.Jobs, job), true, steps, mostSteps
	return true
}
