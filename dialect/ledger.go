package dialect

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// Ledger is the outcome of each of a dataset's transactions.
type Ledger interface {
	// Record stores an outcome that wrote no data, unless the ledger settles the id otherwise, and gives the entry
	// that stands. Like Apply, it gives way to an attempt that runs elsewhere, refuses a package that has been
	// superseded, and clears the id's marks from the Board. Unlike Apply, it serves a package that was never deployed,
	// if the ledger is there.
	Record(ctx context.Context, dataset *catalog.Dataset, entry Entry, horizon time.Time) (Entry, error)
	// Amend stores the entry's Result and FollowUp under the next revision, unless someone else has amended it
	// since it was read. Either way it gives the entry that stands.
	Amend(ctx context.Context, dataset *catalog.Dataset, entry Entry) (Entry, error)
	// Cursor is a trigger's position, or "" before its first move.
	Cursor(ctx context.Context, dataset *catalog.Dataset, name string) (string, error)
	// Forget removes the entries that have no follow-up work, and the marks, from before the horizon.
	Forget(ctx context.Context, dataset *catalog.Dataset, horizon time.Time) error
}

// Entry is a row of the ledger.
type Entry struct {
	// Message is the queue message, or the run of a command, that brought the request.
	Message string
	// Fingerprint stands for the request's actions.
	Fingerprint string
	// Result has the action results whether or not the request asked for them.
	Result txn.Result
	// Brief is true if the request did not ask for them, so that a poll does not show them.
	Brief bool
	// FollowUp is the runner's note of the work to do after the commit, or nil if there is none left.
	FollowUp jsontext.Value
	Revision int
}

// Settles reports whether a stored entry answers for the message, so that nothing is to run.
func (e Entry) Settles(message string, horizon time.Time) bool {
	remembered := !e.Result.FinishedAt.Before(horizon) || e.FollowUp != nil
	return remembered && (e.Result.Status == txn.Succeeded || e.Message == message)
}

// Board shows the transactions that have not ended, and carries requests to cancel them.
// It is written outside of their own database transactions, which no one else can see into.
type Board interface {
	// Announce marks an id as PENDING, with its request's fingerprint, unless it is running or has succeeded.
	Announce(ctx context.Context, dataset *catalog.Dataset, id, fingerprint string) error
	// Withdraw removes a PENDING mark whose request could not be sent.
	Withdraw(ctx context.Context, dataset *catalog.Dataset, id string) error
	// Report marks the transactions as RUNNING, and says which of their ids have a cancel mark.
	Report(ctx context.Context, dataset *catalog.Dataset, running []Activity) (cancelled []string, err error)
	// Cancel marks an id that has not succeeded, so that its current or next attempt stops.
	Cancel(ctx context.Context, dataset *catalog.Dataset, id string) error

	// Lookup is what the ledger and the board hold of an id.
	Lookup(ctx context.Context, dataset *catalog.Dataset, id string) (Standing, error)
	// Recent is the same for the ids that were last touched, the latest first.
	Recent(ctx context.Context, dataset *catalog.Dataset, limit int) ([]Standing, error)
}

// Activity is a worker's report of one transaction.
type Activity struct {
	Message string
	// State has the status RUNNING, and the progress.
	State txn.Result
	// Fingerprint is empty if an older release wrote the mark.
	Fingerprint string
}

// storedState is how a mark keeps an Activity's State and Fingerprint. Its JSON is a stored format.
type storedState struct {
	txn.Result
	Fingerprint string `json:"fingerprint,omitzero"`
}

// EncodeState is the same for equal activities.
func (a Activity) EncodeState() ([]byte, error) {
	text, err := json.Marshal(storedState{a.State, a.Fingerprint}, json.Deterministic(true))
	return text, Unreadable(err)
}

// DecodeState reads what EncodeState wrote.
func (a *Activity) DecodeState(text []byte) error {
	var stored storedState
	err := json.Unmarshal(text, &stored)
	a.State, a.Fingerprint = stored.Result, stored.Fingerprint
	return Unreadable(err)
}

// PendingState is the state of an id that has only been announced.
func PendingState(id, fingerprint string) ([]byte, error) {
	return Activity{State: txn.Result{ID: id, Status: txn.Pending}, Fingerprint: fingerprint}.EncodeState()
}

// Mark is a row of the board.
type Mark struct {
	// Activity has only an id until a worker reports.
	Activity
	// Announced is true if a request was sent since the id's last outcome.
	Announced bool
	// Lapsed is true if the worker has stopped reporting.
	Lapsed bool
	Cancel bool
}

// Standing is an id's entry and its mark. Either may be nil.
type Standing struct {
	Entry *Entry
	Mark  *Mark
}

// Result is what a poll shows. It is false for an id that is not known.
func (s Standing) Result() (txn.Result, bool) {
	entry, mark := s.Entry, s.Mark
	switch {
	case entry != nil && entry.FollowUp != nil:
		// Committed, but its files or its secondary are not there yet.
		state := entry.Result
		state.Status, state.FinishedAt, state.ActionResults = txn.Running, time.Time{}, nil
		if mark != nil && !mark.Lapsed {
			state.Progress = mark.State.Progress
		}
		state.Phase = txn.PhasePostCommit
		return state, true
	case entry != nil && (entry.Result.Status == txn.Succeeded || mark == nil || !mark.isNewerThan(entry)):
		result := entry.Result
		if entry.Brief {
			result.ActionResults = nil
		}
		return result, true
	case mark == nil:
		return txn.Result{}, false
	}
	state := mark.State
	if mark.Message == "" || mark.Lapsed {
		state = txn.Result{ID: state.ID, Status: txn.Pending, Progress: txn.Progress{LastError: state.LastError}}
	}
	state.CancelRequested = mark.Cancel
	return state, true
}

// isNewerThan tells a new try of the id from a late report of the one that ended.
func (m *Mark) isNewerThan(entry *Entry) bool {
	return m.Announced || m.Message != "" && m.Message != entry.Message
}
