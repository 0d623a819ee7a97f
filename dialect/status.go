package dialect

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// StatusStore shows the transactions that have not ended, and carries requests to cancel them.
// It is written outside of their own database transactions, which no one else can see into.
type StatusStore interface {
	// Announce shows a request as PENDING, unless its id is running or has succeeded.
	Announce(ctx context.Context, dataset *catalog.Dataset, request txn.Request) error
	// Withdraw removes a PENDING row whose request could not be sent.
	Withdraw(ctx context.Context, dataset *catalog.Dataset, id string) error
	// Report shows the transactions as RUNNING, and says which of their ids are to be cancelled.
	Report(ctx context.Context, dataset *catalog.Dataset, running []Heartbeat) (cancelled []string, err error)
	// Cancel flags an id that has not succeeded, so that its current or next attempt stops.
	Cancel(ctx context.Context, dataset *catalog.Dataset, id string) error

	// Lookup is what the ledger and the status store hold of an id.
	Lookup(ctx context.Context, dataset *catalog.Dataset, id string) (IDState, error)
	// Recent is the same for the ids that were last touched, the latest first.
	Recent(ctx context.Context, dataset *catalog.Dataset, query RecentQuery) ([]IDState, error)
	// LastLoads has the last successful write of each schema that has had one. It outlasts the ledger.
	LastLoads(ctx context.Context, dataset *catalog.Dataset) ([]Load, error)
}

// RecentQuery narrows a list of ids, but not exactly: the caller checks the results.
type RecentQuery struct {
	Limit int
	// Status may be empty, and Since zero.
	Status txn.Status
	Since  time.Time
	// Texts are all in the JSON of the result, or of the state.
	Texts []string
}

// Load is a transaction that wrote to a schema.
type Load struct {
	Target, Transaction string
	At                  time.Time
}

// Heartbeat is a worker's report of one transaction.
type Heartbeat struct {
	Message string
	// State has the status RUNNING, and the progress.
	State txn.Result
	// Fingerprint is empty if an older release wrote the row.
	Fingerprint string
	// NoClaims is true if the transaction claims no export folder. A claim is judged by its owner's row, which must then stay.
	NoClaims bool
}

// Prune removes a status row that nobody updates after these times, unless it asks for a cancellation or a claim may need it.
const (
	// AbandonedAfter is for a row that a worker has reported. By then SQS has ended any lease, and offered the message again.
	AbandonedAfter = 24 * time.Hour
	// UndeliveredAfter is for a row that was only announced. SQS keeps no message longer.
	UndeliveredAfter = 14 * 24 * time.Hour
	// NoClaimsJSON is in the stored state of a Heartbeat with NoClaims. Inside a string its quotes would be escaped.
	NoClaimsJSON = `"noClaims":true`
)

// storedState is how a status row keeps a Heartbeat's State and Fingerprint. Its JSON is a stored format.
type storedState struct {
	txn.Result
	Fingerprint string `json:"fingerprint,omitzero"`
	NoClaims    bool   `json:"noClaims,omitzero"`
}

// EncodeState is the same for equal heartbeats.
func (h Heartbeat) EncodeState() ([]byte, error) {
	text, err := json.Marshal(storedState{h.State, h.Fingerprint, h.NoClaims}, json.Deterministic(true))
	return text, Unreadable(err)
}

// DecodeState reads what EncodeState wrote.
func (h *Heartbeat) DecodeState(text []byte) error {
	var stored storedState
	err := json.Unmarshal(text, &stored)
	h.State, h.Fingerprint, h.NoClaims = stored.Result, stored.Fingerprint, stored.NoClaims
	return Unreadable(err)
}

// PendingState is the state of an id that has only been announced.
func PendingState(request txn.Request) ([]byte, error) {
	fingerprint, err := request.Fingerprint()
	if err != nil {
		return nil, err
	}
	state := txn.Result{ID: request.ID, Status: txn.Pending}
	state.Targets, state.Files = request.Subjects()
	return Heartbeat{State: state, Fingerprint: fingerprint}.EncodeState()
}

// StatusRow is a row of the status store.
type StatusRow struct {
	// Heartbeat has only an id until a worker reports.
	Heartbeat
	// Announced is true if a request was sent since the id's last outcome.
	Announced bool
	// Lapsed is true if the worker has stopped reporting.
	Lapsed bool
	Cancel bool
}

// IDState is an id's entry and its status row. Either may be nil.
type IDState struct {
	Entry *Entry
	Row   *StatusRow
}

// Result is what a poll shows: what the request asked for. It is false for an id that is not known.
func (s IDState) Result() (txn.Result, bool) {
	result, known := s.Detailed()
	result.Targets, result.Files = nil, nil
	if s.Entry != nil && s.Entry.Brief {
		result.ActionResults = nil
	}
	return result, known
}

// Detailed is Result with all that is stored.
func (s IDState) Detailed() (txn.Result, bool) {
	entry, row := s.Entry, s.Row
	switch {
	case entry != nil && entry.PostCommit != nil:
		// Committed, but its files or its secondary are not there yet.
		state := entry.Result
		state.Status, state.FinishedAt, state.ActionResults = txn.Running, time.Time{}, nil
		if row != nil && !row.Lapsed {
			state.Progress = row.State.Progress
		}
		state.Phase = txn.PhasePostCommit
		return state, true
	case entry != nil && (entry.Result.Status == txn.Succeeded || row == nil || !row.isNewerThan(entry)):
		return entry.Result, true
	case row == nil:
		return txn.Result{}, false
	}
	state := row.State
	if row.Message == "" || row.Lapsed {
		state = txn.Result{ID: state.ID, Status: txn.Pending, Targets: state.Targets, Files: state.Files, Progress: txn.Progress{LastError: state.LastError}}
	}
	state.CancelRequested = row.Cancel
	return state, true
}

// isNewerThan tells a new try of the id from a late report of the one that ended.
func (r *StatusRow) isNewerThan(entry *Entry) bool {
	return r.Announced || r.Message != "" && r.Message != entry.Message
}
