package json

import (
	"bytes"
	"errors"
	"io"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/internal/value/jsonwalk"
)

// reader reads JSON files.
type reader struct {
	rows *codec.Emitter
	// keys are those of the last row. The next nearly always has the same, which saves looking them up.
	keys     []cachedKey
	claims   []binding.Claim // by field, in this row
	raw      [][]byte        // by field, in this row
	unquoted []byte
	buffer   lineBuffer

	// What the whole file has shown so far.
	found   []bool // by field
	names   []string
	unknown []string
}

func newReader(rows *codec.Emitter) *reader {
	n := len(rows.Fields)
	return &reader{rows: rows, claims: make([]binding.Claim, n), raw: make([][]byte, n), found: make([]bool, n)}
}

func (r *reader) start() {
	clear(r.found)
	r.keys, r.names, r.unknown = r.keys[:0], r.names[:0], r.unknown[:0]
	r.rows.ResetConverters(false)
}

func (r *reader) Read(file *codec.Input) error {
	text, err := file.Text(r.rows.Spec)
	if err != nil {
		return err
	}
	r.start()
	if r.rows.Spec.YieldFaults && r.rows.Spec.Options.Rows == "" {
		return r.readLines(text)
	}
	return r.readStream(newInput(text), true)
}

// readStream reads the rest of a file, in any layout. isFirst says that nothing came before it.
func (r *reader) readStream(in *input, isFirst bool) error {
	if err := r.readValues(in, isFirst); err != nil {
		return err
	}
	return r.checkKeys()
}

func (r *reader) readValues(in *input, isFirst bool) (err error) {
	for ; ; isFirst = false {
		switch kind := in.decoder.PeekKind(); {
		case kind == 0:
			if _, err := in.decoder.ReadToken(); !errors.Is(err, io.EOF) {
				return r.syntax(in, err)
			}
			return nil
		case r.rows.Spec.Options.Rows != "":
			err = r.readBelow(in, r.rows.Spec.Options.Rows)
		case kind == '[':
			err = r.readArray(in)
		default:
			err = r.readRow(in, isFirst)
		}
		if err != nil {
			return err
		}
	}
}

func (r *reader) readArray(in *input) error {
	_, err := in.decoder.ReadToken()
	for err == nil && in.decoder.PeekKind() != ']' {
		if err := r.readRow(in, false); err != nil {
			return err
		}
	}
	if err == nil {
		_, err = in.decoder.ReadToken()
	}
	return r.syntax(in, err)
}

// readRow reads the next value. mayBeWhole says that nothing came before it in the file.
func (r *reader) readRow(in *input, mayBeWhole bool) error {
	row, err := in.decoder.ReadValue()
	if failure, ok := errors.AsType[*txn.Error](err); ok && mayBeWhole && failure.Code == txn.LimitExceeded {
		failure.Message += ". If the file is one document with its rows inside, set formatOptions.rows"
	}
	if err != nil {
		return r.syntax(in, err)
	}
	r.rows.Row.Line = in.lineOf(row)
	if row[0] != '{' {
		return r.rows.AtLine(notObject(row))
	}
	if mayBeWhole && bytes.IndexByte(row, '[') >= 0 {
		row = row.Clone() // Looking ahead may reuse its bytes.
		if in.decoder.PeekKind() == 0 {
			if err := r.checkDocument(row); err != nil {
				return err
			}
		}
	}
	return r.emitObject(row)
}

// syntax places the decoder's error, if it gave one.
func (r *reader) syntax(in *input, err error) error {
	if err == nil {
		return nil
	}
	r.rows.Row.Line = in.lineOfUnread()
	return r.rows.AtLine(in.explain(err))
}

// emitObject yields a valid object.
func (r *reader) emitObject(row []byte) error {
	if len(row) > txn.MaxRowBytes {
		return r.rows.AtLine(codec.RowTooLarge())
	}
	clear(r.claims)
	parts := jsonwalk.Open(row)
	for position, quoted := 0, parts.Next(); quoted != nil; position, quoted = position+1, parts.Next() {
		key, raw := r.keyAt(position, quoted), parts.Next()
		if len(raw) > 2*txn.MaxDepth && jsonwalk.Depth(raw) > txn.MaxDepth {
			return r.rows.AtLine(tooDeep())
		}
		if key.isKept {
			r.rows.Keep(quoted, raw)
		}
		for _, found := range key.matches {
			if r.claims[found.Field].Offer(quoted[1:len(quoted)-1], found.Preferred) {
				r.raw[found.Field] = raw
			}
		}
	}
	return r.rows.Emit(r)
}

// Convert implements codec.Cells.
func (r *reader) Convert(i int, to *value.Converter, out *value.Value) (err error) {
	switch c := &r.claims[i]; {
	case !c.Taken():
		*out = r.rows.Spec.Fields[i].Default
	case c.Ambiguous():
		return c.Conflict(r.rows.Fields[i].Name)
	default:
		err = to.JSON(out, r.raw[i])
	}
	return err
}

// AppendSource implements codec.Cells.
func (r *reader) AppendSource(dst []byte, i int) []byte { return codec.AppendJSONSource(dst, r.raw[i]) }

func tooDeep() *txn.Error {
	return txn.Errorf(txn.LimitExceeded, "A row has more than %d levels of nesting; flatten the value, or store it as a string", txn.MaxDepth)
}
