package format

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/format/json"
	"github.com/depot/depot/internal/value"
)

// InlineReader reads an action's data, an array of objects, as the rows of a JSON file are read. It can read many, one at a time.
type InlineReader struct {
	rows   *codec.Emitter
	reader json.InlineReader
}

// NewInlineReader makes an InlineReader.
func NewInlineReader(spec Spec) (*InlineReader, error) {
	if err := CheckOptions(spec.Format, spec.Options, spec.ColumnOrder); err != nil {
		return nil, err
	}
	spec.Values, spec.Nested = json.Codec.Values, json.Codec.Nested
	rows := codec.NewEmitter(spec)
	return &InlineReader{rows, json.NewInlineReader(rows)}, nil
}

// Read gives the drift of this data alone. A row's Line is its number.
func (r *InlineReader) Read(data jsontext.Value, yield func(*value.Row) error) (binding.Drift, error) {
	r.rows.Drift = binding.Drift{Policy: r.rows.Drift.Policy}
	r.rows.Start(nil, 0, yield)
	err := r.reader.ReadInline(data)
	if err == nil {
		err = r.rows.Finish()
	}
	return r.rows.Drift, err
}

// ReadInline reads with a new InlineReader.
func ReadInline(spec Spec, data jsontext.Value, yield func(*value.Row) error) (binding.Drift, error) {
	reader, err := NewInlineReader(spec)
	if err != nil {
		return binding.Drift{}, err
	}
	return reader.Read(data, yield)
}
