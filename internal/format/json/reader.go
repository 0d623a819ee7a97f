package json

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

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

	// What the whole file has shown so far.
	found   []bool // by field
	names   []string
	unknown bool
}

func newReader(rows *codec.Emitter) *reader {
	n := len(rows.Fields)
	return &reader{rows: rows, claims: make([]binding.Claim, n), raw: make([][]byte, n), found: make([]bool, n)}
}

func (r *reader) start() {
	clear(r.found)
	r.keys, r.names, r.unknown = r.keys[:0], r.names[:0], false
	r.rows.ResetConverters(false)
}

func (r *reader) Read(file *codec.Input) error {
	text, err := file.Text(r.rows.Spec)
	if err != nil {
		return err
	}
	r.start()
	in := newInput(text)
	for inArray := false; ; {
		var row jsontext.Value
		var err error
		if kind := in.decoder.PeekKind(); kind == '[' && !inArray || kind == ']' && inArray {
			inArray = !inArray
			_, err = in.decoder.ReadToken()
		} else {
			row, err = in.decoder.ReadValue()
		}
		switch {
		case errors.Is(err, io.EOF):
			return r.checkKeys()
		case err != nil:
			r.rows.Row.Line = in.lineOfUnread()
			return r.rows.AtLine(in.explain(err))
		case row == nil:
			continue
		}
		r.rows.Row.Line = in.lineOf(row)
		if row[0] != '{' {
			return r.rows.AtLine(txn.Errorf(txn.InvalidFile, "Expected a JSON object, but found %s; %s", txn.Quote(string(row)), layouts))
		}
		if err := r.emitObject(row); err != nil {
			return err
		}
	}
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

func tooDeep() *txn.Error {
	return txn.Errorf(txn.LimitExceeded, "A row has more than %d levels of nesting; flatten the value, or store it as a string", txn.MaxDepth)
}
