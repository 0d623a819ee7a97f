package json

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value/jsonwalk"
)

// ReadInline emits the rows of an array of objects that is already in memory. A row's Line is its number.
func ReadInline(to *codec.Emitter, data jsontext.Value) error {
	data = bytes.TrimSpace(data)
	if data.Kind() != '[' || !data.IsValid(jsontext.AllowDuplicateNames(true)) {
		return txn.Errorf(txn.InvalidRequest, "The data must be an array of objects, one for each row")
	}
	r := newReader(to)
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
