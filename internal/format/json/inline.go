package json

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value/jsonwalk"
)

// InlineReader emits the rows of arrays of objects that are already in memory.
type InlineReader struct{ *reader }

// NewInlineReader makes an InlineReader.
func NewInlineReader(to *codec.Emitter) InlineReader { return InlineReader{newReader(to)} }

// ReadInline reads one array, which must be valid JSON. A row's Line is its number.
func (r InlineReader) ReadInline(data jsontext.Value) error {
	data = bytes.TrimSpace(data)
	if data.Kind() != '[' {
		return txn.Errorf(txn.InvalidRequest, "The data must be an array of objects, one for each row")
	}
	r.start()
	rows := jsonwalk.Open(data)
	for row := rows.Next(); row != nil; row = rows.Next() {
		r.rows.Row.Line++
		if row[0] != '{' {
			return r.rows.AtLine(txn.Errorf(txn.InvalidRequest, "Each row of data must be an object, but this one is %s", txn.Quote(string(row))))
		}
		if err := r.emitObject(row); err != nil {
			return err
		}
	}
	return r.checkKeys()
}
