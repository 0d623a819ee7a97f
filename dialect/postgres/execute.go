package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// Once a transaction holds its tables, a frozen worker must not keep them from the others.
const (
	idleWhileLocking   = "20s"
	idleWhileExporting = "10min"
)

// execute locks the tables and runs the blocks, one for each run of jobs that share it. It gives the report of every write in order.
func (a *attempt) execute(ctx context.Context) ([]writeReport, error) {
	batch, err := a.lockTables(ctx)
	if err != nil {
		return nil, err
	}
	for n, t := range a.jobs {
		if t.UploadCheck != nil && (n == 0 || t.UploadCheck != a.jobs[n-1].UploadCheck) {
			queueUploadCheck(batch, t.Job)
		}
		if t.reusesID {
			batch.Queue("DELETE FROM "+own(t.Plan.Dataset, rejectsTable)+" WHERE transaction_id = $1", t.Entry.Result.ID)
		}
		for _, move := range t.Cursors {
			queueCursorMove(batch, t.Plan.Dataset, move)
		}
		a.calls = a.calls || slices.ContainsFunc(t.Plan.Steps, func(s planner.Step) bool { return s.Call != nil })
	}
	done := a.queueBlocks(batch)
	if plan := a.jobs[0].Plan; slices.ContainsFunc(a.jobs, (*stagedJob).mayBeLarge) && len(plan.Written) > 0 && !plan.DryRun {
		defer a.engine.keepWALWriterAwake(ctx)()
	}
	if err := a.send(ctx, batch); err != nil {
		return nil, a.explain(err, done.blocks)
	}
	a.noteUpdateShare(done.reports)
	return done.reports, nil
}

// lockTables gives a batch after which the attempt has its tables, and its isolation.
func (a *attempt) lockTables(ctx context.Context) (*pgx.Batch, error) {
	plan := a.jobs[0].Plan
	batch := &pgx.Batch{}
	batch.Queue(tuning(a.jobs))
	keys := tableKeys(plan)
	if job := a.jobs[0].Job; job.UploadCheck != nil {
		keys = append(keys, feedKey(job))
	}
	batch.Queue(lockAll("pg_advisory_xact_lock", keys))
	if !a.isolation.snapshot {
		return batch, nil
	}
	err := a.send(ctx, batch)
	if err == nil {
		a.keys = append(a.keys, keys...)
		a.isolation.exclusive, err = a.beginSnapshot(ctx, snapshotFor(plan, a.infos, a.isolation))
	}
	batch = &pgx.Batch{}
	batch.Queue(tuning(a.jobs))
	return batch, classify(err)
}

// explain classifies the error of a batch in which so many blocks had finished, and places it in its action.
func (a *attempt) explain(err error, finished int) error {
	refusal, fromServer := errors.AsType[*pgconn.PgError](err)
	t := a.jobs[0]
	if !fromServer || txn.ReasonOf(classify(err)).Outage() || len(a.jobs) > 1 || refusal.Code == cursorMoved || finished == len(t.blocks) {
		return classify(err)
	}
	index, found := t.blocks[finished].stepOf(err)
	if !found {
		return classify(err)
	}
	step := t.Plan.Steps[index]
	// One statement may have written all of the action's tables.
	for _, other := range t.Plan.Steps {
		if other.Action == step.Action && other.Write != nil && other.Write.Target.Table.Name == refusal.TableName {
			step = other
		}
	}
	if step.Write != nil && refusal.Code == uniqueViolation {
		return txn.InAction(step.Action, uniqueFailure(refusal, step.Write, a.infos.of(step.Write.Target.Table), a.isolation.exclusive))
	}
	return rowError(step, refusal)
}

// mayBeLarge is false if the job reads and writes no more rows than travel with its block.
func (t *stagedJob) mayBeLarge() bool {
	for i, step := range t.Plan.Steps {
		if t.inputs[i] == nil || t.inputs[i].table != "" || step.Write.DeleteMissing != nil {
			return true
		}
	}
	return false
}

// tuning is the settings under which the blocks run.
func tuning(jobs []*stagedJob) string {
	exports := slices.ContainsFunc(jobs, func(t *stagedJob) bool {
		return slices.ContainsFunc(t.Plan.Steps, func(s planner.Step) bool { return s.Export != nil })
	})
	settings := []string{"set_config('idle_in_transaction_session_timeout', '" + idleWhileLocking + "', true)"}
	if exports {
		settings = []string{"set_config('idle_in_transaction_session_timeout', '" + idleWhileExporting + "', true)", "set_config('cursor_tuple_fraction', '1', true)"}
	}
	if slices.ContainsFunc(jobs, (*stagedJob).mayBeLarge) {
		settings = append(settings, "set_config('work_mem', greatest(pg_size_bytes(current_setting('work_mem')) / 1024, 131072) || 'kB', true)")
	} else if len(jobs) > 1 {
		settings = append(settings, "set_config('plan_cache_mode', 'force_generic_plan', true)")
	}
	return "SELECT " + strings.Join(settings, ", ")
}
