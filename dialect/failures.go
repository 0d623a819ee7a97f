package dialect

import (
	"errors"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// Unreadable makes an error in encoding or decoding one of Depot's own rows a failure, so that it is not retried as an outage. It is nil for nil.
func Unreadable(err error) error {
	if err != nil {
		return txn.Errorf(txn.Internal, "One of Depot's own rows in the database cannot be read or written: %v", err)
	}
	return nil
}

// IsClassified reports whether err is already one of the errors that an Engine gives.
func IsClassified(err error) bool {
	_, isFailure := errors.AsType[*txn.Error](err)
	_, isTransient := errors.AsType[*txn.TransientError](err)
	return isFailure || isTransient || errors.Is(err, ErrSuperseded) || errors.Is(err, ErrCancelled)
}

// RunsUserSQL reports whether reading the relation, which may be nil, runs SQL from a package.
func RunsUserSQL(r *planner.Relation) bool {
	return r != nil && r.Schema != nil && (r.IsQuery() || r.Schema.Kind == catalog.View)
}

// RowFailure is the database's refusal of one of a write's rows, where it does not say which.
type RowFailure struct {
	Failure *txn.Error
	Write   *planner.Write
	// Cause is equal for two rows that are refused for the same reason.
	Cause string
}

func (f *RowFailure) Error() string { return f.Failure.Error() }

func (f *RowFailure) Unwrap() error { return f.Failure }

// InSomeRow makes err a RowFailure, if it is a failure and the write's rows have lines.
func InSomeRow(w *planner.Write, cause string, err error) error {
	failure, ok := errors.AsType[*txn.Error](err)
	if !ok || w == nil || w.Input.Relation != nil || !w.Input.Streamed() {
		return err
	}
	return &RowFailure{Failure: failure, Write: w, Cause: cause}
}
