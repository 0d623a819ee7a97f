// Package csv reads and writes delimited text.
package csv

import (
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
)

// Codec is the format's entry in the table of formats.
var Codec = codec.Codec{
	Name:             txn.CSV,
	Extensions:       []string{".csv", ".tsv"},
	Values:           codec.TextValues,
	TakesColumnOrder: true,
	CanBeFrugal:      true,
	NewReader:        func(rows *codec.Emitter) codec.Reader { return NewReader(rows) },
	Inspect:          inspect,
	NewWriter:        newWriter,
}
