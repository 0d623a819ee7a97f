package sqlgen

import (
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// A database has no way to say that a JSON key was absent, which PATCH needs to know. So its rows
// are staged with one more column: a digit for each field, 1 where the row gives it.
const givenColumn = "_given"

func tellsAbsent(w *planner.Write) bool { return w.Partial && w.Input.Format == txn.JSON }

// StagedColumns is the columns in which a streamed input reaches the database. Beside them, an engine
// stages each row's File and Line as _file and _line.
func StagedColumns(w *planner.Write) []value.Column {
	columns := w.Input.Columns()
	if tellsAbsent(w) {
		columns = append(columns, value.Column{Name: givenColumn, Type: value.Of(value.String)})
	}
	return columns
}

// StagedRows turns the rows of a streamed input into rows of its StagedColumns.
func StagedRows(w *planner.Write, rows value.Rows) value.Rows {
	if !tellsAbsent(w) {
		return rows
	}
	return func(yield func(*value.Row) error) error {
		var staged value.Row
		given := make([]byte, len(w.Input.Fields))
		return rows(func(row *value.Row) error {
			for i, v := range row.Values {
				given[i] = '1'
				if v.State == value.Absent {
					given[i] = '0'
				}
			}
			staged.File, staged.Line = row.File, row.Line
			staged.Values = append(append(staged.Values[:0], row.Values...), value.Value{State: value.Present, Bytes: given})
			return yield(&staged)
		})
	}
}
