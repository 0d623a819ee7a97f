package sqlgen

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// A database has no way to say that a JSON key was absent, which PATCH needs to know. So its rows
// are staged with one more column: a digit for each field, 1 where the row gives it.
const givenColumn = "_given"

// TellsAbsent reports whether the write's rows are staged with that column.
func TellsAbsent(w *planner.Write) bool { return w.Partial && w.Input.Format == txn.JSON }

// A JSON file can have many rows on one line. Where the last must win, one more column numbers them.
const positionColumn = "_position"

// TellsPosition reports whether the write's rows are staged with that column.
func TellsPosition(w *planner.Write) bool {
	return takesLastRow(w) && w.Input.Format == txn.JSON && len(w.Input.Files) > 0
}

// With rejects, one more holds the txn.RejectDetail of a row that has a fault.
const faultColumn = "_fault"

// StagedColumns is the columns in which a streamed input reaches the database. Beside them, an engine
// stages each row's File and Line as _file and _line.
func StagedColumns(w *planner.Write) []value.Column {
	columns := w.Input.Columns()
	if TellsAbsent(w) {
		columns = append(columns, value.Column{Name: givenColumn, Type: value.Of(value.String)})
	}
	if TellsPosition(w) {
		columns = append(columns, value.Column{Name: positionColumn, Type: value.Of(value.Integer)})
	}
	if w.Rejects != nil {
		columns = append(columns, value.Column{Name: faultColumn, Type: value.Of(value.String)})
	}
	return columns
}

// StagedRows turns the rows of a streamed input into rows of its StagedColumns. The write must be rendered only after they have been read.
func StagedRows(w *planner.Write, rows value.Rows) value.Rows {
	rows = w.Screen(rows)
	if len(StagedColumns(w)) == len(w.Input.Fields) {
		return rows
	}
	return func(yield func(*value.Row) error) error {
		var staged value.Row
		var position int64
		given := make([]byte, len(w.Input.Fields))
		return rows(func(row *value.Row) error {
			staged.File, staged.Line, staged.Values = row.File, row.Line, append(staged.Values[:0], row.Values...)
			if TellsAbsent(w) {
				for i, v := range row.Values {
					given[i] = '1'
					if v.State == value.Absent {
						given[i] = '0'
					}
				}
				staged.Values = append(staged.Values, value.Value{State: value.Present, Bytes: given})
			}
			if TellsPosition(w) {
				position++
				staged.Values = append(staged.Values, value.Value{State: value.Present, Int: position})
			}
			if w.Rejects != nil {
				detail, err := faultValue(row.Fault)
				if err != nil {
					return err
				}
				staged.Values = append(staged.Values, detail)
			}
			return yield(&staged)
		})
	}
}

func faultValue(fault *value.Fault) (value.Value, error) {
	if fault == nil {
		return value.Value{State: value.Null}, nil
	}
	failure := fault.Error.Printable()
	detail, err := json.Marshal(txn.RejectDetail{Column: failure.Column, Code: failure.Code, Message: failure.Message, Row: fault.Row})
	return value.Value{State: value.Present, Bytes: detail}, dialect.Unreadable(err)
}

// RelationFault is the Fault of a row of Select, given its _cast_failure and its _bad_row. That is nil if the worker found the failure.
// An input that does not yield faults gets an error instead.
func RelationFault(input *planner.Input, field int, row *value.Row, source []byte) (*value.Fault, error) {
	failure := input.CastFailure(field, "a row")
	if !input.YieldsFaults {
		return nil, failure
	}
	if source == nil {
		source = RowJSON(input, row)
	}
	isID := input.Fields[field].Identifies && input.Fields[field].Name != catalog.Deleted
	return &value.Fault{Error: failure, Row: bytes.Clone(source), HasID: !isID}, nil
}

// RowJSON is a row's values as value.Fault has them.
func RowJSON(input *planner.Input, row *value.Row) []byte {
	out, seen := []byte{'{'}, map[string]bool{}
	for i, field := range input.Fields {
		if seen[field.Source] || field.IsImpliedMarker() {
			continue
		}
		if len(seen) > 0 {
			out = append(out, ',')
		}
		seen[field.Source] = true
		out, _ = jsontext.AppendQuote(out, field.Source) // Names and values are UTF-8.
		if v := row.Values[i]; v.State == value.Present {
			out, _ = jsontext.AppendQuote(append(out, ':'), value.AppendText(nil, field.Type, v))
		} else {
			out = append(out, ":null"...)
		}
	}
	return append(out, '}')
}
