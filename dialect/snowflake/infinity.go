package snowflake

import (
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// finite refuses the first infinite date among an input's rows.
func finite(input *planner.Input, rows value.Rows) value.Rows {
	return func(yield func(*value.Row) error) error {
		return rows(func(row *value.Row) error {
			for i := range input.Fields {
				field, v := &input.Fields[i], &row.Values[i]
				if v.State != value.Present || !value.IsInfinite(field.Type.Kind, v.Int) {
					continue
				}
				failure := txn.Errorf(txn.InvalidValue, "Invalid value for %s: Snowflake has no %s %s; write null, or a date such as 9999-12-31",
					field.Name, field.Type, value.AppendText(nil, field.Type, *v)).InColumn(field.Name)
				if failure.Line = row.Line; row.File < len(input.Files) {
					failure.File = input.Files[row.File]
				}
				return failure
			}
			return yield(row)
		})
	}
}
