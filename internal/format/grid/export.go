package grid

import (
	"slices"

	"github.com/depot/depot/internal/value"
)

// NeedsQuotes reports whether an export must quote the text of a column, lest its row be taken for a header or a total.
func NeedsQuotes(columns []value.Column, i int, text []byte) bool {
	return i == 0 && string(text) == columns[0].Name || len(text) > 0 && IsTotalLabel(text)
}

// NullRowFiller is the column that takes an empty string in a row that is all null, so that readers do not skip
// the row as blank. If it can be, it is one in which that reads as null.
func NullRowFiller(columns []value.Column) int {
	return max(0, slices.IndexFunc(columns, func(column value.Column) bool {
		return !column.Type.Kind.Textual() && column.Type.Kind != value.Binary
	}))
}
