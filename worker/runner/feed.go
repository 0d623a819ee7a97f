package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

// Feed supplies the files for the actions whose locationUri is its URI.
type Feed interface {
	// Name is a lock. A process runs the transactions of one name one at a time.
	Name() string
	URI() string
	// Open is called at each attempt. Its error may be a *Skip or a *Wait.
	Open(ctx context.Context) (Choice, error)
	// Unloaded is the uploads to record with an outcome that wrote nothing.
	Unloaded(ctx context.Context, status txn.Status) []dialect.Upload
	// Finished is called once the transaction has its result.
	Finished()
}

// Prefetcher is a Feed that can start on its files while the transaction waits for its locks.
type Prefetcher interface {
	// Prefetch does not block. stop ends the work and frees what it holds.
	Prefetch(ctx context.Context) (stop func())
}

// Choice is what a feed gives one attempt.
type Choice struct {
	Objects []storage.Object
	// Applied is set if the objects are uploads that each stand for the whole URI, in the order in which they count.
	// It is true for those that earlier transactions wrote, which are read only to leave their rows alone.
	Applied []bool
	// Later is the transactions that have loaded uploads which count as later than the first of these.
	Later []string
	// Again has the URIs of the DMS files that are applied once more, after a late one. Other actions have had them.
	Again map[string]bool
	// Store, if set, is read in place of the runner's. It has some of the objects in memory.
	Store *storage.Store

	// These go with the commit. Cursor and Check may be nil.
	Uploads []dialect.Upload
	Cursor  *dialect.CursorMove
	Check   *dialect.UploadCheck
}

// Skip is the error with which a Feed ends its transaction as SKIPPED.
type Skip struct {
	Reason string
	// ReplayOf, if set, has already handled the upload. Its result is then given, as a replay.
	ReplayOf *dialect.Upload
}

func (s *Skip) Error() string { return "skipped: " + s.Reason }

// Wait is the error with which a Feed has its transaction give up its slot and its export folders, call Until, and start the attempt again.
type Wait struct{ Until func(context.Context) }

func (*Wait) Error() string { return "the trigger has earlier files to load" }

// LedgerOf is where the request's outcome would be stored. The error is a *txn.Error.
func (r *Runner) LedgerOf(request txn.Request) (*catalog.Dataset, dialect.Engine, error) {
	t := r.resolve(Submission{Request: request})
	if t.engine == nil {
		return nil, nil, t.refusal
	}
	return t.dataset, t.engine, nil
}

// assign gives an action its part of the choice.
func (c Choice) assign(actions FeedActions, search storage.Search, action txn.Action) (sets []fileSet, err error) {
	if action.Format != txn.DMS {
		c.Objects = slices.DeleteFunc(slices.Clone(c.Objects), func(object storage.Object) bool { return c.Again[object.URI] })
	}
	if c.Applied == nil {
		found, err := search.Assign(c.Objects)
		return fileSets(found), err
	}
	for i, object := range c.Objects {
		if c.Applied[i] && !actions.RereadLater(action) {
			continue
		}
		search.URI = object.URI
		found, err := search.Assign([]storage.Object{object})
		if err != nil {
			return nil, err
		}
		for _, one := range found {
			target, err := actions.Dataset.Schema(one.Schema)
			ordered := err == nil && mayWrite(action, target) && actions.lastFileWins(action, target)
			if c.Applied[i] && !ordered {
				continue
			}
			at := slices.IndexFunc(sets, func(set fileSet) bool { return set.Schema == one.Schema })
			if at < 0 {
				at, sets = len(sets), append(sets, fileSet{Set: storage.Set{Schema: one.Schema}})
			}
			sets[at].Objects = append(sets[at].Objects, object)
			if ordered {
				sets[at].applied = append(sets[at].applied, c.Applied[i])
			}
		}
	}
	return slices.DeleteFunc(sets, func(set fileSet) bool { return set.applied != nil && !slices.Contains(set.applied, false) }), nil
}

// attemptWhenDue is attempt, after any waits that the feed asks for, and once more if it led a batch that failed.
func (t *transaction) attemptWhenDue(ctx context.Context, locks *orderLocks) (*dialect.Entry, error) {
	for {
		entry, err := t.attemptOrTrial(ctx)
		if errors.Is(err, errBatchFailed) {
			continue
		}
		locks.releaseBatch()
		wait, waits := errors.AsType[*Wait](err)
		if !waits || ctx.Err() != nil {
			return entry, err
		}
		t.progress.enter(txn.PhaseWait)
		locks.releaseFolders() // The transactions that it waits for export there too.
		wait.Until(ctx)
		if err := t.lockInOrder(ctx, locks); err != nil {
			return nil, err
		}
	}
}

// replayOf is the result of the transaction that handled an upload. own is this one's, and is the model if the ledger has let that one go.
func (t *transaction) replayOf(ctx context.Context, upload *dialect.Upload, own txn.Result) txn.Result {
	result := own
	result.ID, result.Status, result.Reason = upload.Transaction, upload.Status, ""
	if state, err := t.engine.Lookup(ctx, t.dataset, upload.Transaction); err == nil && state.Entry != nil && state.Entry.Result.Status == upload.Status {
		result = state.Entry.Result
	}
	result.Replayed, result.Context = true, own.Context
	return result
}
