package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/export"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// followUp is the work that is left after the commit. It is stored with the result, and whichever delivery finds it
// there does it before publishing, so each part is safe to repeat and to do twice at once. Its JSON is a stored format.
type followUp struct {
	Exports []pendingExport `json:"exports,omitempty"`
	// CarryOver is the schemas whose changes the secondary has yet to get.
	CarryOver []string `json:"carryOver,omitempty"`
}

type pendingExport struct {
	Action  int               `json:"action"`
	URI     string            `json:"uri"`
	Format  txn.Format        `json:"format"`
	Options txn.ExportOptions `json:"options"`
	Columns []value.Column    `json:"columns"`
	// Claim is the one under which the transaction committed. Notes from before there were claims have none.
	Claim export.ID `json:"claim,omitempty"`
	// Staged is nil until the files are written. Till then a dialect.Holder has the rows.
	Staged *export.Staged `json:"staged,omitzero"`
}

func (p *pendingExport) spec() export.Spec {
	return export.Spec{URI: p.URI, Format: p.Format, Options: p.Options, Columns: p.Columns}
}

func followUpOf(entry dialect.Entry) (f followUp, err error) {
	if entry.FollowUp != nil {
		err = json.Unmarshal(entry.FollowUp, &f)
	}
	return f, err
}

func (f *followUp) exportOf(action int) *pendingExport {
	return &f.Exports[slices.IndexFunc(f.Exports, func(p pendingExport) bool { return p.Action == action })]
}

func (f *followUp) storeIn(entry *dialect.Entry) (err error) {
	entry.FollowUp = nil
	if len(f.Exports)+len(f.CarryOver) > 0 {
		entry.FollowUp, err = json.Marshal(f)
	}
	return err
}

// holdExportFolders makes this process's exports to a folder take turns in order, overwrites too, which claims do not.
func (t *transaction) holdExportFolders(ctx context.Context) (release func(), err error) {
	folders := need{slotless: true}
	for _, action := range t.Request.Actions {
		if action.Operation == txn.Export {
			folders.tables = append(folders.tables, storage.Folder(action.LocationURI))
		}
	}
	if len(folders.tables) == 0 {
		return func() {}, nil
	}
	turn, err := t.waitForTurn(ctx, folders)
	if err != nil {
		return func() {}, err
	}
	return func() { turn.release(nil) }, nil
}

// planFollowUp notes in the job's entry what is to follow its commit.
func (t *transaction) planFollowUp(ctx context.Context, job *dialect.Job) error {
	var f followUp
	for _, step := range slices.Concat(job.Plan.Steps, job.Plan.RemoteExports) {
		if e := step.Export; e != nil {
			pending := pendingExport{Action: step.Action, URI: e.URI, Format: e.Format, Options: e.Options, Columns: e.Input.Columns()}
			if err := export.Check(ctx, t.runner.options.Store, pending.spec()); err != nil {
				return txn.InAction(step.Action, err)
			}
			f.Exports = append(f.Exports, pending)
		}
	}
	if t.dataset.Secondary != nil {
		for _, schema := range job.Plan.Written {
			f.CarryOver = append(f.CarryOver, schema.Name)
		}
	}
	job.Export = func(step int, rows value.Rows) error {
		return t.stageExport(ctx, &job.Entry, job.Plan.Steps[step].Action, rows)
	}
	return f.storeIn(&job.Entry)
}

// stageRemoteExports comes before the job is applied, so that no table is held while another location is read.
func (t *transaction) stageRemoteExports(ctx context.Context, job *dialect.Job) error {
	for _, step := range job.Plan.RemoteExports {
		t.enter(txn.PhaseStage)
		if err := t.stageExport(ctx, &job.Entry, step.Action, t.rows(ctx, &step.Export.Input, nil)); err != nil {
			return txn.InAction(step.Action, err)
		}
	}
	return nil
}

// stageExport writes an action's files before the commit, under the attempt's claim.
func (t *transaction) stageExport(ctx context.Context, entry *dialect.Entry, action int, rows value.Rows) error {
	f, err := followUpOf(*entry)
	if err != nil {
		return err
	}
	pending := f.exportOf(action)
	claim := export.Claim{Folder: storage.Folder(pending.URI), ID: pending.Claim}
	if err := t.writeExport(ctx, entry, pending, claim, rows); err != nil {
		return err
	}
	if !claim.Overwrites() {
		if err := claim.Verify(ctx, t.runner.options.Store); err != nil {
			return err
		}
	}
	return f.storeIn(entry)
}

// stageHeld writes an action's files after the commit. Two deliveries may do so at once, so each has a claim of its own.
func (t *transaction) stageHeld(ctx context.Context, holder dialect.Holder, entry *dialect.Entry, pending *pendingExport) error {
	claim := t.newClaim(*pending)
	if err := claim.Put(ctx, t.runner.options.Store); err != nil {
		return err
	}
	return t.writeExport(ctx, entry, pending, claim, holder.Held(ctx, t.dataset, *entry, pending.Action, pending.Columns))
}

// writeExport writes the files out of sight, and notes them in pending and in the entry's result.
func (t *transaction) writeExport(ctx context.Context, entry *dialect.Entry, pending *pendingExport, claim export.Claim, rows value.Rows) error {
	staged, err := export.Write(ctx, t.runner.options.Store, pending.spec(), claim, rows)
	if err != nil {
		return err
	}
	pending.Staged, entry.Result.ActionResults[pending.Action].Export = &staged, staged.Result()
	return nil
}

// finish does the follow-up work of the entry that stands, and gives its result.
func (t *transaction) finish(ctx context.Context, entry dialect.Entry) (txn.Result, error) {
	if entry.FollowUp != nil {
		err := t.retry(ctx, untilDone, func(ctx context.Context) error {
			for entry.FollowUp != nil {
				t.enter(txn.PhasePostCommit)
				next, err := t.advance(ctx, entry)
				if err == nil {
					next, err = t.engine.Amend(ctx, t.dataset, next)
				}
				if err != nil {
					return err
				}
				entry = next
			}
			return nil
		})
		if err != nil {
			return txn.Result{}, fmt.Errorf("transaction %s has committed, and sending it again with that id finishes its follow-up work: %w", txn.Quote(t.Request.ID), err)
		}
	}
	// A success is final. Any other outcome binds only its own message, and the id's other messages may yet commit.
	t.releaseClaims(ctx, func(owner export.Owner) bool {
		return entry.Result.Status == txn.Succeeded || owner.Message == t.Message
	})
	return entry.Result, nil
}

// advance does as much of the follow-up as it can before the entry has to be amended, and gives the amendment.
// Files are promoted only once the ledger names them, so two deliveries cannot each bring their own into view.
func (t *transaction) advance(ctx context.Context, entry dialect.Entry) (dialect.Entry, error) {
	f, err := followUpOf(entry)
	if err != nil {
		return entry, err
	}
	for i, pending := range f.Exports {
		if holder, holds := t.engine.(dialect.Holder); holds && pending.Staged == nil {
			err := t.stageHeld(ctx, holder, &entry, &f.Exports[i])
			if err == nil {
				err = f.storeIn(&entry)
			} else {
				// Another delivery may have finished, and dropped the rows.
				if standing, _ := t.engine.Lookup(ctx, t.dataset, entry.Result.ID); standing.Entry != nil && standing.Entry.Revision > entry.Revision {
					return entry, nil
				}
			}
			return entry, err
		}
	}
	for _, pending := range f.Exports {
		if err := export.Promote(ctx, t.runner.options.Store, *pending.Staged); err != nil {
			return entry, err
		}
	}
	if len(f.CarryOver) > 0 && t.dataset.Secondary != nil {
		if err := t.carryOver(ctx, entry, f.CarryOver); err != nil {
			return entry, err
		}
	}
	entry.FollowUp = nil
	return entry, nil
}
