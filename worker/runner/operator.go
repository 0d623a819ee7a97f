package runner

import (
	"context"
	"errors"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// The methods here take a dataset's id or its name.

// Status is a transaction's result or, until it has one, its state. It is false for an id that is not known.
func (r *Runner) Status(ctx context.Context, dataset, id string) (result txn.Result, known bool, err error) {
	err = r.withLedger(dataset, func(engine dialect.Engine, d *catalog.Dataset) error {
		if !txn.ValidID(id) {
			return nil
		}
		standing, err := engine.Lookup(ctx, d, id)
		if result, known = standing.Result(); known {
			result.Dataset = d.Names()
		}
		return err
	})
	return result, known, err
}

// Recent is Status for the transactions that were last touched, the latest first.
func (r *Runner) Recent(ctx context.Context, dataset string, limit int) (results []txn.Result, err error) {
	err = r.withLedger(dataset, func(engine dialect.Engine, d *catalog.Dataset) error {
		standings, err := engine.Recent(ctx, d, limit)
		for _, standing := range standings {
			if result, known := standing.Result(); known {
				result.Dataset = d.Names()
				results = append(results, result)
			}
		}
		return err
	})
	return results, err
}

// CheckID fails with ID_CONFLICT if other actions have succeeded under the request's id, or are still to run under it.
func (r *Runner) CheckID(ctx context.Context, request txn.Request) error {
	fingerprint, err := request.Fingerprint()
	if err != nil {
		return err
	}
	return r.withLedger(request.Dataset.ID, func(engine dialect.Engine, d *catalog.Dataset) error {
		standing, err := engine.Lookup(ctx, d, request.ID)
		if err != nil {
			return err
		}
		entry := standing.Entry
		if entry != nil && entry.Result.Status == txn.Succeeded && entry.Settles("", r.horizon()) && entry.Fingerprint != fingerprint {
			return errConflict()
		}
		state, _ := standing.Result()
		if mark := standing.Mark; mark != nil && !state.Status.Final() && mark.Fingerprint != "" && mark.Fingerprint != fingerprint {
			return txn.Errorf(txn.IDConflict, "A transaction with this id and other actions is %s: give this one a new id", state.Status)
		}
		return nil
	})
}

// Cancel stops the id's current or next attempt, unless that commits first.
func (r *Runner) Cancel(ctx context.Context, dataset, id string) error {
	return r.mark(ctx, dataset, id, dialect.Engine.Cancel)
}

// Announce shows the id as PENDING. It goes before the message is sent, so that no outcome can come first.
func (r *Runner) Announce(ctx context.Context, request txn.Request) error {
	fingerprint, err := request.Fingerprint()
	if err != nil {
		return err
	}
	return r.withLedger(request.Dataset.ID, func(engine dialect.Engine, d *catalog.Dataset) error {
		return engine.Announce(ctx, d, request.ID, fingerprint)
	})
}

// Withdraw undoes Announce, for a message that could not be sent.
func (r *Runner) Withdraw(ctx context.Context, request txn.Request) error {
	return r.mark(ctx, request.Dataset.ID, request.ID, dialect.Engine.Withdraw)
}

func (r *Runner) mark(ctx context.Context, dataset, id string, change func(dialect.Engine, context.Context, *catalog.Dataset, string) error) error {
	if !txn.ValidID(id) {
		return txn.Errorf(txn.InvalidRequest, "%s is not a transaction id", txn.Quote(id))
	}
	return r.withLedger(dataset, func(engine dialect.Engine, d *catalog.Dataset) error { return change(engine, ctx, d, id) })
}

func (r *Runner) withLedger(ref string, use func(dialect.Engine, *catalog.Dataset) error) error {
	dataset, err := r.catalog.Dataset(ref)
	if err != nil {
		return err
	}
	engine, err := r.ledgerOf(dataset)
	if err != nil {
		return err
	}
	return use(engine, dataset)
}

// Forget removes from every ledger what is older than the retention.
func (r *Runner) Forget(ctx context.Context) error {
	var errs []error
	for _, dataset := range r.catalog.Datasets {
		for _, tier := range dataset.Tiers() {
			if engine, err := r.ledgerOf(tier); err == nil {
				errs = append(errs, engine.Forget(ctx, tier, r.horizon()))
			}
		}
	}
	return errors.Join(errs...)
}
