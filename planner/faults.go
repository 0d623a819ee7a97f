package planner

import (
	"errors"
	"math"
	"slices"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// faults is the first bad rows that the worker found in a write's input. Their messages quote values, and so do not come
// back from the database in an error, which it would log.
type faults struct {
	// fatal fail the transaction. rejected were staged, to be set aside.
	fatal, rejected []placedError
	// stoppedEarly is true if the rest of the input was not read, since the write was sure to fail.
	stoppedEarly bool
}

// placedError is a bad row's error, with the position of its file and its line.
type placedError struct {
	*txn.Error
	file int
	line int64
}

var errEnoughFaults = errors.New("no more bad rows are needed")

// Screen takes out of a streamed input the rows whose faults cannot be set aside, and guards the write so that it fails.
// The other rows still go to the database, whose guards may find more to report.
func (w *Write) Screen(rows value.Rows) value.Rows {
	return func(yield func(*value.Row) error) error {
		w.faults, w.Guards = faults{}, slices.DeleteFunc(w.Guards, func(g Guard) bool { return g.Check == FaultyInput })
		var rejected int64
		var yieldErr error
		err := rows(func(row *value.Row) error {
			if row.Fault != nil {
				switch {
				case w.Applied != nil && w.Applied[row.File]:
					return nil
				case w.Rejects == nil || w.DeleteMissing != nil && !row.Fault.HasID:
					return w.faults.addFatal(row)
				case rejected >= txn.MaxRowErrors && w.Rejects.Max != nil && rejected > *w.Rejects.Max:
					return errEnoughFaults
				case rejected < txn.MaxRowErrors:
					w.faults.rejected = append(w.faults.rejected, placedError{row.Fault.Error, row.File, row.Line})
				}
				rejected++
			}
			yieldErr = yield(row)
			return yieldErr
		})
		failure, isFailure := errors.AsType[*txn.Error](err)
		switch {
		case errors.Is(err, errEnoughFaults):
			w.faults.stoppedEarly = true
		case isFailure && yieldErr == nil && len(w.faults.fatal) > 0:
			w.faults.fatal = append(w.faults.fatal, placedError{Error: failure, file: math.MaxInt})
		case err != nil:
			return err
		}
		if len(w.faults.fatal) > 0 {
			w.Guards = append(w.Guards, Guard{Check: FaultyInput})
		}
		return nil
	}
}

func (f *faults) addFatal(row *value.Row) error {
	f.fatal = append(f.fatal, placedError{row.Fault.Error, row.File, row.Line})
	if len(f.fatal) == txn.MaxRowErrors {
		return errEnoughFaults
	}
	return nil
}

// IsSureToFail reports whether Screen has found that the write cannot succeed.
func (w *Write) IsSureToFail() bool { return len(w.faults.fatal) > 0 || w.faults.stoppedEarly }

// FailsBefore reports whether an earlier step is sure to fail, so that this one's input need not be read.
func (p *Plan) FailsBefore(step Step) bool {
	for _, earlier := range p.Steps {
		if earlier.Write == step.Write && earlier.Action == step.Action || earlier.Action > step.Action {
			break
		}
		if earlier.Write != nil && earlier.Write.IsSureToFail() {
			return true
		}
	}
	return false
}

// Fault is the failure for the first input in which Screen has found a fault that cannot be set aside, or nil.
func (p *Plan) Fault() error {
	for _, step := range p.Steps {
		if step.Write != nil && len(step.Write.faults.fatal) > 0 {
			return step.Failure(nil)
		}
	}
	return nil
}
