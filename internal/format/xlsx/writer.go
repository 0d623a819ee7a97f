package xlsx

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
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
	// A cell takes at most this many bytes of XML beside its text, and about this many once zipped.
	cellXML, cellZipped = 90, 4
	// emptyWorkbook is about the size of a file with no rows.
	emptyWorkbook = 6000
)

// writer writes one sheet, which excelize keeps in the temporary folder until it is closed.
type writer struct {
	to      io.Writer
	columns []value.Column
	book    *excelize.File
	sheet   *excelize.StreamWriter
	styles  struct{ date, datetime, quoted int }

	rows             int
	zipped, unzipped int64 // estimates
	cells            []any
	scratch          []byte
}

func newWriter(to io.Writer, columns []value.Column, options txn.ExportOptions) (codec.Writer, error) {
	book := excelize.NewFile()
	w := &writer{to: to, columns: columns, book: book, cells: make([]any, len(columns)), zipped: emptyWorkbook}
	// An export that fails does not close its writer.
	runtime.AddCleanup(w, func(book *excelize.File) { _ = book.Close() }, book)
	if err := w.start(); err != nil || options.IncludeHeader != nil && !*options.IncludeHeader {
		return w, err
	}
	for i, column := range columns {
		w.cells[i] = column.Name
	}
	return w, w.writeCells()
}

func (w *writer) start() error {
	var errs [4]error
	w.styles.date, errs[0] = w.book.NewStyle(&excelize.Style{CustomNumFmt: new("yyyy-mm-dd")})
	w.styles.datetime, errs[1] = w.book.NewStyle(&excelize.Style{CustomNumFmt: new("yyyy-mm-dd hh:mm:ss")})
	w.styles.quoted, errs[2] = w.book.NewStyle(&excelize.Style{NumFmt: 49}) // text
	w.sheet, errs[3] = w.book.NewStreamWriter(w.book.GetSheetName(0))
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	w.book.Styles.CellXfs.Xf[w.styles.quoted].QuotePrefix = new(true)
	// In a column of the usual width, Excel shows a time as ####.
	return w.sheet.SetColWidth(1, max(1, len(w.columns)), float64(len("2026-01-01 00:00:00")+1))
}

func (w *writer) Write(row *value.Row) (err error) {
	for i, v := range row.Values {
		if w.cells[i], err = w.cellOf(i, v); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(w.cells, func(c any) bool { return c != nil }) {
		w.cells[grid.NullRowFiller(w.columns)] = excelize.Cell{StyleID: w.styles.quoted, Value: ""}
	}
	return w.writeCells()
}

func (w *writer) writeCells() error {
	if w.rows == excelize.TotalRows {
		return txn.Errorf(txn.LimitExceeded, "A sheet holds at most %d rows; use CSV", excelize.TotalRows)
	}
	w.rows++
	w.zipped += int64(len(w.cells)) * cellZipped
	w.unzipped += int64(len(w.cells)) * cellXML
	return blameDisk(w.sheet.SetRow("A"+strconv.Itoa(w.rows), w.cells))
}

// cellOf falls back on text for a value that Excel would change.
func (w *writer) cellOf(i int, v value.Value) (any, error) {
	if v.State != value.Present {
		return nil, nil //nolint:nilnil // That is excelize's empty cell.
	}
	t := w.columns[i].Type
	w.scratch = value.AppendText(w.scratch[:0], t, v)
	w.zipped += int64(len(w.scratch)+1) / 2
	switch t.Kind {
	case value.Boolean:
		return v.Int != 0, nil
	case value.Integer, value.Decimal:
		digits := bytes.ReplaceAll(w.scratch, []byte("."), nil)
		if n, err := strconv.ParseFloat(string(w.scratch), 64); err == nil && len(bytes.Trim(digits, "-0")) <= excelDigits && math.Abs(n) < 1e15 && len(digits) < 300 {
			return n, nil
		}
	case value.Number:
		if !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0) {
			return v.Float, nil
		}
	case value.Date:
		if serial, ok := serialOfDay(v.Int); ok {
			return excelize.Cell{StyleID: w.styles.date, Value: serial}, nil
		}
	case value.Datetime:
		if serial, ok := serialOfTime(v.Int); ok {
			return excelize.Cell{StyleID: w.styles.datetime, Value: serial}, nil
		}
	case value.String, value.Enum, value.Binary, value.Array, value.Map, value.Struct, value.Any:
	}
	return w.textCell(i, w.scratch)
}

// overlappingEscapes is text that excelize escapes only in part, so that it reads back as another.
var overlappingEscapes = regexp.MustCompile(`_x[0-9a-fA-F]{4}_(x[0-9a-fA-F]{4}_|[0-9a-fA-F]{4}_)`)

// textCell refuses what excelize would cut or replace without a word.
func (w *writer) textCell(i int, content []byte) (any, error) {
	s, problem := string(content), ""
	switch {
	case len(s) > excelize.TotalCellChars && len(utf16.Encode([]rune(s))) > excelize.TotalCellChars:
		problem = "is longer than the 32,767 characters that a cell holds"
	case strings.ContainsFunc(s, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF }):
		problem = "has a control character, which XML does not allow"
	case strings.Contains(s, "_x") && overlappingEscapes.MatchString(s):
		problem = "reads as one of a workbook's escapes"
	}
	if name := w.columns[i].Name; problem != "" {
		return nil, txn.Errorf(txn.InvalidValue, "Invalid value for %s: %s %s; export it as CSV, JSON or PARQUET", name, txn.Quote(s), problem).InColumn(name)
	}
	w.unzipped += int64(len(s))
	for _, b := range content {
		if b < ' ' || b == '"' || b == '\'' || b == '&' || b == '<' || b == '>' || b == '_' {
			w.unzipped += int64(len("_x005F")) // the longest escape
		}
	}
	// A text cell is never a formula, but without the apostrophe Excel makes it one when it is edited.
	if trimmed := strings.TrimSpace(s); trimmed == "" || strings.ContainsAny(trimmed[:1], "=+-@") || grid.NeedsQuotes(w.columns, i, content) {
		return excelize.Cell{StyleID: w.styles.quoted, Value: s}, nil
	}
	return s, nil
}

// Size is past any limit once the sheet is full, or nearly too large to be read back, so that the export starts another file.
func (w *writer) Size() int64 {
	if w.rows == excelize.TotalRows || w.unzipped > maxStreamedPart-8*txn.MaxRowBytes {
		return math.MaxInt64
	}
	return w.zipped
}

func (w *writer) Close() error {
	err := w.sheet.Flush()
	if err == nil {
		// Left to itself, excelize zips the whole file into memory first.
		w.book.SetZipWriter(func(io.Writer) excelize.ZipWriter { return zip.NewWriter(w.to) })
		err = w.book.Write(io.Discard)
	}
	return blameDisk(cmp.Or(err, w.book.Close()))
}

func blameDisk(err error) error {
	if _, local := errors.AsType[*fs.PathError](err); local {
		return diskFailure(err)
	}
	return err
}
