package runner

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// transaction is a submission whose names are resolved. Only attempts, progress and exporter change after that.
type transaction struct {
	Submission
	runner  *Runner
	log     *slog.Logger
	arrived time.Time

	// dataset, executor and engine are nil as far as the request does not lead to them.
	dataset  *catalog.Dataset
	executor *catalog.Executor
	engine   dialect.Engine
	// Exactly one of intent and refusal is set.
	intent  *planner.Intent
	refusal error
	// prepared may be nil. If it is not, other transactions share the intent, which has no rows.
	prepared *prepared
	// draft is the ledger entry, short of its outcome.
	draft dialect.Entry

	attempts attemptLog
	progress *progress
	exporter *exporter
}

// resolve does no I/O.
func (r *Runner) resolve(submission Submission) *transaction {
	request := submission.Request
	t := &transaction{Submission: submission, runner: r, arrived: time.Now(), refusal: submission.Refusal}
	t.draft = dialect.Entry{Message: submission.Message, Brief: !request.IncludeActionResults && !request.DryRun, Result: txn.Result{
		ID: request.ID, Dataset: txn.DatasetName{ID: request.Dataset.ID}, StartedAt: txn.Now(), Tags: request.Tags, Context: request.Context, DryRun: request.DryRun,
	}}
	t.draft.Result.Targets, t.draft.Result.Files = request.Subjects()
	t.dataset, _ = r.Catalog.Dataset(request.Dataset.ID)
	if t.dataset != nil {
		t.draft.Result.Dataset = t.dataset.Names()
	}
	t.log = r.Log.With("transaction", loggable(request.ID), "dataset", t.draft.Result.Dataset.Name)
	if t.refusal == nil {
		t.refusal = recovering(t.log, func() (err error) {
			if t.prepared = r.prepare(request); t.prepared != nil {
				t.intent = t.prepared.intent
				t.draft.Fingerprint, err = t.prepared.fingerprinter.Of(request.Actions[0].Data)
				return err
			}
			var invalid error
			t.draft.Fingerprint, err = request.Fingerprint()
			t.intent, invalid = r.intentOf(request, submission.FileAccess)
			return cmp.Or(invalid, err)
		})
	}
	if t.dataset != nil {
		t.findEngine()
	}
	t.progress = newProgress(r, t.draft, len(exportFolders(request)) > 0)
	t.exporter = &exporter{runner: r, log: t.log, progress: t.progress, dataset: t.dataset, engine: t.engine, draft: &t.draft}
	if t.refusal == nil && request.DryRun {
		t.intent.Preview = submission.Local
	} else if t.refusal == nil {
		t.exporter.folders = exportFolders(request)
	}
	return t
}

// findEngine falls back on any of the dataset's executors, so that a refusal can still be stored.
func (t *transaction) findEngine() {
	executor, err := t.dataset.Executor(planner.PurposeOf(t.Request))
	if err == nil {
		t.draft.Result.Executor = executor.Name
	} else {
		executor, err = t.dataset.AnyExecutor()
	}
	if err != nil {
		return
	}
	engine, err := t.runner.Engines.Get(executor)
	if err != nil {
		t.refusal = txn.Errorf(txn.ExecutorNotFound, "Executor could not be located: %v", err)
		return
	}
	t.executor, t.engine = executor, engine
}

// hasLedger is false if there is nowhere to keep the outcome. The request is then refused.
func (t *transaction) hasLedger() bool { return t.engine != nil && txn.ValidID(t.Request.ID) }

func loggable(id string) string {
	if txn.ValidID(id) {
		return id
	}
	return txn.Quote(id)
}

// Validate checks all that can be checked of a request without I/O. The error is a *txn.Error.
func (r *Runner) Validate(request txn.Request, access planner.FileAccess) error {
	_, err := r.intentOf(request, access)
	return err
}

func (r *Runner) intentOf(request txn.Request, access planner.FileAccess) (*planner.Intent, error) {
	intent, err := planner.Resolve(r.Catalog, request, access)
	if err != nil {
		return nil, err
	}
	for i, action := range request.Actions {
		if action.Operation == txn.Export {
			err = format.CheckExport(action.Format)
		}
		if err == nil && (action.Format != "" || action.Data != nil) {
			err = format.CheckOptions(cmp.Or(action.Format, txn.JSON), action.FormatOptions, action.ColumnOrder)
		}
		if err != nil {
			return nil, txn.InAction(i, err)
		}
	}
	return intent, nil
}
