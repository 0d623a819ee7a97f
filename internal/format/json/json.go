// Package json reads objects that come one after another or in an array, and writes one on each line.
package json

import (
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
)

// Codec is the format's entry in the table of formats.
var Codec = codec.Codec{
	Name:        txn.JSON,
	Extensions:  []string{".json", ".jsonl", ".ndjson", ".geojson"},
	Values:      codec.JSONValues,
	Nested:      true,
	CanBeFrugal: true,
	NewReader:   func(rows *codec.Emitter) codec.Reader { return newReader(rows) },
	Inspect:     inspect,
	NewWriter:   newWriter,
}
