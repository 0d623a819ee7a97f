package runner

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/worker/scheduler"
)

// replicate brings a composite dataset's secondary to what the entry's transaction wrote on the primary.
func (r *Runner) replicate(ctx context.Context, primary *catalog.Dataset, reader *catalog.Executor, entry dialect.Entry, work postCommitWork) error {
	facts, err := r.describeHistories(ctx, primary.Secondary, catalog.ForRollup, work.Erase)
	if err != nil {
		return err
	}
	plan, err := planner.Replicate(primary, reader, work.Replicate, work.Erase, entry.Result.ID, facts)
	if err != nil {
		return err
	}
	entry.PostCommit, entry.Uploads, entry.Revision, entry.Result.Replayed = nil, nil, 0, false
	// The secondary's ledger may still have the id from before the primary's was pruned. A repeated ROLLUP changes nothing.
	return r.applyOnSecondary(ctx, catalog.ForRollup, &dialect.Job{Plan: plan, Entry: entry, SkipReplayCheck: true})
}

// describeHistories gives the facts for erasing from the secondary's schemas.
func (r *Runner) describeHistories(ctx context.Context, secondary *catalog.Dataset, purpose catalog.Purpose, names []string) (planner.Facts, error) {
	facts := planner.Facts{Columns: map[planner.RelationID][]planner.Column{}}
	_, engine, err := r.Engines.For(secondary, purpose)
	for _, schema := range secondary.Schemas {
		if err == nil && slices.Contains(names, schema.Name) {
			facts.Columns[planner.HistoryOf(schema)], err = engine.Describe(ctx, planner.HistoryOf(schema))
		}
	}
	return facts, err
}

func (r *Runner) applyOnSecondary(ctx context.Context, purpose catalog.Purpose, job *dialect.Job) (err error) {
	executor, engine, err := r.Engines.For(job.Plan.Dataset, purpose)
	if err != nil {
		return err
	}
	grant, err := r.scheduler.Acquire(ctx, scheduler.Request{Since: time.Now(), Executor: executor, Locks: locksFor(engine, job.Plan), Finishing: true})
	if err != nil {
		return err
	}
	defer func() { grant.Release(err) }()
	job.Entry.Result.Executor, job.Entry.Result.ActionResults = executor.Name, job.Plan.Results()
	job.Source, job.Locks, job.Progress = &rowSource{runner: r, job: job}, grant, replicationProgress{grant}
	_, err = engine.Apply(dialect.WithLockWaitHook(ctx, grant.WaitsInDatabase), job)
	return err
}

// replicationProgress leaves the transaction's status in its post-commit phase.
type replicationProgress struct{ grant *scheduler.Grant }

func (p replicationProgress) Reached(txn.Phase, string) { p.grant.ExecutorIsUp() }

// fillCursor names the secondary's note of how far deploy has filled it. Triggers keep theirs on the primary.
const fillCursor = "filled"

// filled is that note. Its JSON is a stored format.
type filled struct {
	Deployment int64    `json:"deployment"`
	Schemas    []string `json:"schemas"`
}

// FillSecondary gives the secondary the history that no transaction will replicate: that of schemas which are new to it or,
// if the primary has had a deployment without it, all. deployment is the number of the primary's.
func (r *Runner) FillSecondary(ctx context.Context, primary *catalog.Dataset, deployment int64) error {
	secondary := primary.Secondary
	reader, err := primary.Executor(catalog.ForDeployment)
	if err != nil {
		return err
	}
	_, engine, err := r.Engines.For(secondary, catalog.ForDeployment)
	if err != nil {
		return err
	}
	stored, err := engine.Cursor(ctx, secondary, fillCursor)
	if err != nil {
		return err
	}
	var last filled
	if json.Unmarshal([]byte(stored), &last) != nil || last.Deployment < deployment-1 || last.Deployment > deployment {
		last = filled{}
	}
	note, err := json.Marshal(filled{deployment, secondary.SchemaNames()})
	if err != nil || string(note) == stored {
		return err
	}
	missing := slices.DeleteFunc(secondary.SchemaNames(), func(name string) bool { return slices.Contains(last.Schemas, name) })
	facts, err := r.describeHistories(ctx, secondary, catalog.ForDeployment, missing)
	if err != nil {
		return err
	}
	plan, err := planner.Replicate(primary, reader, missing, missing, "", facts)
	if err != nil {
		return err
	}
	id := "deploy-" + uuid.NewString()
	result := txn.Result{ID: id, Dataset: secondary.Names(), Status: txn.Succeeded, StartedAt: txn.Now()}
	return r.applyOnSecondary(ctx, catalog.ForDeployment, &dialect.Job{
		Plan: plan, Entry: dialect.Entry{Message: id, Result: result}, Cursors: []dialect.CursorMove{{Name: fillCursor, From: stored, To: string(note)}},
	})
}
