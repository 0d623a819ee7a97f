package csv

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Reader reads CSV files.
type Reader struct {
	rows      *codec.Emitter
	nulls     []string // bare fields that are null, beside the empty one
	unescaped [][]byte // by field
	input     window
	splitter  splitter

	// Of the current file.
	op      *codec.OpColumn // nil unless it is a change log
	header  []byte          // as it was written
	narrow  bool            // whether it has fewer columns than columnOrder
	columns codec.Columns
}

// NewReader makes a Reader that also takes the given bare fields for null.
func NewReader(rows *codec.Emitter, nulls ...string) *Reader {
	r := &Reader{rows: rows, unescaped: make([][]byte, len(rows.Fields)), nulls: append([]string{invisibleNull}, nulls...)}
	r.nulls = append(r.nulls, rows.Spec.Options.Null...)
	return r
}

// Read emits a file's rows.
func (r *Reader) Read(in *codec.Input) error { return r.ReadChanges(in, nil) }

// ReadChanges emits the rows of a file in which op, unless it is nil, says what each does.
func (r *Reader) ReadChanges(in *codec.Input, op *codec.OpColumn) error {
	r.op = op
	if err := r.open(in); err != nil {
		return err
	}
	layout, line, err := r.readLayout()
	if err != nil || layout.names == nil {
		return err
	}
	r.narrow = layout.lacking > 0
	columns, failure := r.bind(layout)
	if failure != nil {
		if len(r.rows.Spec.ColumnOrder) == 0 && columns.Matched == 0 {
			failure.Message += ". If the file has no header, set columnOrder"
		}
		return r.rows.AtLine(failure)
	}
	r.columns, r.unescaped = columns, make([][]byte, len(r.rows.Fields))
	r.splitter.setDialect(layout.delimiter, layout.padded)
	r.rows.ResetConverters(layout.pointMayGroup())
	return r.readRows(line, len(layout.names)-layout.lacking)
}

func (r *Reader) bind(layout fileLayout) (codec.Columns, *txn.Error) {
	if layout.end > 0 {
		return r.rows.Bind(layout.names, r.op)
	}
	return r.rows.BindOrder(layout.names, len(layout.names)-layout.lacking, r.op)
}

func (r *Reader) open(in *codec.Input) error {
	text, err := in.Text(r.rows.Spec)
	if err != nil {
		return err
	}
	return r.input.reset(text)
}

func (r *Reader) readRows(line int64, width int) error {
	for ; len(r.input.data) > 0 || !r.input.final; line += r.splitter.lines {
		r.rows.Row.Line = line
		record, err := r.nextRecord()
		switch {
		case err != nil:
			return err
		case r.splitter.blank():
			continue
		case !utf8.Valid(record):
			return r.rows.AtLine(codec.BadEncoding())
		case r.splitter.count != width:
			return r.rows.AtLine(r.wrongWidth(record, width))
		case r.narrow && !bytes.ContainsAny(record[len(record)-1:], "\r\n"):
			return r.rows.AtLine(txn.Errorf(txn.InvalidFile, "The file may be cut short: it has fewer columns than columnOrder, and no line end after its last row; upload it again"))
		}
		if err := r.rows.Emit(r); err != nil {
			if failure, ok := errors.AsType[*txn.Error](err); ok && r.rows.Stopped() == nil && r.repeatsHeader(record) {
				failure.Message += ". The row repeats the header: if files were joined end to end, remove it, or load them as a folder"
			}
			return err
		}
	}
	return nil
}

func (r *Reader) nextRecord() ([]byte, error) {
	for in := &r.input; ; {
		size, err := r.splitter.split(in.data, in.final)
		switch {
		case size > txn.MaxRowBytes+len("\r\n"):
			return nil, r.rows.AtLine(codec.RowTooLarge())
		case err == nil:
			record := in.data[:size]
			in.data = in.data[size:]
			return record, nil
		case !errors.Is(err, errMoreInput):
			return nil, r.rows.AtLine(malformed(err))
		}
		if err := in.fill(); err != nil {
			if failure, ok := errors.AsType[*txn.Error](err); ok && failure.Code == txn.LimitExceeded {
				failure.Line = r.rows.Row.Line
			}
			return nil, err
		}
	}
}

// Convert implements codec.Cells.
func (r *Reader) Convert(i int, to *value.Converter, out *value.Value) error {
	if r.columns.SetByOp(i) {
		if done, err := r.columns.ConvertOp(r.splitter.fields[r.columns.Op].text, out); done {
			return err
		}
	}
	position := r.columns.Positions[i]
	if position < 0 {
		*out = r.columns.Lacking(i)
		return nil
	}
	field := &r.splitter.fields[position]
	if field.quoted || !r.isNull(field.text) {
		err := to.Text(out, field.unescape(&r.unescaped[i]))
		// Spaces around a null count only in a string, which would have taken the text.
		if err == nil || field.quoted || !r.isNull(bytes.TrimSpace(field.text)) {
			return err
		}
	}
	*out = value.Value{State: value.Null}
	return nil
}

func (r *Reader) isNull(bare []byte) bool {
	for _, null := range r.nulls {
		if null == string(bare) {
			return true
		}
	}
	return len(bare) == 0
}

// repeatsHeader finds the seams of files that were joined end to end.
func (r *Reader) repeatsHeader(record []byte) bool {
	rest, found := bytes.CutPrefix(bytes.TrimPrefix(record, []byte("\uFEFF")), r.header)
	return found && len(r.header) > 0 && len(bytes.TrimLeft(rest, "\r\n")) == 0
}

func (r *Reader) wrongWidth(record []byte, width int) *txn.Error {
	source, advice := "the header", "the row may be cut short, or have a line end outside quotes"
	if len(r.header) == 0 {
		source = "columnOrder"
		if width > len(r.rows.Spec.ColumnOrder) {
			source = "columnOrder with Op before it"
		}
	}
	switch {
	case r.narrow:
		source, advice = "the first row", "one of them may be cut short, or have a line end outside quotes"
	case r.splitter.count > width && r.op != nil && len(r.header) == 0:
		advice = "if the table has gained a column, extend columnOrder"
	case r.splitter.count > width:
		advice = "put quotes around a field that holds " + txn.Quote(r.splitter.delimiter)
	}
	return txn.Errorf(txn.InvalidFile, "Wrong number of fields: %s has %d, but %s has %d; %s",
		txn.Quote(string(bytes.TrimRight(record, "\r\n"))), r.splitter.count, source, width, advice)
}

func malformed(reason error) *txn.Error {
	return txn.Errorf(txn.InvalidFile, "The row is not valid CSV: %v", reason)
}
