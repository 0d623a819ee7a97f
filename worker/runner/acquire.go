package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/worker/scheduler"
)

// maxSharedBytes is the most inline data, and the largest file of a feed, with which a transaction still shares a commit.
const maxSharedBytes = 64 << 10

// isInline reports whether all of the transaction's rows came with it. It then has nothing to list or download.
func (t *transaction) isInline() bool {
	return t.Feed == nil && !slices.ContainsFunc(t.Request.Actions, func(a txn.Action) bool { return a.Data == nil })
}

// mayShareCommit is true of a few inline rows, whose time goes on round trips, query planning and the commit.
func (t *transaction) mayShareCommit() bool {
	return t.isInline() && !t.Request.DryRun && inlineBytes(t.Request) <= maxSharedBytes && t.engine.Capabilities().GroupCommit && t.attempts.number == 1
}

func inlineBytes(request txn.Request) (size int) {
	for _, action := range request.Actions {
		size += len(action.Data)
	}
	return size
}

// acquire waits for the scheduler, and shows the wait as the transaction's progress.
func (t *transaction) acquire(ctx context.Context, request scheduler.Request) (*scheduler.Grant, error) {
	request.Since = cmp.Or(request.Since, t.arrived)
	t.progress.waitFor(request.Locks, "")
	return t.runner.scheduler.Acquire(ctx, request)
}

// withSlot bounds how many transactions read the ledger, list files and describe tables at once. It locks no table.
func (t *transaction) withSlot(ctx context.Context, limit *timeLimit, reads []string, work func(context.Context) error) (err error) {
	resume := limit.pause()
	grant, err := t.acquire(ctx, scheduler.Request{Executor: t.executor, Reads: reads})
	resume()
	if err != nil {
		return err
	}
	defer func() { grant.Release(err) }()
	t.progress.enter(txn.PhasePlan)
	return work(dialect.WithLockWaitHook(ctx, grant.WaitsInDatabase))
}

// sourceNames names the tables that the transaction reads, as lockFor names a table that is written.
func (t *transaction) sourceNames() (names []string) {
	for _, action := range t.intent.Actions {
		source := action.SourceRelation()
		if source == nil {
			continue
		}
		dataset, name := t.dataset, source.Table.String()
		if source.Schema != nil {
			dataset = source.Schema.Dataset
		}
		if source.IsQuery() {
			name = dataset.Name + "/" + source.String()
		}
		names = append(names, dataset.Location.Name+"/"+name)
	}
	return names
}

// acquireAndApply waits for a slot and the plan's tables, and has the engine stage the rows, run the plan and commit.
func (t *transaction) acquireAndApply(ctx context.Context, limit *timeLimit, job *dialect.Job, share bool) (entry *dialect.Entry, err error) {
	request := scheduler.Request{Executor: t.executor, Locks: locksFor(t.engine, job.Plan), Downloads: downloads(job.Plan), Reads: t.sourceNames()}
	running := &runningJob{progress: t.progress, limit: limit}
	job.Locks, job.Progress = running, running
	if share {
		request.Member = scheduler.NewMember(ctx, job)
	}
	var replay *dialect.Entry
	running.grant, replay, err = t.acquireUnlessReplay(ctx, limit, request)
	if err != nil {
		return entry, err
	} else if replay != nil {
		return replay, nil
	}
	defer func() { running.grant.Release(err) }()
	ctx = dialect.WithLockWaitHook(ctx, running.grant.WaitsInDatabase)

	if err := t.exporter.claimFolders(ctx, job); err != nil {
		return entry, err
	}
	err = job.Source.(*rowSource).withSnapshots(ctx, job.Plan, func() (err error) {
		if err := t.readOtherLocations(ctx, job); err != nil {
			return err
		}
		entry, err = running.grant.Apply(ctx, t.engine, job)
		if refused, ok := errors.AsType[*dialect.RowFailure](err); ok {
			defer limit.pause()()
			t.locate(ctx, job, refused)
		}
		return err
	})
	return entry, err
}

// readOtherLocations comes before the job is applied, so that no table is held while they are read.
func (t *transaction) readOtherLocations(ctx context.Context, job *dialect.Job) (err error) {
	for _, step := range job.Plan.RemoteReads {
		t.progress.enter(txn.PhaseStage)
		if step.Assert != nil {
			err = step.Assert.Check(job.Source.Rows(ctx, step))
		} else {
			job.Entry, err = job.Exports.Write(ctx, job.Entry, step, job.Source.Rows(ctx, step))
		}
		if err != nil {
			return txn.InAction(step.Action, err)
		}
	}
	return nil
}

// acquireUnlessReplay gives a grant or a replay. Inline rows skip the replay check, which becomes worth its round trip
// once they are behind a lock in the database.
func (t *transaction) acquireUnlessReplay(ctx context.Context, limit *timeLimit, request scheduler.Request) (*scheduler.Grant, *dialect.Entry, error) {
	acquire := func(failIfBlocked bool) (*scheduler.Grant, error) {
		defer limit.pause()()
		request.FailIfBlocked = failIfBlocked
		return t.acquire(ctx, request)
	}
	grant, err := acquire(t.isInline())
	if !errors.Is(err, scheduler.ErrBlocked) {
		return grant, nil, err
	}
	if replay, err := t.findReplay(ctx, limit); replay != nil || err != nil {
		return nil, replay, err
	}
	grant, err = acquire(false)
	return grant, nil, err
}

// locksFor names what the plan writes or checks.
func locksFor(engine dialect.Engine, plan *planner.Plan) (locks []string) {
	for _, schema := range plan.Locked {
		locks = append(locks, lockFor(engine, schema))
	}
	return slices.Compact(locks)
}

func lockFor(engine dialect.Engine, schema *catalog.Schema) string {
	location := schema.Dataset.Location.Name + "/"
	if engine.Capabilities().LocksDataset {
		return location + schema.Dataset.SQLName
	}
	return location + schema.Table.String()
}

func downloads(plan *planner.Plan) bool {
	return slices.ContainsFunc(slices.Concat(plan.Steps, plan.RemoteReads), func(step planner.Step) bool {
		input := step.Input()
		return input != nil && (len(input.Files) > 0 || input.Remote != nil)
	})
}

// runningJob passes what the engine says of a job on to the scheduler and to the transaction's status.
type runningJob struct {
	grant    *scheduler.Grant
	progress *progress
	limit    *timeLimit
	query    string
}

// Reached implements dialect.ProgressSink.
func (j *runningJob) Reached(phase txn.Phase, query string) {
	j.query = query
	j.progress.runAs(phase, query)
}

// LockTables implements dialect.TableLocker. An engine calls it for a batch's leader only.
func (j *runningJob) LockTables(ctx context.Context) error {
	j.grant.ExecutorIsUp()
	if !j.grant.Downloads {
		return nil
	}
	defer j.limit.pause()()
	j.progress.waitFor(j.grant.Locks, j.query)
	return j.grant.LockTables(ctx)
}
