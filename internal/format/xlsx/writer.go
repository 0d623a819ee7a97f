package xlsx

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/format/grid"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

const (
	// excelDigits is how many digits of a number Excel keeps.
	excelDigits = 15
	// In a column of the usual width, Excel would show a time as ####.
	sheetStart = xml.Header + `<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">` +
		`<cols><col min="1" max="%d" width="20" customWidth="1"/></cols><sheetData>`
	sheetEnd = `</sheetData></worksheet>`
)

// writer streams one sheet into a workbook.
type writer struct {
	template *template
	columns  []value.Column
	letters  []string // by column
	out      codec.CountingWriter
	archive  *zip.Writer
	sheet    codec.CountingWriter
	rows     int

	xml, scratch []byte // of the current row and cell
}

func newWriter(to io.Writer, columns []value.Column, options txn.ExportOptions) (codec.Writer, error) {
	w := &writer{columns: columns, out: codec.CountingWriter{To: to}}
	for i := range columns {
		letters, err := excelize.ColumnNumberToName(i + 1)
		if err != nil {
			return nil, txn.Errorf(txn.LimitExceeded, "A sheet holds at most %d columns", excelize.MaxColumns)
		}
		w.letters = append(w.letters, letters)
	}
	if err := w.start(); err != nil || options.IncludeHeader != nil && !*options.IncludeHeader {
		return w, err
	}
	w.startRow()
	for i, column := range columns {
		w.appendText(i, 0, []byte(column.Name))
	}
	return w, w.endRow()
}

func (w *writer) start() (err error) {
	if w.template, err = exportTemplate(); err != nil {
		return err
	}
	w.archive = zip.NewWriter(&w.out)
	for _, part := range w.template.parts {
		if err := w.archive.Copy(part); err != nil {
			return err
		}
	}
	if w.sheet.To, err = w.archive.Create(sheetPart); err != nil {
		return err
	}
	_, err = fmt.Fprintf(&w.sheet, sheetStart, max(1, len(w.columns)))
	return err
}

func (w *writer) Write(row *value.Row) error {
	if w.rows == excelize.TotalRows {
		return txn.Errorf(txn.LimitExceeded, "A sheet holds at most %d rows; export to CSV or PARQUET", excelize.TotalRows)
	}
	w.startRow()
	for i, v := range row.Values {
		if v.State != value.Present {
			continue
		}
		if err := w.appendCell(i, v); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(row.Values, func(v value.Value) bool { return v.State == value.Present }) {
		w.appendText(grid.NullRowFiller(w.columns), w.template.styles.quoted, nil)
	}
	return w.endRow()
}

func (w *writer) startRow() {
	w.rows++
	w.xml = append(strconv.AppendInt(append(w.xml[:0], `<row r="`...), int64(w.rows), 10), `">`...)
}

func (w *writer) endRow() error {
	w.xml = append(w.xml, "</row>"...)
	_, err := w.sheet.Write(w.xml)
	return err
}

// appendCell falls back on text for a value that Excel would change.
func (w *writer) appendCell(i int, v value.Value) error {
	column := &w.columns[i]
	w.scratch = value.AppendText(w.scratch[:0], column.Type, v)
	var n float64
	var fits bool
	style := 0
	switch column.Type.Kind {
	case value.Boolean:
		w.startCell(i, 0)
		w.xml = append(strconv.AppendInt(append(w.xml, ` t="b"><v>`...), v.Int, 10), "</v></c>"...)
		return nil
	case value.Integer, value.Decimal:
		n, fits = exactNumber(w.scratch)
	case value.Number:
		n, fits = v.Float, !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0)
	case value.Date:
		n, fits = serialOfDay(v.Int)
		style = w.template.styles.date
	case value.Datetime:
		n, fits = serialOfTime(v.Int)
		style = w.template.styles.datetime
	case value.String, value.Enum, value.Binary, value.Array, value.Map, value.Struct, value.Any:
	}
	switch text := w.scratch; {
	case fits:
		w.startCell(i, style)
		w.xml = append(value.AppendText(append(w.xml, "><v>"...), value.Of(value.Number), value.Value{State: value.Present, Float: n}), "</v></c>"...)
	case len(text) > excelize.TotalCellChars && len(utf16.Encode(bytes.Runes(text))) > excelize.TotalCellChars:
		return txn.Errorf(txn.InvalidValue, "Invalid value for %s: %s is longer than the 32,767 characters that a cell holds; export it as CSV, JSON or PARQUET",
			column.Name, txn.Quote(string(text))).InColumn(column.Name)
	case needsApostrophe(text) || grid.NeedsQuotes(w.columns, i, text):
		w.appendText(i, w.template.styles.quoted, text)
	default:
		w.appendText(i, 0, text)
	}
	return nil
}

// exactNumber reports whether Excel would keep all of a number's plain digits.
func exactNumber(digits []byte) (float64, bool) {
	significant := bytes.Trim(digits, "-0.")
	n, err := strconv.ParseFloat(string(digits), 64)
	return n, err == nil && len(significant)-bytes.Count(significant, []byte(".")) <= excelDigits &&
		math.Abs(n) < 1e15 && (len(significant) == 0 || math.Abs(n) > 1e-300)
}

// needsApostrophe is true of text that reads as an empty cell, or that Excel would make a formula when someone edits it.
func needsApostrophe(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) == 0 || bytes.ContainsAny(text[:1], "=+-@")
}

func (w *writer) startCell(i, style int) {
	w.xml = strconv.AppendInt(append(append(w.xml, `<c r="`...), w.letters[i]...), int64(w.rows), 10)
	if style != 0 {
		w.xml = strconv.AppendInt(append(w.xml, `" s="`...), int64(style), 10)
	}
	w.xml = append(w.xml, '"')
}

func (w *writer) appendText(i, style int, text []byte) {
	w.startCell(i, style)
	w.xml = append(appendEscaped(append(w.xml, ` t="inlineStr"><is><t xml:space="preserve">`...), text), "</t></is></c>"...)
}

// Size is past any limit once the sheet is full, or nearly too large to be read back, so that the export starts another file.
func (w *writer) Size() int64 {
	if w.rows == excelize.TotalRows || w.sheet.Size > maxStreamedPart-txn.MaxRowBytes {
		return math.MaxInt64
	}
	const usualRatio = 10 // the compressor holds back too much for a small file to go by its output
	return max(w.out.Size, w.template.size+w.sheet.Size/usualRatio)
}

func (w *writer) Close() error {
	if _, err := io.WriteString(&w.sheet, sheetEnd); err != nil {
		return err
	}
	return w.archive.Close()
}
