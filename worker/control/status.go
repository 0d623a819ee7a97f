package control

import (
	"context"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/runner"
)

// Status is a transaction's result or, until it has one, its state. It is false for an id that is not known.
func (c Control) Status(ctx context.Context, ref, id string) (result txn.Result, known bool, err error) {
	dataset, engine, err := c.open(ref)
	if err != nil || !txn.ValidID(id) {
		return result, false, err
	}
	state, err := engine.Lookup(ctx, dataset, id)
	result, known = state.Result()
	if known {
		result.Dataset = dataset.Names()
	}
	return result, known, err
}

// Cancel stops the id's current or next attempt, unless that commits first.
func (c Control) Cancel(ctx context.Context, ref, id string) error {
	if !txn.ValidID(id) {
		return txn.Errorf(txn.InvalidRequest, "%s is not a transaction id", txn.Quote(id))
	}
	dataset, engine, err := c.open(ref)
	if err != nil {
		return err
	}
	return engine.Cancel(ctx, dataset, id)
}

// Announce shows the id as PENDING. It goes before the message is sent, so that no outcome can come first.
func (c Control) Announce(ctx context.Context, request txn.Request) error {
	dataset, engine, err := c.open(request.Dataset.ID)
	if err != nil {
		return err
	}
	return engine.Announce(ctx, dataset, request)
}

// Withdraw undoes Announce, for a message that could not be sent.
func (c Control) Withdraw(ctx context.Context, request txn.Request) error {
	dataset, engine, err := c.open(request.Dataset.ID)
	if err != nil {
		return err
	}
	return engine.Withdraw(ctx, dataset, request.ID)
}

// CheckID fails with ID_CONFLICT if other actions have succeeded under the request's id, or are still to run under it.
func (c Control) CheckID(ctx context.Context, request txn.Request) error {
	dataset, engine, err := c.open(request.Dataset.ID)
	if err != nil {
		return err
	}
	fingerprint, err := request.Fingerprint()
	if err != nil {
		return err
	}
	state, err := engine.Lookup(ctx, dataset, request.ID)
	result, _ := state.Result()
	switch entry, row := state.Entry, state.Row; {
	case err != nil:
		return err
	case entry != nil && entry.Result.Status == txn.Succeeded && entry.IsFinalFor("", c.runner.RetentionCutoff()) && entry.Fingerprint != fingerprint:
		return runner.IDConflict()
	case row != nil && !result.Status.Final() && row.Fingerprint != "" && row.Fingerprint != fingerprint:
		return txn.Errorf(txn.IDConflict, "A transaction with this id and other actions is %s: give this one a new id", result.Status)
	}
	return nil
}
