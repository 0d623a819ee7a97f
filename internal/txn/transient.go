package txn

import "errors"

// Reason is why an attempt is repeated. It is the label of depot_retries_total.
type Reason string

// The reasons. The first three are outages, which are waited out however long they last.
const (
	DatabaseDown Reason = "database_unavailable"
	StorageDown  Reason = "storage_unavailable"
	Credentials  Reason = "credentials"
	// Overtaken means that another transaction committed what this attempt had read, so the system made progress.
	Overtaken Reason = "overtaken"
	// Busy means that the id is running elsewhere, or that the dataset is being deployed.
	Busy Reason = "busy"
	// Conflict is a deadlock, a lock time-out or a lost race with another program.
	Conflict Reason = "conflict"
	// Resources is a full disk, or a database out of memory.
	Resources Reason = "resources"
	// SourceChanged is a file that was replaced between listing and reading.
	SourceChanged Reason = "source_changed"
	// Unknown is an error that nothing has classified.
	Unknown Reason = "unknown"
)

// Outage reports whether a service is out of reach, which never fails a transaction.
func (r Reason) Outage() bool { return r == DatabaseDown || r == StorageDown || r == Credentials }

// Limited reports whether the reason uses up one of a transaction's ten attempts.
func (r Reason) Limited() bool { return !r.Outage() && r != Overtaken && r != Busy }

// TransientError is a failure that a retry may fix. Its text is logged, so it holds no secret and no row's value.
type TransientError struct {
	Reason Reason
	Err    error
}

// Transient marks err as worth another attempt.
func Transient(reason Reason, err error) error { return &TransientError{Reason: reason, Err: err} }

func (e *TransientError) Error() string { return e.Err.Error() }

func (e *TransientError) Unwrap() error { return e.Err }

// ReasonOf is the reason of the TransientError in err, or Unknown.
func ReasonOf(err error) Reason {
	if transient, ok := errors.AsType[*TransientError](err); ok {
		return transient.Reason
	}
	return Unknown
}
