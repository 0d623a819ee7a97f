package runner

import (
	"errors"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// Thousands of transactions may be waiting, so only inputs up to these sizes are kept decoded.
const (
	maxDecodedBytes  = 8 << 10
	maxDecodedValues = 256
)

var errNotKept = errors.New("the rows are not kept")

// decodedRows is a step's inline rows, none of which has a fault.
type decodedRows struct {
	value.RowBuffer
	drift binding.Drift
}

// decodeAhead reads the rows of a plan that is one small inline write, before the transaction waits for its table.
// Otherwise a batch's leader would decode every member's rows while it holds the table.
// It gives nil for any other plan, and for rows that have an error: the engine meets that when it reads them.
func (t *transaction) decodeAhead(plan *planner.Plan) *decodedRows {
	if len(plan.Steps) != 1 || plan.Steps[0].Write == nil {
		return nil
	}
	input := plan.Steps[0].Input()
	if input.Data == nil || len(input.Data) > maxDecodedBytes {
		return nil
	}
	decoded := &decodedRows{}
	drift, err := t.prepared.read(input, func(row *value.Row) error {
		if row.Fault != nil || (len(decoded.Rows)+1)*len(row.Values) > maxDecodedValues {
			return errNotKept
		}
		decoded.Add(row)
		return nil
	})
	if err != nil {
		return nil
	}
	decoded.drift = drift
	return decoded
}

func (d *decodedRows) each(yield func(*value.Row) error) error {
	for i := range d.Rows {
		if err := yield(&d.Rows[i]); err != nil {
			return err
		}
	}
	return nil
}
