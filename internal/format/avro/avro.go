// Package avro reads Avro container files as rows of values. twmb/avro reads the blocks and decodes the records.
package avro

import (
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
)

const magic = "Obj\x01"

// Codec is the format's entry in the table of formats.
var Codec = codec.Codec{
	Name:       txn.Avro,
	Extensions: []string{".avro"},
	Signature:  codec.Signature{Magic: magic, Advice: "Avro; set format to AVRO"},
	Values:     codec.TypedValues,
	Container:  true,
	Nested:     true,
	NewReader:  func(rows *codec.Emitter) codec.Reader { return &reader{rows: rows} },
	Inspect:    inspect,
}
