package runner

import (
	"context"
	"fmt"

	"golang.org/x/sync/singleflight"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// makePlan gathers the facts that the planner needs.
func (t *transaction) makePlan(ctx context.Context, files listing) (_ *planner.Plan, err error) {
	if t.prepared != nil {
		return t.prepared.plan.WithData(t.Request.Actions[0].Data), nil
	}
	facts := planner.Facts{Files: map[int][]planner.FileSet{}, Columns: map[planner.RelationID][]planner.Column{}}
	for action, sets := range files.byAction {
		for _, set := range sets {
			found := planner.FileSet{Schema: set.Schema, Applied: set.applied, Later: set.later}
			for _, object := range set.Objects {
				found.URIs = append(found.URIs, object.URI)
			}
			facts.Files[action] = append(facts.Files[action], found)
		}
	}
	for _, unknown := range t.intent.RelationsToDescribe(facts.Files) {
		engine, err := t.runner.Engines.Get(unknown.Executor)
		if err == nil {
			facts.Columns[unknown.Relation], err = t.runner.describer.describe(ctx, engine, unknown)
		}
		if err != nil && (!unknown.Optional || !txn.HasCode(err, txn.NotDeployed)) {
			return nil, txn.InAction(unknown.Action, err)
		}
	}
	facts.Cursors, err = t.readCursors(ctx)
	if err != nil {
		return nil, err
	}
	facts.Reverts, err = t.readReverted(ctx)
	if err != nil {
		return nil, err
	}
	return t.intent.Plan(facts)
}

// plan gives the job of one attempt.
func (t *transaction) plan(ctx context.Context, files listing) (*dialect.Job, error) {
	plan, err := t.makePlan(ctx, files)
	if err != nil {
		return nil, err
	}
	job := &dialect.Job{
		Plan: plan, Entry: t.draft, Cutoff: t.runner.RetentionCutoff(), Conflicts: t.attempts.conflicts, Pinned: t.Feed != nil,
		Exports: t.exporter, BatchLimits: t.engine.Capabilities().Batch, UploadCheck: files.fed.Check, IsRetry: t.attempts.number > 1,
	}
	if files.fed.Cursor != nil {
		job.Cursors = append(job.Cursors, *files.fed.Cursor)
	}
	for _, cursor := range plan.Cursors {
		job.Cursors = append(job.Cursors, dialect.CursorMove{Name: cursor.Name, From: cursor.From, To: cursor.To})
	}
	job.Source = &rowSource{runner: t.runner, dataset: t.dataset, job: job, files: files, meter: t.Meter, decoded: t.decodeAhead(plan)}
	if t.Request.DryRun {
		job.Exports = discardedExports{}
	}
	job.Entry.Uploads = files.fed.Uploads
	files.cursors.addTo(job)
	job.Entry.Result.Status, job.Entry.Result.ActionResults = txn.Succeeded, plan.Results()
	return job, t.planPostCommit(ctx, job)
}

// describer lets the transactions that ask about a table at the same moment share one answer.
type describer struct{ calls singleflight.Group }

func (d *describer) describe(ctx context.Context, engine dialect.Inspector, unknown planner.DescribeRequest) ([]planner.Column, error) {
	if unknown.Relation.IsQuery() {
		return engine.Describe(ctx, unknown.Relation) // It may wait for locks, and so must stay its caller's to cancel.
	}
	key := fmt.Sprintf("%p %p %s", unknown.Executor, unknown.Relation.Schema, unknown.Relation.Table)
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case answer := <-d.calls.DoChan(key, func() (any, error) { return engine.Describe(context.WithoutCancel(ctx), unknown.Relation) }):
		if failure, ok := answer.Err.(*txn.Error); ok { //nolint:errorlint // Each caller adds its own place to a copy.
			return nil, new(*failure)
		}
		return answer.Val.([]planner.Column), answer.Err
	}
}
