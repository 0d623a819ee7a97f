package runner

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/export"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// exporter writes the hidden files of one delivery's exports, and keeps its claims on their folders.
type exporter struct {
	runner   *Runner
	log      *slog.Logger
	progress *progress
	dataset  *catalog.Dataset
	engine   dialect.Engine
	draft    *dialect.Entry
	// folders is empty for a refused request, whose folders may be outside the export locations.
	folders []string

	// claims is those of all attempts. Each stays until the ledger says whether its attempt committed.
	claims []export.Claim
	// firstAttempt is the number of the first attempt that got its folders, and so could have committed.
	firstAttempt int
	// unrecorded is true if the ledger did not take the outcome.
	unrecorded bool
	// waitingSince is when an attempt first found another export in its way.
	waitingSince time.Time
}

// pendingExport is an export whose files are not yet in view. Its JSON is a stored format.
type pendingExport struct {
	Action  int               `json:"action"`
	URI     string            `json:"uri"`
	Format  txn.Format        `json:"format"`
	Options txn.ExportOptions `json:"options"`
	Columns []value.Column    `json:"columns"`
	// Claim is the one under which the transaction committed. An entry from the first release has none.
	Claim export.ID `json:"claim,omitempty"`
	// Staged is nil until the files are written. Till then a dialect.ExportBuffer has the rows.
	Staged *export.Staged `json:"staged,omitzero"`
}

func pendingExportOf(step planner.Step) *pendingExport {
	e := step.Export
	return &pendingExport{Action: step.Action, URI: e.URI, Format: e.Format, Options: e.Options, Columns: e.Input.Columns()}
}

func (p *pendingExport) spec() export.Spec {
	return export.Spec{URI: p.URI, Format: p.Format, Options: p.Options, Columns: p.Columns}
}

func exportFolders(request txn.Request) (folders []string) {
	for _, action := range request.Actions {
		if action.Operation == txn.Export {
			folders = append(folders, storage.Folder(action.LocationURI))
		}
	}
	return folders
}

// plan lists the plan's exports, and fails if one may not write to its folder.
func (x *exporter) plan(ctx context.Context, plan *planner.Plan) (exports []pendingExport, err error) {
	for _, step := range slices.Concat(plan.Steps, plan.RemoteReads) {
		if step.Export == nil {
			continue
		}
		pending := pendingExportOf(step)
		if err := export.Check(ctx, x.runner.Store, pending.spec()); err != nil {
			return nil, txn.InAction(step.Action, err)
		}
		exports = append(exports, *pending)
	}
	return exports, nil
}

// Write implements dialect.ExportSink. It writes under the attempt's claim.
func (x *exporter) Write(ctx context.Context, entry dialect.Entry, step planner.Step, rows value.Rows) (dialect.Entry, error) {
	work, err := postCommitWorkOf(entry)
	if err != nil {
		return entry, err
	}
	pending := work.exportOf(step.Action)
	claim := export.Claim{Folder: storage.Folder(pending.URI), ID: pending.Claim}
	entry, err = x.write(ctx, entry, work, pending, claim, rows)
	if err == nil && !claim.Overwrites() {
		err = claim.Verify(ctx, x.runner.Store)
	}
	return entry, err
}

// writeBuffered writes an action's files after the commit. Two deliveries may do so at once, so each has a claim of its own.
func (x *exporter) writeBuffered(ctx context.Context, entry dialect.Entry, action int) (dialect.Entry, error) {
	work, err := postCommitWorkOf(entry)
	if err != nil {
		return entry, err
	}
	pending := work.exportOf(action)
	keys, err := pending.spec().Keys()
	if err != nil {
		return entry, err
	}
	claim := x.newClaim(*pending)
	if err := claim.Put(ctx, x.runner.Store); err != nil {
		return entry, err
	}
	rows := x.engine.(dialect.ExportBuffer).BufferedRows(ctx, x.dataset, entry, action, pending.Columns, keys.Positions()...)
	amended, err := x.write(ctx, entry, work, pending, claim, rows)
	if err != nil {
		// Another delivery may have finished, and dropped the rows.
		state, _ := x.engine.Lookup(ctx, x.dataset, entry.Result.ID)
		if state.Entry != nil && state.Entry.Revision > entry.Revision {
			return entry, nil
		}
	}
	return amended, err
}

// write writes the hidden files of pending, which is one of the work's, and gives the entry with them noted in it.
func (x *exporter) write(ctx context.Context, entry dialect.Entry, work postCommitWork, pending *pendingExport, claim export.Claim, rows value.Rows) (dialect.Entry, error) {
	staged, err := export.Write(ctx, x.runner.Store, pending.spec(), claim, rows)
	if err != nil {
		return entry, err
	}
	entry.Result.ActionResults = slices.Clone(entry.Result.ActionResults)
	pending.Staged, entry.Result.ActionResults[pending.Action].Export = &staged, staged.Result()
	err = work.storeIn(&entry)
	return entry, err
}
