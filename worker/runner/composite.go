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
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// carryOver brings the secondary to what the entry's transaction wrote on the primary.
func (t *transaction) carryOver(ctx context.Context, entry dialect.Entry, schemas []string) error {
	plan, err := planner.CarryOver(t.dataset, t.executor, schemas, entry.Result.ID)
	if err != nil {
		return err
	}
	entry.FollowUp, entry.Revision, entry.Result.Replayed = nil, 0, false
	// The secondary's ledger takes the same id, but may still hold it from before the primary's forgot it.
	// A ROLLUP that is repeated changes nothing, so the horizon lets no entry answer for it.
	return t.applyOnSecondary(ctx, catalog.ForRollup, &dialect.Job{Plan: plan, Entry: entry, Horizon: time.Now().Add(time.Hour)})
}

func (t *transaction) applyOnSecondary(ctx context.Context, purpose catalog.Purpose, job *dialect.Job) (err error) {
	executor, engine, err := t.runner.engineFor(job.Plan.Dataset, purpose)
	if err != nil {
		return err
	}
	wanted := needOf(job.Plan.Dataset, executor, job.Plan.Written)
	wanted.finishes = true
	turn, err := t.waitForTurn(ctx, wanted)
	if err != nil {
		return err
	}
	defer func() { turn.release(err) }()
	t.enter(txn.PhasePostCommit)
	job.Entry.Result.Executor, job.Entry.Result.ActionResults = executor.Name, job.Plan.Results()
	job.Rows = func(step int) value.Rows { return t.rows(ctx, &job.Plan.Steps[step].Write.Input, nil) }
	job.Progress = func(txn.Phase, string) { t.runner.turns.reached(executor) }
	_, err = engine.Apply(ctx, job)
	return err
}

// fillCursor names the secondary's note of how far deploy has filled it. Triggers keep theirs on the primary.
const fillCursor = "filled"

// filled is that note. Its JSON is a stored format.
type filled struct {
	Deployment int64    `json:"deployment"`
	Schemas    []string `json:"schemas"`
}

// fill gives the secondary the history that no transaction will carry over: that of schemas which are new to it or,
// if the primary has had a deployment without it, all.
func (t *transaction) fill(ctx context.Context, deployment int64) error {
	secondary := t.dataset.Secondary
	_, engine, err := t.runner.engineFor(secondary, catalog.ForDeployment)
	if err != nil {
		return err
	}
	move := &dialect.CursorMove{Name: fillCursor}
	if move.From, err = engine.Cursor(ctx, secondary, move.Name); err != nil {
		return err
	}
	var last filled
	if json.Unmarshal([]byte(move.From), &last) != nil || last.Deployment < deployment-1 || last.Deployment > deployment {
		last = filled{}
	}
	note, err := json.Marshal(filled{deployment, secondary.SchemaNames()})
	if move.To = string(note); err != nil || move.To == move.From {
		return err
	}
	missing := slices.DeleteFunc(secondary.SchemaNames(), func(name string) bool { return slices.Contains(last.Schemas, name) })
	plan, err := planner.CarryOver(t.dataset, t.executor, missing, "")
	if err != nil {
		return err
	}
	id := "deploy-" + uuid.NewString()
	result := txn.Result{ID: id, Dataset: secondary.Names(), Status: txn.Succeeded, StartedAt: txn.Now()}
	return t.applyOnSecondary(ctx, catalog.ForDeployment, &dialect.Job{Plan: plan, Entry: dialect.Entry{Message: id, Result: result}, Cursor: move})
}
