package runner

import (
	"context"
	"slices"
	"strings"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/worker/scheduler"
)

// maxSharedBytes is the most inline data with which a transaction still shares a commit.
const maxSharedBytes = 64 << 10

// isInline reports whether all of the transaction's rows came with it. It then has nothing to list or download.
func (t *transaction) isInline() bool {
	return t.Feed == nil && !slices.ContainsFunc(t.Request.Actions, func(a txn.Action) bool { return a.Data == nil })
}

// mayShareCommit is true of a few inline rows, whose time goes on round trips, query planning and the commit.
func (t *transaction) mayShareCommit() bool {
	size := 0
	for _, action := range t.Request.Actions {
		size += len(action.Data)
	}
	return t.isInline() && size <= maxSharedBytes && t.engine.Capabilities().GroupCommit && t.attempts.number == 1
}

// acquire waits for the scheduler, and shows the wait as the transaction's progress.
func (t *transaction) acquire(ctx context.Context, request scheduler.Request) (*scheduler.Grant, error) {
	request.Since = t.arrived
	t.progress.waitFor(request.Locks, "")
	return t.runner.scheduler.Acquire(ctx, request)
}

// lockFoldersAndFeed makes this process run its exports to one folder, and one trigger's transactions, in order.
// It gives a refused transaction's refusal.
func (t *transaction) lockFoldersAndFeed(ctx context.Context) (unlock func(), err error) {
	locks := slices.Clone(t.exporter.folders)
	if t.Feed != nil {
		locks = append(locks, "trigger "+t.Feed.Name())
	}
	if t.refusal != nil || len(locks) == 0 {
		return func() {}, t.refusal
	}
	grant, err := t.acquire(ctx, scheduler.Request{Locks: locks, NoSlot: true})
	if err != nil {
		return func() {}, err
	}
	return func() { grant.Release(nil) }, nil
}

// withPlanningSlot bounds how many transactions list files and describe tables at once. It locks no table.
func (t *transaction) withPlanningSlot(ctx context.Context, limit *timeLimit, work func(context.Context) error) (err error) {
	if t.isInline() {
		return work(ctx)
	}
	resume := limit.pause()
	grant, err := t.acquire(ctx, scheduler.Request{Executor: t.executor, Reads: t.sourceNames()})
	resume()
	if err != nil {
		return err
	}
	defer func() { grant.Release(err) }()
	t.progress.enter(txn.PhasePlan)
	return work(dialect.WithLockWaitHook(ctx, grant.WaitsInDatabase))
}

// sourceNames stands for the tables that the transaction reads.
func (t *transaction) sourceNames() string {
	var names []string
	for _, action := range t.intent.Actions {
		if source := action.SourceRelation(); source != nil {
			names = append(names, t.dataset.Name+"/"+action.SourceDatasetID+"/"+source.String())
		}
	}
	return strings.Join(names, " ")
}

// acquireAndApply waits for a slot and the plan's tables, and has the engine stage the rows, run the plan and commit.
func (t *transaction) acquireAndApply(ctx context.Context, limit *timeLimit, job *dialect.Job, share bool) (entry dialect.Entry, err error) {
	request := scheduler.Request{Executor: t.executor, Locks: locksFor(t.engine, job.Plan), Downloads: downloads(job.Plan), Reads: t.sourceNames()}
	running := &runningJob{progress: t.progress, limit: limit}
	job.Locks, job.Progress = running, running
	if share {
		request.Member = scheduler.NewMember(ctx, job)
	}
	resume := limit.pause()
	running.grant, err = t.acquire(ctx, request)
	resume()
	if err != nil {
		return entry, err
	}
	defer func() { running.grant.Release(err) }()
	ctx = dialect.WithLockWaitHook(ctx, running.grant.WaitsInDatabase)

	if err := t.exporter.claimFolders(ctx, job); err != nil {
		return entry, err
	}
	err = job.Source.(*rowSource).withSnapshots(ctx, job.Plan, func() (err error) {
		if err := t.exporter.writeRemoteExports(ctx, job); err != nil {
			return err
		}
		entry, err = running.grant.Apply(ctx, t.engine, job)
		return err
	})
	return entry, err
}

// locksFor names what the plan writes.
func locksFor(engine dialect.Engine, plan *planner.Plan) (locks []string) {
	for _, schema := range plan.Written {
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
	return slices.ContainsFunc(slices.Concat(plan.Steps, plan.RemoteExports), func(step planner.Step) bool {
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
