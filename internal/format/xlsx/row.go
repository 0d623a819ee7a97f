package xlsx

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/xuri/excelize/v2"

	"github.com/depot/depot/internal/format/grid"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

type cellKind uint8

const (
	empty cellKind = iota
	text
	number
	boolean
	date         // or a time, or a duration
	falseDate    // a number that is formatted as a date, and is none
	failed       // an error such as #DIV/0!
	uncalculated // a formula with no stored value
)

type cell struct {
	kind       cellKind
	quoted     bool
	start, end int // in the row's text
	number     float64
}

// row is one row of a sheet, from column A. It implements grid.Row and codec.Cells.
type row struct {
	reader *reader
	line   int64
	cells  []cell
	text   []byte
}

func (r *row) Len() int { return len(r.cells) }

func (r *row) Line() int64 { return r.line }

func (r *row) Cell(i int) (text []byte, quoted bool) {
	c := &r.cells[i]
	return r.text[c.start:c.end], c.quoted
}

func (r *row) Clone() (grid.Row, int) { return r.clone(), r.size() }

func (r *row) clone() *row {
	return &row{reader: r.reader, line: r.line, cells: slices.Clone(r.cells), text: bytes.Clone(r.text)}
}

func (r *row) size() int { return len(r.text) + len(r.cells)*int(unsafe.Sizeof(cell{})) }

func (r *row) blank() bool {
	return !slices.ContainsFunc(r.cells, func(c cell) bool { return c.quoted || len(bytes.TrimSpace(r.text[c.start:c.end])) > 0 })
}

// names is the row's texts, up to the last that is not blank.
func (r *row) names() []string {
	names, width := make([]string, len(r.cells)), 0
	for i := range r.cells {
		if text, _ := r.Cell(i); len(bytes.TrimSpace(text)) > 0 {
			names[i], width = string(text), i+1
		}
	}
	return names[:width]
}

func (r *row) Emit() error {
	rows := r.reader.rows
	rows.Row.Line = r.line
	if order := rows.Spec.ColumnOrder; len(order) > 0 && !r.reader.hasHeader && len(r.cells) > len(order) && len(r.names()) > len(order) {
		texts := r.names()
		failure := txn.Errorf(txn.InvalidFile, "Wrong number of fields: the row has %d, but columnOrder has %d; list every column from A on", len(texts), len(order))
		return rows.EmitUnsplit(failure, []byte(strings.Join(texts, ",")))
	}
	return rows.Emit(r)
}

func (r *row) Convert(i int, to *value.Converter, out *value.Value) error {
	columns := &r.reader.columns
	if columns.Positions[i] < 0 {
		*out = columns.Lacking(i)
		return nil
	}
	*out = value.Value{State: value.Null}
	position, spec := r.reader.named[columns.Positions[i]], &r.reader.rows.Spec
	if position >= len(r.cells) {
		return nil
	}
	c, field := &r.cells[position], &spec.Fields[i]
	content := r.text[c.start:c.end]
	if !c.quoted && c.kind != uncalculated && (len(content) == 0 || slices.Contains(spec.Options.Null, string(content))) {
		return nil
	}
	switch c.kind {
	case text:
		if len(content) == 0 && field.Type.Kind == value.Binary {
			*out = value.Value{State: value.Present, Bytes: []byte{}}
			return nil
		}
		return grid.AdviseNull(to.Text(out, content), content)
	case number:
		if math.Abs(c.number) > 1<<53 && (field.Type.Kind == value.Integer || spec.MakesID(i)) {
			return fmt.Errorf("cell %s holds %s, of which a workbook keeps only the first 15 digits; format the column as text, and enter it again", r.cellName(position), content)
		}
		if c.number == math.Trunc(c.number) && math.Abs(c.number) <= 1<<53 && field.Type.Kind != value.Number {
			return to.Typed(out, value.Integer, &value.Value{State: value.Present, Int: int64(c.number)})
		}
		return to.Typed(out, value.Number, &value.Value{State: value.Present, Float: c.number})
	case boolean:
		return to.JSON(out, content)
	case date: // as text with no zone, to which formatOptions.timeZone applies
		return to.Typed(out, value.String, &value.Value{State: value.Present, Bytes: content})
	case falseDate:
		return fmt.Errorf("cell %s is formatted as a date, but there is no day number %s", r.cellName(position), content)
	case failed:
		return fmt.Errorf("cell %s holds the error %s; correct it, or add it to formatOptions.null", r.cellName(position), txn.Quote(string(content)))
	case uncalculated:
		return fmt.Errorf("cell %s has a formula with no stored value; open the workbook in Excel, and save it", r.cellName(position))
	case empty:
	}
	return nil
}

func (r *row) AppendSource(dst []byte, i int) []byte {
	text, _ := r.Cell(r.reader.named[r.reader.columns.Positions[i]])
	return append(dst, text...)
}

func (r *row) cellName(position int) string {
	column, _ := excelize.ColumnNumberToName(position + 1) // the sheet has checked it
	return fmt.Sprint(column, r.line)
}
