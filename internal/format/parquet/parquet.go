// Package parquet reads and writes Parquet files as rows of values.
//
// It writes with parquet-go, and reads metadata with it. It decodes pages itself, one value at a time,
// because that library allocates whatever size or count a page claims: one damaged byte could end
// the process, and every transaction in it.
package parquet

import (
	"io"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

const (
	magic = "PAR1"
	// Signature is how a file with rows starts. It includes a byte that no CSV header would.
	Signature = magic + "\x15"
)

// Codec is the format's entry in the table of formats.
var Codec = codec.Codec{
	Name:        txn.Parquet,
	Extensions:  []string{".parquet"},
	Signature:   codec.Signature{Magic: Signature, Advice: "Parquet; set format to PARQUET"},
	Values:      codec.TypedValues,
	Nested:      true,
	Container:   true,
	CanBeFrugal: true,
	NewReader:   func(rows *codec.Emitter) codec.Reader { return NewReader(rows) },
	Inspect:     inspect,
	NewWriter: func(w io.Writer, columns []value.Column, options txn.ExportOptions) (codec.Writer, error) {
		return NewWriter(w, columns, options.Compression), nil
	},
}
