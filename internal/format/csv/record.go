package csv

import (
	"bytes"
	"errors"
	"unicode/utf8"
	"unsafe"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/format/grid"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// record is one row of a file. It implements grid.Row and codec.Cells.
type record struct {
	reader *Reader
	raw    []byte // with its line end
	fields []rawField
	count  int // more than len(fields) past maxFields
	line   int64
	// malformed is why the row could not be split. It is harmless in a footer.
	malformed *txn.Error
	scratch   []byte
}

func (rec *record) Len() int { return len(rec.fields) }

func (rec *record) Line() int64 { return rec.line }

func (rec *record) Cell(i int) (text []byte, quoted bool) {
	field := &rec.fields[i]
	if field.escaped {
		return rec.reader.splitter.unescape(field, &rec.scratch), field.quoted
	}
	return field.text, field.quoted
}

func (rec *record) Clone() (grid.Row, int) {
	clone := *rec
	clone.fields, clone.scratch = make([]rawField, len(rec.fields)), nil
	clone.raw = append(make([]byte, 0, 2*len(rec.raw)), rec.raw...)
	texts := clone.raw[len(clone.raw):]
	for i, field := range rec.fields {
		texts = append(texts, field.text...)
		field.text = texts[len(texts)-len(field.text):]
		clone.fields[i] = field
	}
	return &clone, cap(clone.raw) + len(clone.fields)*int(unsafe.Sizeof(rawField{}))
}

func (rec *record) Emit() error {
	r := rec.reader
	r.rows.Row.Line = rec.line
	switch {
	case rec.malformed != nil:
		return r.rows.AtLine(rec.malformed)
	case !utf8.Valid(rec.raw):
		return r.rows.AtLine(codec.BadEncoding())
	case rec.count < r.width && !rec.hasLineEnd(): // the file is cut short
		return r.rows.AtLine(r.wrongWidth(rec))
	case rec.count != r.width:
		return r.rows.EmitUnsplit(r.wrongWidth(rec), bytes.TrimRight(rec.raw, "\r\n"))
	case r.narrow && !rec.hasLineEnd():
		return r.rows.AtLine(txn.Errorf(txn.InvalidFile, "The file may be cut short: it has fewer columns than columnOrder, and no line end after its last row; upload it again"))
	}
	return r.rows.Emit(rec)
}

func (rec *record) hasLineEnd() bool { return bytes.ContainsAny(rec.raw[len(rec.raw)-1:], "\r\n") }

func (rec *record) AppendSource(dst []byte, i int) []byte {
	position := rec.reader.columns.Positions[i]
	if position < 0 {
		return dst
	}
	text, _ := rec.Cell(position)
	return append(dst, text...)
}

func (rec *record) Convert(i int, to *value.Converter, out *value.Value) error {
	r := rec.reader
	if r.columns.SetByOp(i) {
		if done, err := r.columns.ConvertOp(rec.fields[r.columns.Op].text, out); done {
			return err
		}
	}
	position := r.columns.Positions[i]
	if position < 0 {
		*out = r.columns.Lacking(i)
		return nil
	}
	field := &rec.fields[position]
	text := field.text
	switch {
	case !field.quoted && r.isNull(text):
		*out = value.Value{State: value.Null}
		return nil
	case field.escaped:
		text = r.splitter.unescape(field, &r.unescaped[i])
	case len(text) == 0 && r.rows.Spec.Fields[i].Type.Kind == value.Binary:
		*out = value.Value{State: value.Present, Bytes: []byte{}}
		return nil
	}
	switch err := to.Text(out, text); {
	case err == nil:
		return nil
	case !field.quoted && r.isNull(bytes.TrimSpace(field.text)): // spaces count only in a string, which would have taken the text
		*out = value.Value{State: value.Null}
		return nil
	default:
		return grid.AdviseNull(err, text)
	}
}

func (r *Reader) isNull(bare []byte) bool {
	for _, null := range r.nulls {
		if null == string(bare) {
			return true
		}
	}
	return len(bare) == 0 && !r.emptyIsText
}

func (r *Reader) wrongWidth(rec *record) *txn.Error {
	source, advice := "the header", "the row may be cut short, or have a line end outside quotes"
	if !r.hasHeader {
		source = "columnOrder"
		if r.width > len(r.rows.Spec.ColumnOrder) {
			source = "columnOrder with Op before it"
		}
	}
	switch {
	case r.narrow:
		source, advice = "the first row", "one of them may be cut short, or have a line end outside quotes"
	case r.splitter.needsEscape(rec.raw, true):
		advice = escapeAdvice
	case rec.count < r.width && !rec.hasLineEnd():
		advice = "it is the last row and has no line end, so the file may be cut short: upload it again. If it is a note below the data, set formatOptions.footerRows"
	case rec.count > r.width && r.op != nil && !r.hasHeader:
		advice = "if the table has gained a column, extend columnOrder"
	case rec.count > r.width && r.splitter.noQuotes:
		advice = "if the file has quoted fields, remove formatOptions.quote"
	case rec.count > r.width:
		advice = "put quotes around a field that holds " + txn.Quote(r.splitter.delimiter)
	case r.op == nil:
		advice += ". If it is a note below the data, set formatOptions.footerRows"
	}
	return txn.Errorf(txn.InvalidFile, "Wrong number of fields: %s has %d, but %s has %d; %s",
		txn.Quote(string(bytes.TrimRight(rec.raw, "\r\n"))), rec.count, source, r.width, advice)
}

const escapeAdvice = `if a backslash escapes a quote, as in Spark's files, set formatOptions.escape to "\\"`

// malformed explains why the record at the start of the input cannot be split.
func (r *Reader) malformed(reason error) *txn.Error {
	advice := "If the file quotes no field, set formatOptions.quote to NONE"
	switch {
	case r.splitter.needsEscape(r.input.data, r.input.final):
		return txn.Errorf(txn.InvalidFile, "The row is not valid CSV: %s", escapeAdvice)
	case r.splitter.backslash && errors.Is(reason, errOpenQuote):
		advice = "If a backslash is an ordinary character, remove formatOptions.escape"
	}
	return txn.Errorf(txn.InvalidFile, "The row is not valid CSV: %v. %s", reason, advice)
}
