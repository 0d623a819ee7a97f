package runner

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/export"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

// claims is what one delivery has put in the folders that it exports to.
type claims struct {
	// written is the claims of all attempts. Each stays until the ledger says whether its attempt committed.
	written []export.Claim
	// firstAttempt is the number of the first attempt that got its folders, and so could have committed.
	firstAttempt int
	// unrecorded is true if the ledger did not take the outcome.
	unrecorded bool
	// waitingSince is when an attempt first found another export in its way.
	waitingSince time.Time
}

func (t *transaction) newClaim(pending pendingExport) export.Claim {
	owner := export.Owner{Dataset: t.dataset.ID, Transaction: t.Request.ID, Message: t.Message, Started: t.draft.Result.StartedAt.UnixMilli()}
	claim := export.NewClaim(pending.spec(), owner, pending.Claim)
	t.claims.written = append(t.claims.written, claim)
	return claim
}

// hasID reports whether a claim is of any delivery of this transaction's id. The ledger lets only one of those commit.
func (t *transaction) hasID(claim export.Claim) bool {
	return claim.Owner.Dataset == t.dataset.ID && claim.Owner.Transaction == t.Request.ID
}

// claimFolders gives the attempt its exports' folders, and notes the claims in the job's entry.
// While another export is in the way, the error is txn.Busy.
func (t *transaction) claimFolders(ctx context.Context, job *dialect.Job) error {
	f, err := followUpOf(job.Entry)
	if err != nil || len(f.Exports) == 0 {
		return err
	}
	if err := t.clearFolders(ctx, f.Exports); err != nil {
		return err
	}
	// Other exports judge a claim by its owner's mark. Without one they are refused, which is safe.
	_, _ = t.engine.Report(ctx, t.dataset, []dialect.Activity{t.snapshot()})

	earlier := len(t.claims.written)
	if err := t.putClaims(ctx, f.Exports); err != nil {
		// Two exports that claimed at the same moment must not wait for each other.
		for _, claim := range t.claims.written[earlier:] {
			t.release(ctx, claim)
		}
		return err
	}
	t.claims.firstAttempt = cmp.Or(t.claims.firstAttempt, t.snapshot().State.Attempt)
	t.claims.waitingSince = time.Time{}
	return f.storeIn(&job.Entry)
}

func (t *transaction) putClaims(ctx context.Context, exports []pendingExport) error {
	store := t.runner.options.Store
	for i := range exports {
		claim := t.newClaim(exports[i])
		if err := claim.Put(ctx, store); err != nil {
			return txn.InAction(exports[i].Action, err)
		}
		exports[i].Claim = claim.ID
	}
	if err := t.clearFolders(ctx, exports); err != nil {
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
func (t *transaction) clearFolders(ctx context.Context, exports []pendingExport) error {
	for _, pending := range exports {
		if pending.Options.Overwrite {
			continue
		}
		found, err := export.Claims(ctx, t.runner.options.Store, pending.URI)
		if err != nil {
			return txn.InAction(pending.Action, err)
		}
		for _, claim := range slices.DeleteFunc(found, t.hasID) {
			if err := t.takeOver(ctx, claim); err != nil {
				return txn.InAction(pending.Action, t.limitWait(claim, err))
			}
		}
	}
	return nil
}

// limitWait ends a wait that has outlasted worker.timeout.
func (t *transaction) limitWait(claim export.Claim, err error) error {
	if txn.ReasonOf(err) != txn.Busy {
		return err
	}
	if t.claims.waitingSince.IsZero() {
		t.claims.waitingSince = time.Now()
	}
	if limit := t.runner.catalog.Worker.Timeout.Duration; time.Since(t.claims.waitingSince) > limit {
		return txn.Errorf(txn.ExportExists, "After %s, %s is still exporting to %s: export to another folder", limit, ownerOf(claim), claim.Folder)
	}
	return err
}

// releaseClaims removes this delivery's claims and hidden files, and those of the id's other deliveries that dead picks.
// Any export that counts has been promoted by now.
func (t *transaction) releaseClaims(ctx context.Context, dead func(export.Owner) bool) {
	if t.refusal != nil || t.claims.unrecorded {
		return // A refused request's folders may be outside the export locations.
	}
	for _, action := range t.intent.Actions {
		if action.Operation != txn.Export {
			continue
		}
		folder := storage.Folder(action.LocationURI)
		found, err := export.Claims(ctx, t.runner.options.Store, folder)
		if err != nil {
			t.log(slog.LevelWarn, "earlier attempts' hidden files could not be looked for", "folder", folder)
		}
		others := slices.DeleteFunc(found, func(c export.Claim) bool {
			return !t.hasID(c) || !dead(c.Owner) || slices.Contains(t.claims.written, c)
		})
		own := slices.DeleteFunc(slices.Clone(t.claims.written), func(c export.Claim) bool { return c.Folder != folder })
		t.release(ctx, slices.Concat(own, others)...)
	}
}

// releaseUnrecorded is for an outcome that the ledger did not take. Only a sole attempt that failed outright is then
// known not to have committed. Any other's claims stay, since the ledger may name their files.
func (t *transaction) releaseUnrecorded(ctx context.Context, failure *txn.Error, attempt int) {
	failedOutright := failure != nil && !slices.Contains([]txn.Code{txn.Timeout, txn.Internal, txn.RetriesExhausted}, failure.Code)
	if failedOutright && t.claims.firstAttempt == attempt {
		for _, claim := range t.claims.written {
			t.release(ctx, claim)
		}
	}
	t.claims.unrecorded = true
}

func (t *transaction) release(ctx context.Context, claims ...export.Claim) {
	if err := export.Release(ctx, t.runner.options.Store, claims...); err != nil && !errors.Is(err, context.Canceled) {
		t.log(slog.LevelWarn, "an export's hidden files could not be removed", "folder", claims[0].Folder)
	}
}
