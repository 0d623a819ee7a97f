package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/export"
	"github.com/depot/depot/internal/txn"
)

func (x *exporter) newClaim(pending pendingExport) export.Claim {
	owner := export.Owner{Dataset: x.dataset.ID, Transaction: x.draft.Result.ID, Message: x.draft.Message, Started: x.draft.Result.StartedAt.UnixMilli()}
	claim := export.NewClaim(pending.spec(), owner, pending.Claim)
	x.claims = append(x.claims, claim)
	return claim
}

// hasID reports whether a claim is of any delivery of this transaction's id. The ledger lets only one of those commit.
func (x *exporter) hasID(claim export.Claim) bool {
	return claim.Owner.Dataset == x.dataset.ID && claim.Owner.Transaction == x.draft.Result.ID
}

// claimFolders gives the attempt its exports' folders, and notes the claims in the job's entry.
// While another export is in the way, the error is txn.Busy.
func (x *exporter) claimFolders(ctx context.Context, job *dialect.Job) error {
	work, err := postCommitWorkOf(job.Entry)
	if err != nil || len(work.Exports) == 0 {
		return err
	}
	if err := x.clearFolders(ctx, work.Exports); err != nil {
		return err
	}
	// Other exports judge a claim by its owner's status row. Without one they are refused, which is safe.
	_, _ = x.engine.Report(ctx, x.dataset, []dialect.Heartbeat{x.progress.heartbeat()})

	earlier := len(x.claims)
	if err := x.putClaims(ctx, work.Exports); err != nil {
		// Two exports that claimed at the same moment must not wait for each other.
		for _, claim := range x.claims[earlier:] {
			x.release(ctx, claim)
		}
		return err
	}
	x.firstAttempt = cmp.Or(x.firstAttempt, x.progress.heartbeat().State.Attempt)
	x.waitingSince = time.Time{}
	return work.storeIn(&job.Entry)
}

func (x *exporter) putClaims(ctx context.Context, exports []pendingExport) error {
	store := x.runner.Store
	for i := range exports {
		claim := x.newClaim(exports[i])
		if err := claim.Put(ctx, store); err != nil {
			return txn.InAction(exports[i].Action, err)
		}
		exports[i].Claim = claim.ID
	}
	if err := x.clearFolders(ctx, exports); err != nil {
		return err
	}
	// A claim goes only once its files are in view, so looking in this order finds one or the other.
	for _, pending := range exports {
		if err := export.Check(ctx, store, pending.spec()); err != nil {
			return txn.InAction(pending.Action, err)
		}
	}
	return nil
}

// clearFolders fails unless no other transaction can still bring files to the folders that have to be empty.
func (x *exporter) clearFolders(ctx context.Context, exports []pendingExport) error {
	for _, pending := range exports {
		if pending.Options.Overwrite {
			continue
		}
		found, err := export.Claims(ctx, x.runner.Store, pending.URI)
		if err != nil {
			return txn.InAction(pending.Action, err)
		}
		for _, claim := range slices.DeleteFunc(found, x.hasID) {
			if err := x.takeOver(ctx, claim); err != nil {
				return txn.InAction(pending.Action, x.limitWait(claim, err))
			}
		}
	}
	return nil
}

// limitWait ends a wait that has outlasted worker.timeout.
func (x *exporter) limitWait(claim export.Claim, err error) error {
	if txn.ReasonOf(err) != txn.Busy {
		return err
	}
	if x.waitingSince.IsZero() {
		x.waitingSince = time.Now()
	}
	if limit := x.runner.Catalog.Worker.Timeout.Duration; time.Since(x.waitingSince) > limit {
		return txn.Errorf(txn.ExportExists, "After %s, %s is still exporting to %s: export to another folder", limit, ownerOf(claim), claim.Folder)
	}
	return err
}

// releaseClaims removes this delivery's claims and hidden files, and those of the id's other deliveries that dead picks.
// Any export that counts has been promoted by now.
func (x *exporter) releaseClaims(ctx context.Context, dead func(export.Owner) bool) {
	if x.unrecorded {
		return
	}
	for _, folder := range x.folders {
		found, err := export.Claims(ctx, x.runner.Store, folder)
		if err != nil {
			x.log.Warn("earlier attempts' hidden files could not be looked for", "folder", folder)
		}
		others := slices.DeleteFunc(found, func(c export.Claim) bool {
			return !x.hasID(c) || !dead(c.Owner) || slices.Contains(x.claims, c)
		})
		own := slices.DeleteFunc(slices.Clone(x.claims), func(c export.Claim) bool { return c.Folder != folder })
		x.release(ctx, slices.Concat(own, others)...)
	}
}

// releaseUnrecorded is for an outcome that the ledger did not take. Only a sole attempt that failed outright is then
// known not to have committed. Any other's claims stay, since the ledger may name their files.
func (x *exporter) releaseUnrecorded(ctx context.Context, failure *txn.Error, attempt int) {
	failedOutright := failure != nil && !slices.Contains([]txn.Code{txn.Timeout, txn.Internal, txn.RetriesExhausted}, failure.Code)
	if failedOutright && x.firstAttempt == attempt {
		for _, claim := range x.claims {
			x.release(ctx, claim)
		}
	}
	x.unrecorded = true
}

func (x *exporter) release(ctx context.Context, claims ...export.Claim) {
	if err := export.Release(ctx, x.runner.Store, claims...); err != nil && !errors.Is(err, context.Canceled) {
		x.log.Warn("an export's hidden files could not be removed", "folder", claims[0].Folder)
	}
}
