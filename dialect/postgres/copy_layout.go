package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// layout is how a staged row lies in its temporary table. Postgres copies and sorts every byte, so the row is kept narrow.
// The first column, _place, has the file in its highest bits, then the line, and then one bit for the marker.
// As a column, the marker would be null in most rows, and each of those would need a null bitmap.
type layout struct {
	columns []value.Column
	// order is the columns after _place. With an id it is the input's, for sqlgen.Options.Normalized.
	// Otherwise those of a fixed width come first, where they need no padding: a bound table's own types may be narrower.
	order []int
	// id is the column to sort by, and marker the one that is in _place. Either may be -1.
	id, marker int
}

const (
	lineBits  = 40
	fileShift = lineBits + 1
)

func (st *staged) layout() *layout {
	l := &layout{columns: st.columns, id: -1, marker: slices.IndexFunc(st.write.Input.Fields, planner.Field.IsImpliedMarker)}
	if field, ok := st.write.IDField(); ok {
		l.id = field
	}
	for i := range l.columns {
		if i != l.marker {
			l.order = append(l.order, i)
		}
	}
	if l.id < 0 {
		slices.SortStableFunc(l.order, func(a, b int) int {
			return cmp.Compare(fixedWidth(l.columns[b].Type.Kind), fixedWidth(l.columns[a].Type.Kind))
		})
	}
	return l
}

// fixedWidth is in bytes, or 0 if values differ in size.
func fixedWidth(kind value.Kind) int {
	switch kind { //nolint:exhaustive // The others vary.
	case value.Integer, value.Number, value.Datetime:
		return 8
	case value.Date:
		return 4
	case value.Boolean:
		return 1
	}
	return 0
}

func (l *layout) place(row *value.Row) int64 {
	place := int64(row.File)<<fileShift | row.Line<<1
	if l.marker >= 0 && row.Values[l.marker].State == value.Present && row.Values[l.marker].Int != 0 {
		place |= 1
	}
	return place
}

// definitions is the table's columns, for CREATE TABLE.
func (l *layout) definitions() string {
	list := []string{"_place bigint"}
	for _, i := range l.order {
		definition := sqlgen.Name(l.columns[i].Name) + " " + typeNames[l.columns[i].Type.Kind]
		if i == l.id {
			definition += ` COLLATE "C"` // as the target's is, so that a sort needs no copy of it
		}
		list = append(list, definition)
	}
	return strings.Join(list, ", ")
}

// selectList gives _file, _line and the staged columns.
func (l *layout) selectList() string {
	names := sqlgen.Each(l.columns, func(c value.Column) string { return sqlgen.Name(c.Name) })
	if l.id >= 0 {
		names[l.id] += ` COLLATE "default" AS ` + names[l.id]
	}
	if l.marker >= 0 {
		names[l.marker] = "(_place & 1) = 1 AS " + names[l.marker]
	}
	return fmt.Sprintf("(_place >> %d)::integer AS _file, (_place >> 1) & %d AS _line, %s", fileShift, 1<<lineBits-1, strings.Join(names, ", "))
}
