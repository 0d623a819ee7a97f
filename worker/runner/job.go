package runner

import (
	"context"
	"slices"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

func (t *transaction) prepare(ctx context.Context) (*dialect.Job, error) {
	return t.prepareWith(ctx, map[planner.RelationID][]planner.Column{})
}

// prepareWith gathers the facts that described lacks, has the plan made, and ties it to its files.
// It runs at each attempt, since files and tables change.
func (t *transaction) prepareWith(ctx context.Context, described map[planner.RelationID][]planner.Column) (*dialect.Job, error) {
	t.enter(txn.PhasePlan)
	job := &dialect.Job{Entry: t.draft, Horizon: t.runner.horizon(), Pinned: t.Feed != nil}
	found, err := t.findFiles(ctx, job)
	if err != nil {
		return nil, err
	}
	facts := planner.Facts{Files: map[int][]planner.FileSet{}, Columns: described}
	for action, sets := range found {
		for _, set := range sets {
			uris := dialect.Each(set.Objects, func(o storage.Object) string { return o.URI })
			facts.Files[action] = append(facts.Files[action], planner.FileSet{Schema: set.Schema, URIs: uris})
		}
	}
	for _, question := range t.intent.Unknown(facts.Files) {
		if _, known := described[question.Relation]; known {
			continue
		}
		engine, err := t.runner.Engine(question.Executor)
		if err == nil {
			described[question.Relation], err = engine.Describe(ctx, question.Relation)
		}
		if err != nil {
			return nil, txn.InAction(question.Action, err)
		}
	}
	if job.Plan, err = t.intent.Plan(facts); err != nil {
		return nil, err
	}

	job.Entry.Result.Status, job.Entry.Result.ActionResults = txn.Succeeded, job.Plan.Results()
	job.Rows = func(index int) value.Rows {
		step := job.Plan.Steps[index]
		var objects []storage.Object
		for _, set := range found[step.Action] {
			if set.Schema == step.Subject().Name {
				objects = set.Objects
			}
		}
		return t.rows(ctx, &step.Write.Input, objects)
	}
	job.Progress = func(phase txn.Phase, query string) {
		t.runner.turns.reached(t.executor)
		t.enter(phase)
		t.runsAs(query)
	}
	return job, t.planFollowUp(ctx, job)
}

// findFiles gives the files of each action that reads any. It sets the job's cursor move, if the feed has one.
func (t *transaction) findFiles(ctx context.Context, job *dialect.Job) (map[int][]storage.Set, error) {
	fed, err := t.openFeed(ctx, job)
	if err != nil {
		return nil, err
	}
	found := map[int][]storage.Set{}
	for i, action := range t.intent.Actions {
		if action.Search == nil {
			continue
		}
		search := storage.Search{
			URI: action.LocationURI, Layout: action.PathFormat, Suffix: action.InputSuffix, Pattern: action.Search.Pattern,
			DatasetID: t.dataset.ID, Schemas: t.dataset.SchemaNames(), Target: action.Target, Writable: action.Search.Writable,
		}
		if t.Feed != nil && action.LocationURI == t.Feed.URI() {
			found[i], err = search.Assign(fed)
		} else {
			found[i], err = t.runner.options.Store.Find(ctx, search)
		}
		if err != nil {
			return nil, txn.InAction(i, err)
		}
		for _, set := range found[i] {
			if action.Format == txn.DMS {
				loadFilesFirst(set.Objects)
			}
		}
	}
	return found, nil
}

func (t *transaction) openFeed(ctx context.Context, job *dialect.Job) (objects []storage.Object, err error) {
	if t.Feed == nil {
		return nil, nil
	}
	move := &dialect.CursorMove{Name: t.Feed.Cursor()}
	if move.Name != "" {
		if move.From, err = t.engine.Cursor(ctx, t.dataset, move.Name); err != nil {
			return nil, err
		}
		job.Cursor = move
	}
	objects, move.To, err = t.Feed.Open(ctx, move.From)
	return objects, err
}

// loadFilesFirst is needed because LOAD sorts after the digits with which DMS names its change files.
func loadFilesFirst(objects []storage.Object) {
	rank := func(o storage.Object) int {
		if format.IsDMSLoad(o.URI) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(objects, func(a, b storage.Object) int { return rank(a) - rank(b) })
}
