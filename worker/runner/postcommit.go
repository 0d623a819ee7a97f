package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/export"
	"github.com/depot/depot/internal/txn"
)

// postCommitWork is what is left to do after the commit. It is stored with the result, and whichever delivery finds it
// there does it before publishing, so each part is safe to repeat and to do twice at once. Its JSON is a stored format.
type postCommitWork struct {
	Exports []pendingExport `json:"exports,omitempty"`
	// Replicate is the schemas whose changes the secondary has yet to get.
	Replicate []string `json:"carryOver,omitempty"`
	// Erase is those of them that had an ERASE.
	Erase []string `json:"erase,omitempty"`
}

func postCommitWorkOf(entry dialect.Entry) (work postCommitWork, err error) {
	if entry.PostCommit != nil {
		err = json.Unmarshal(entry.PostCommit, &work)
	}
	return work, err
}

func (w *postCommitWork) exportOf(action int) *pendingExport {
	return &w.Exports[slices.IndexFunc(w.Exports, func(p pendingExport) bool { return p.Action == action })]
}

func (w *postCommitWork) storeIn(entry *dialect.Entry) (err error) {
	entry.PostCommit = nil
	if len(w.Exports)+len(w.Replicate) > 0 {
		entry.PostCommit, err = json.Marshal(w)
	}
	return err
}

// planPostCommit notes in the job's entry what is to follow its commit.
func (t *transaction) planPostCommit(ctx context.Context, job *dialect.Job) (err error) {
	var work postCommitWork
	work.Exports, err = t.exporter.plan(ctx, job.Plan)
	if err != nil || t.Request.DryRun {
		return err
	}
	if t.dataset.Secondary != nil {
		work.Erase = job.Plan.Erased()
		for _, schema := range job.Plan.Written {
			work.Replicate = append(work.Replicate, schema.Name)
		}
	}
	return work.storeIn(&job.Entry)
}

// postCommit does the work that the ledger's entry has left, and gives this delivery's result.
func (t *transaction) postCommit(ctx context.Context, entry dialect.Entry) (txn.Result, error) {
	if t.isOwnCommit(entry) {
		entry.Result.Replayed = false
	}
	isOwnMessage := func(owner export.Owner) bool { return owner.Message == t.Message }
	if t.conflictsWith(entry) {
		t.exporter.releaseClaims(ctx, isOwnMessage)
		return t.entryFor(cmp.Or(t.Refusal, error(IDConflict()))).Result, nil
	}
	replayed := entry.Result.Replayed
	for entry.PostCommit != nil {
		err := t.retryUntilDone(ctx, func(ctx context.Context) error {
			amended, err := t.advance(ctx, entry)
			if err == nil {
				amended, err = t.engine.Amend(ctx, t.dataset, amended)
			}
			if err == nil {
				entry = amended
			}
			return err
		})
		if err != nil {
			return txn.Result{}, fmt.Errorf("transaction %s has committed, and sending it again with that id finishes its post-commit work: %w", txn.Quote(t.Request.ID), err)
		}
	}
	// A success is final. Any other outcome binds only its own message, and the id's other messages may yet commit.
	t.exporter.releaseClaims(ctx, func(owner export.Owner) bool { return entry.Result.Status == txn.Succeeded || isOwnMessage(owner) })
	entry.Result.Replayed, entry.Result.Context = replayed, t.Request.Context
	return entry.Result, nil
}

// advance does as much of the work as it can before the entry has to be amended, and gives the amendment.
// Files are promoted only once the ledger names them, so two deliveries cannot each bring their own into view.
func (t *transaction) advance(ctx context.Context, entry dialect.Entry) (dialect.Entry, error) {
	t.progress.enter(txn.PhasePostCommit)
	work, err := postCommitWorkOf(entry)
	if err != nil {
		return entry, err
	}
	for _, pending := range work.Exports {
		if pending.Staged == nil {
			return t.exporter.writeBuffered(ctx, entry, pending.Action)
		}
	}
	for _, pending := range work.Exports {
		if err := export.Promote(ctx, t.runner.Store, *pending.Staged); err != nil {
			return entry, err
		}
	}
	if len(work.Replicate) > 0 && t.dataset.Secondary != nil {
		if err := t.runner.replicate(ctx, t.dataset, t.executor, entry, work); err != nil {
			return entry, err
		}
	}
	entry.PostCommit = nil
	return entry, nil
}
