package csv

import (
	"errors"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/format/grid"
	"github.com/depot/depot/internal/txn"
)

// invisibleNull, the zero-width WORD JOINER, is how exports of earlier releases spell a row that is all null.
const invisibleNull = "\u2060"

// Reader reads CSV files.
type Reader struct {
	rows  *codec.Emitter
	nulls []string // bare fields that are null
	// emptyIsText is for the text format of Postgres, which has no quotes to set the empty string apart.
	emptyIsText bool
	unescaped   [][]byte // by field
	input       window
	splitter    splitter

	// Of the current file.
	op        *codec.OpColumn // nil unless it is a change log
	hasHeader bool
	width     int  // how many fields each row has
	narrow    bool // whether it has fewer columns than columnOrder
	columns   codec.Columns
}

// NewReader makes a Reader that also takes the given bare fields for null.
func NewReader(rows *codec.Emitter, nulls ...string) *Reader {
	r := &Reader{rows: rows, nulls: append([]string{invisibleNull}, nulls...)}
	r.nulls = append(r.nulls, rows.Spec.Options.Null...)
	r.splitter.noQuotes, r.splitter.backslash = rows.Spec.Options.Quote == txn.NoQuotes, rows.Spec.Options.Escape == codec.Backslash
	r.emptyIsText = r.splitter.noQuotes && r.splitter.backslash && len(rows.Spec.Options.Null) > 0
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
	r.hasHeader, r.narrow, r.width = layout.end > 0, layout.lacking > 0, len(layout.names)-layout.lacking
	columns, failure := r.bind(layout)
	if failure != nil {
		return grid.Unbound(r.rows, columns, failure)
	}
	r.columns = columns
	if lacking := len(r.rows.Spec.Fields) - len(r.unescaped); lacking > 0 {
		r.unescaped = append(r.unescaped, make([][]byte, lacking)...)
	}
	r.splitter.setDialect(layout.delimiter, layout.padding)
	r.rows.ResetConverters(layout.pointMayGroup())
	options := r.rows.Spec.Options
	if op != nil {
		options.FooterRows = new(0) // a change log has no totals
	}
	return r.readRows(line, grid.NewBody(grid.Header{Names: layout.names, Quoted: layout.quoted}, options))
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

func (r *Reader) readRows(line int64, body *grid.Body) error {
	rec := &record{reader: r}
	for ; len(r.input.data) > 0 || !r.input.final; line += r.splitter.lines {
		rec.line, r.rows.Row.Line = line, line
		if err := r.next(rec); err != nil {
			return err
		}
		if rec.malformed == nil && r.splitter.blank() {
			continue
		}
		if err := body.Add(rec); err != nil {
			return err
		}
	}
	return body.End()
}

// next takes a record from the input. One that cannot be split, but may be in the footer, is taken to be a line long.
func (r *Reader) next(rec *record) error {
	for in := &r.input; ; {
		size, err := r.splitter.split(in.data, in.final)
		switch {
		case size > txn.MaxRowBytes+len("\r\n"):
			return r.rows.AtLine(codec.RowTooLarge())
		case err == nil:
			rec.raw, rec.fields, rec.count, rec.malformed = in.data[:size], r.splitter.fields, r.splitter.count, nil
			in.data = in.data[size:]
			return nil
		case errors.Is(err, errMoreInput):
		case r.rows.Spec.Options.FooterRows == nil || *r.rows.Spec.Options.FooterRows == 0:
			return r.rows.AtLine(r.malformed(err))
		default:
			size = nextLine(in.data, 0)
			if size < len(in.data) || in.final {
				rec.raw, rec.fields, rec.malformed = in.data[:size], []rawField{{text: in.data[:size]}}, r.malformed(err)
				in.data, r.splitter.lines = in.data[size:], 1
				return nil
			}
		}
		if err := in.fill(); err != nil {
			failure, ok := errors.AsType[*txn.Error](err)
			if !ok || failure.Code != txn.LimitExceeded {
				return err
			}
			if r.splitter.needsEscape(in.data, in.final) {
				failure = r.malformed(errOpenQuote)
			}
			return r.rows.AtLine(failure)
		}
	}
}
