package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/export"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

// takeOver gets another transaction's claim out of the way, if that one's ledger allows it.
// The error is txn.Busy while the owner is at work, and EXPORT_EXISTS if it has committed or may have.
func (x *exporter) takeOver(ctx context.Context, claim export.Claim) error {
	ended, err := x.runner.endOwner(ctx, claim)
	_, permanent := errors.AsType[*txn.Error](err)
	switch {
	case permanent:
		return txn.Errorf(txn.ExportExists, "The folder is claimed by %s, which this config cannot look up: export to another folder, "+
			"set exportOptions.overwrite or, if that transaction is gone for good, delete %s", ownerOf(claim), claim.URI())
	case errors.Is(err, dialect.ErrSuperseded):
		return stillExporting(claim) // It is the owner's package that is superseded, and perhaps not this transaction's.
	case err != nil || ended == nil:
		return err
	}
	work, err := postCommitWorkOf(*ended)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(work.Exports, func(p pendingExport) bool { return storage.Folder(p.URI) == claim.Folder }) {
		return txn.Errorf(txn.ExportExists, "The folder %s is taken by %s, which has committed. If its files do not appear, send it again "+
			"with that id. Export to another folder, or set exportOptions.overwrite", claim.Folder, ownerOf(claim))
	}
	return export.Release(ctx, x.runner.Store, claim)
}

// endOwner gives the final entry of a claim's owner. An owner that has stopped reporting is recorded as FAILED,
// so that it cannot commit if it was only paused. An overwrite gets no entry, since it may follow any export.
func (r *Runner) endOwner(ctx context.Context, claim export.Claim) (*dialect.Entry, error) {
	owner := claim.Owner
	dataset, err := r.Catalog.Dataset(owner.Dataset)
	if err != nil {
		return nil, err
	}
	engine, err := r.Engines.Any(dataset)
	if err != nil {
		return nil, err
	}
	state, err := engine.Lookup(ctx, dataset, owner.Transaction)
	switch {
	case err != nil:
		return nil, err
	case state.Entry != nil && state.Entry.IsFinalFor(owner.Message, r.RetentionCutoff()):
		return state.Entry, nil
	case state.Entry == nil && state.Row == nil && claim.Time().After(r.RetentionCutoff()):
		// An owner has a status row before it claims, so this is another database's dataset of the same name.
		return nil, txn.Errorf(txn.DatasetNotFound, "The ledger does not know the transaction")
	case state.Row != nil && !state.Row.Lapsed && state.Row.State.StartedAt.UnixMilli() == owner.Started:
		// A later delivery does not count, since it may be waiting for this transaction.
		return nil, stillExporting(claim)
	case claim.Overwrites():
		return nil, nil
	}
	result := txn.Result{
		ID: owner.Transaction, Dataset: dataset.Names(), Status: txn.Failed, StartedAt: txn.Now(), FinishedAt: txn.Now(),
		Error: txn.Errorf(txn.ExportExists, "The transaction was interrupted, and another export has taken over %s: export to another folder", claim.Folder),
	}
	if row := state.Row; row != nil && row.Message == owner.Message {
		result.StartedAt, result.Executor, result.Tags = row.State.StartedAt, row.State.Executor, row.State.Tags
	}
	entry, err := engine.Record(ctx, dataset, dialect.Entry{Message: owner.Message, Result: result}, r.RetentionCutoff())
	return &entry, err
}

func stillExporting(claim export.Claim) error {
	return txn.Transient(txn.Busy, fmt.Errorf("%s is exporting to %s", ownerOf(claim), claim.Folder))
}

func ownerOf(claim export.Claim) string {
	return fmt.Sprintf("transaction %s of dataset %s", txn.Quote(claim.Owner.Transaction), txn.Quote(claim.Owner.Dataset))
}
