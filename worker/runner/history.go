package runner

import (
	"cmp"
	"context"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// readCursors finds where each cursor on an object's history stands. It asks for all of a source dataset's commits at
// once, so that the actions get each of its transactions whole or not at all.
func (t *transaction) readCursors(ctx context.Context) (map[int]planner.CursorFacts, error) {
	facts, readers := map[int]planner.CursorFacts{}, map[*catalog.Dataset][]int{}
	for i, action := range t.intent.Actions {
		name, ok := action.HistoryCursor()
		if !ok {
			continue
		}
		stored, err := t.engine.Cursor(ctx, t.dataset, name)
		position := stored
		if err == nil && stored == "" && action.FormerCursor() != "" {
			position, err = t.engine.Cursor(ctx, t.dataset, action.FormerCursor())
		}
		if err != nil {
			return nil, txn.InAction(i, err)
		}
		source := action.SourceRelation().Schema.Dataset
		facts[i], readers[source] = planner.CursorFacts{Stored: stored, Position: position}, append(readers[source], i)
	}
	for source, actions := range readers {
		queries := make([]planner.CommitQuery, len(actions))
		for n, i := range actions {
			queries[n] = t.intent.Actions[i].CommitsAfter(facts[i].Position)
		}
		engine, err := t.runner.Engines.Get(cmp.Or(t.intent.Actions[actions[0]].Remote(), t.executor))
		if err != nil {
			return nil, err
		}
		summaries, err := engine.Commits(ctx, source, queries)
		if err != nil {
			return nil, txn.InAction(actions[0], err)
		}
		for n, i := range actions {
			facts[i] = planner.CursorFacts{Stored: facts[i].Stored, Position: facts[i].Position, Commits: summaries[n]}
		}
	}
	return facts, nil
}

// readReverted finds what each transaction that is to be reverted wrote.
func (t *transaction) readReverted(ctx context.Context) (_ map[int]planner.RevertFacts, err error) {
	facts := map[int]planner.RevertFacts{}
	for i, action := range t.intent.Actions {
		if action.Operation != txn.Revert {
			continue
		}
		facts[i], err = writtenBy(ctx, t.engine, t.dataset, action.Transaction)
		if err != nil {
			return nil, txn.InAction(i, err)
		}
	}
	return facts, nil
}

func writtenBy(ctx context.Context, engine dialect.Engine, dataset *catalog.Dataset, id string) (planner.RevertFacts, error) {
	state, err := engine.Lookup(ctx, dataset, id)
	if err != nil {
		return nil, err
	}
	var result *txn.Result
	if state.Entry != nil {
		result = &state.Entry.Result
	}
	written, err := planner.WrittenBy(dataset, id, result)
	if err != nil || len(written) == 0 {
		return nil, err
	}
	queries := make([]planner.CommitQuery, len(written))
	for i := range written {
		queries[i] = written[i].Query
	}
	summaries, err := engine.Commits(ctx, dataset, queries)
	for i, summary := range summaries {
		written[i].Commits = summary
	}
	return written, err
}
