package control

import (
	"context"
	"errors"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/runner"
)

const (
	firstPoll   = 20 * time.Millisecond
	longestPoll = time.Second
)

// SendAndWait sends a prepared request and polls the ledger for its result, which leaves the results queue
// to its own readers. Until then it calls progress with each state that it sees.
func (s *Sender) SendAndWait(ctx context.Context, request txn.Request, group string, progress func(txn.Result)) (txn.Result, error) {
	dataset, engine, err := s.ledger(ctx, request)
	if err != nil {
		return txn.Result{}, err
	}
	before, err := engine.Lookup(ctx, dataset, request.ID)
	if err != nil {
		return txn.Result{}, err
	}
	if _, err := s.Send(ctx, request, group); err != nil {
		return txn.Result{}, err
	}
	replays := before.Entry != nil && before.Entry.IsFinalFor("", s.Runner.RetentionCutoff())
	for backoff := retry.NewBackoff(firstPoll, longestPoll); ; {
		now, err := engine.Lookup(ctx, dataset, request.ID)
		if _, permanent := errors.AsType[*txn.Error](err); permanent {
			return txn.Result{}, err
		}
		switch state, known := now.Result(); {
		case err != nil || !known:
		case !state.Status.Final():
			progress(state)
		case state.DryRun && !request.DryRun: // An earlier dry run of the id, whose outcome this run will replace.
		case replays || before.Entry == nil || !before.Entry.Result.FinishedAt.Equal(now.Entry.Result.FinishedAt):
			result := now.Entry.Result // with the action results, whether or not its own request asked for them
			result.Dataset, result.Replayed = dataset.Names(), replays
			return asPublished(request, result, now.Entry.Fingerprint)
		}
		if !backoff.Wait(ctx) {
			return txn.Result{}, ctx.Err()
		}
	}
}

// ledger refuses a dataset that is not deployed. A worker could not store that failure, so the wait would never end.
func (s *Sender) ledger(ctx context.Context, request txn.Request) (*catalog.Dataset, dialect.Engine, error) {
	dataset, engine, err := New(s.Runner).open(request.Dataset.ID)
	if err != nil {
		return nil, nil, err
	}
	if err := engine.Check(ctx, dataset); err != nil && !errors.Is(err, dialect.ErrSuperseded) {
		return nil, nil, err
	}
	return dataset, engine, nil
}

// asPublished turns a stored result into the one that the worker publishes for this request.
func asPublished(request txn.Request, stored txn.Result, storedFingerprint string) (txn.Result, error) {
	fingerprint, err := request.Fingerprint()
	stored.Context, stored.Targets, stored.Files = request.Context, nil, nil
	if stored.Status == txn.Succeeded && fingerprint != storedFingerprint {
		stored.Status, stored.Replayed = txn.Failed, false
		stored.Error = runner.IDConflict()
	}
	stored.DryRun = request.DryRun
	if request.DryRun && stored.Status == txn.Succeeded {
		stored.Status, stored.Reason = txn.Skipped, runner.AlreadySucceeded
	}
	if stored.Error != nil || !request.IncludeActionResults && !request.DryRun {
		stored.ActionResults = nil
	}
	return stored, err
}
