// Package xlsx reads and writes Excel workbooks.
//
// excelize makes an export's workbook, but the cells are read and written here. Its streaming reader gives only each
// cell's text: a date looks like a number, an error like a string, and damaged XML like the end of the sheet.
// Its streaming writer cuts numbers to 15 digits, replaces control characters, and holds the sheet until it is closed.
package xlsx

import (
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
)

const magic = "PK\x03\x04"

// Codec is the format's entry in the table of formats.
var Codec = codec.Codec{
	Name:             txn.XLSX,
	Extensions:       []string{".xlsx", ".xlsm"},
	Signature:        codec.Signature{Magic: magic, Advice: "an Excel workbook or a ZIP archive; set format to XLSX, or unpack it"},
	Values:           codec.TextValues, // a column declares no type, so it is guessed from the cells' text
	TakesColumnOrder: true,
	Container:        true,
	NewReader:        func(rows *codec.Emitter) codec.Reader { return &reader{rows: rows} },
	Inspect:          inspect,
	NewWriter:        newWriter,
}
