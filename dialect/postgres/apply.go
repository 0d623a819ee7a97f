package postgres

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// stagedJob is a job with its staged rows and its compiled SQL.
type stagedJob struct {
	*dialect.Job
	inputs []*staged // by step; nil where nothing is streamed
	blocks []block
	// reusesID is true if the ledger has an entry that does not answer for the job.
	reusesID bool
}

// attempt is one database transaction for jobs that write the same tables.
type attempt struct {
	*session
	jobs       []*stagedJob
	inlineRows int
	infos      tableInfos
	isolation  isolation
	// afterEachJob checks deferred constraints, so that no job of a batch passes because of a later one.
	afterEachJob string
}

// Apply implements dialect.Applier. It commits all of the jobs together, in three round trips if their inputs are small:
// claim the ids; run the blocks; store the entries and commit.
//
// It first assumes that no trigger, rule or policy skips a row. If a write changes fewer rows than planned, it starts again and verifies each write.
// It goes on doing so for those tables until a transaction has nothing skipped.
func (e *Engine) Apply(ctx context.Context, jobs ...*dialect.Job) ([]dialect.Entry, error) {
	tables := jobs[0].Plan.Written
	hadShortfall := slices.ContainsFunc(tables, func(s *catalog.Schema) bool {
		_, found := e.hadShortfall.Load(s.Table)
		return found
	})
	entries, err := e.apply(ctx, jobs, hadShortfall)
	if !hadShortfall && errors.Is(err, errShortfall) {
		hadShortfall = true
		entries, err = e.apply(ctx, jobs, true)
	}
	if hadShortfall {
		for _, schema := range tables {
			if slices.ContainsFunc(entries, hasSkipped) {
				e.hadShortfall.Store(schema.Table, true)
			} else {
				e.hadShortfall.Delete(schema.Table)
			}
		}
	}
	return entries, err
}

func hasSkipped(entry dialect.Entry) bool {
	return slices.ContainsFunc(entry.Result.ActionResults, func(a txn.ActionResult) bool { return a.Counts != nil && a.Counts.Skipped > 0 })
}

func (e *Engine) apply(ctx context.Context, jobs []*dialect.Job, hadShortfall bool) (entries []dialect.Entry, err error) {
	dataset := jobs[0].Plan.Dataset
	ids := sqlgen.Each(jobs, func(job *dialect.Job) string { return job.Entry.Result.ID })
	err = e.transact(ctx, func(ctx context.Context, s *session) error {
		states, err := s.claim(ctx, dataset, ids, true)
		if err != nil {
			return err
		}
		a := &attempt{session: s, inlineRows: e.inlineRows}
		entries = make([]dialect.Entry, len(jobs))
		var running []int
		for i, job := range jobs {
			switch idState := states[ids[i]]; {
			case job.IsReplayOf(idState.Entry):
				entries[i] = *idState.Entry
				entries[i].Result.Replayed = true
			case idState.Row != nil && idState.Row.Cancel:
				return dialect.ErrCancelled
			default:
				a.jobs = append(a.jobs, &stagedJob{Job: job, reusesID: idState.Entry != nil})
				running = append(running, i)
			}
		}
		if len(a.jobs) == 0 {
			return nil
		}
		done, err := a.run(ctx, jobs[0], hadShortfall)
		if err != nil {
			return err
		}
		for n, i := range running {
			entries[i] = done[n]
		}
		if jobs[0].Plan.DryRun {
			return s.checkDeferred(ctx)
		}
		return s.commit(ctx, dataset, done, states)
	})
	return entries, err
}

// run stages the jobs, runs their blocks, hands over their exports, and gives the entries to store.
func (a *attempt) run(ctx context.Context, leader *dialect.Job, hadShortfall bool) (_ []dialect.Entry, err error) {
	// Jobs share an attempt only if they write the same tables and read none, so the first speaks for all.
	first := a.jobs[0].Job
	if err := a.takePrecedence(ctx, first); err != nil {
		return nil, err
	}
	a.infos, err = a.inspect(ctx, first.Plan, hadShortfall || first.Conflicts > 0)
	if err == nil && len(a.jobs) > 1 {
		err = a.inspectForBatch(ctx)
	}
	if err != nil {
		return nil, err
	}
	a.isolation = chooseIsolation(first, a.infos, hadShortfall)
	backend := strconv.FormatInt(a.backend.Load(), 10)
	for n, t := range a.jobs {
		t.Progress.Reached(txn.PhaseStage, backend)
		if err := a.prepare(ctx, n, func(st *staged, rows value.Rows, table string) error { return a.stage(ctx, st, rows, table) }); err != nil {
			return nil, err
		}
	}
	if err := leader.Locks.LockTables(ctx); err != nil {
		return nil, err
	}
	for _, t := range a.jobs {
		t.Progress.Reached(txn.PhaseExecute, backend)
	}
	reports, err := a.execute(ctx)
	if err != nil {
		return nil, err
	}
	entries := make([]dialect.Entry, len(a.jobs))
	for n, t := range a.jobs {
		entries[n] = t.Entry
		if err := a.export(ctx, t.Job, &entries[n]); err != nil {
			return nil, err
		}
		reports, err = complete(&entries[n].Result, t.Plan, reports)
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// complete fills in a result from the first reports, and gives the others.
func complete(result *txn.Result, plan *planner.Plan, reports []writeReport) ([]writeReport, error) {
	var counts []txn.Counts
	for _, step := range plan.Steps {
		if step.Write == nil {
			continue
		}
		if err := sqlgen.AddPreview(result, step, sqlgen.Records(reports[0].Preview)); err != nil {
			return nil, err
		}
		counts, reports = append(counts, reports[0].Counts), reports[1:]
	}
	result.Count(counts)
	result.FinishedAt = txn.Now()
	return reports, nil
}

// export hands over the rows of the job's cursors, and notes their files in the entry. Their queries run only now, and so need UTC again.
func (a *attempt) export(ctx context.Context, t *dialect.Job, entry *dialect.Entry) (err error) {
	for i, step := range t.Plan.Steps {
		if step.Export == nil {
			continue
		}
		if err := a.exec(ctx, "SELECT "+useUTC); err != nil {
			return classify(err)
		}
		*entry, err = t.Exports.Write(ctx, *entry, step, a.exportRows(ctx, t.Plan, i))
		if err != nil {
			return txn.InAction(step.Action, err)
		}
		var batch pgx.Batch
		batch.Queue("SELECT set_config('TimeZone', $1, true)", a.zone) // for deferred triggers
		if err := a.send(ctx, &batch); err != nil {
			return classify(err)
		}
	}
	return nil
}
