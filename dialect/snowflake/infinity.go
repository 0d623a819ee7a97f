package snowflake

import (
	"cmp"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// finite gives a fault to each of an input's rows that has an infinite date.
func finite(input *planner.Input, rows value.Rows) value.Rows {
	return func(yield func(*value.Row) error) error {
		return rows(func(row *value.Row) error {
			for i := range input.Fields {
				if v := &row.Values[i]; v.State == value.Present && value.IsInfinite(input.Fields[i].Type.Kind, v.Int) {
					return yield(withoutInfinity(input, row, i))
				}
			}
			return yield(row)
		})
	}
}

// withoutInfinity copies a row whose first infinite date is at the index.
func withoutInfinity(input *planner.Input, row *value.Row, first int) *value.Row {
	field := input.Fields[first]
	failure := txn.Errorf(txn.InvalidValue, "Invalid value for %s: Snowflake has no %s %s; write null, or a date such as 9999-12-31",
		field.Name, field.Type, value.AppendText(nil, field.Type, row.Values[first])).InColumn(field.Name)
	if input.Relation == nil {
		failure.Line = row.Line
	}
	if row.File < len(input.Files) {
		failure.File = input.Files[row.File]
	}
	faulty := cloneRow(row)
	faulty.Fault = new(*cmp.Or(row.Fault, &value.Fault{Error: failure, Row: sqlgen.RowJSON(input, row), HasID: true}))
	for i, field := range input.Fields {
		if v := row.Values[i]; v.State == value.Present && value.IsInfinite(field.Type.Kind, v.Int) {
			faulty.Values[i], faulty.Fault.HasID = value.Value{State: value.Null}, faulty.Fault.HasID && !field.Identifies
		}
	}
	return faulty
}
