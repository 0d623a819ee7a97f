// Package codec says what a file format must provide, and holds what the formats share: decompression,
// text encodings, binding a header, converting a row and writing lines.
package codec

import (
	"io"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Codec describes one format.
type Codec struct {
	Name txn.Format
	// Extensions show the format in a file's name. Exports take the first.
	Extensions []string
	// Signature recognizes such a file when it is read as text by mistake. Text formats have none.
	Signature Signature
	Values    Values
	// TakesColumnOrder says that a file may have no header.
	TakesColumnOrder bool
	// Nested says that a column may hold objects, into which columnMapping can give a path.
	Nested bool
	// Container says that a file is more than a line for each row: it compresses its own parts, a row
	// has no size of its own, and it is not empty even without rows.
	Container bool
	// CanBeFrugal says that the reader keeps to Spec.Frugal, as one does that only buffers text up to the end of a row.
	CanBeFrugal bool

	NewReader func(*Emitter) Reader
	// Inspect finds a file's columns. It is nil if `depot init` cannot start from the format.
	Inspect func(*Input, Spec) (Outline, error)
	// NewWriter is nil if the format cannot be exported.
	NewWriter func(io.Writer, []value.Column, txn.ExportOptions) (Writer, error)
}

// Values is how a format holds its values, and so what they show of their types.
type Values uint8

// The ways to hold values.
const (
	TextValues  Values = iota + 1 // all are text
	JSONValues                    // each is JSON
	TypedValues                   // each column declares a type
)

// Reader sends the rows of one file after another to its Emitter, and reuses its buffers between them.
type Reader interface {
	Read(*Input) error
}

// Writer writes one file.
type Writer interface {
	// Write adds a row, whose values are parallel to the columns. It does not keep the row.
	Write(*value.Row) error
	// Size is about how large the file would be if it were closed now. It is exact for plain text.
	Size() int64
	// Close completes the file. It leaves the destination open.
	Close() error
}

// MaxInspected is the most columns that an Outline may have.
const MaxInspected = 1000

// Outline is what a file shows to someone who has no schema for it.
type Outline struct {
	// Columns have the types in which they read with nothing lost: string in CSV, any in JSON, and their own in Parquet.
	Columns []value.Column
	// PointMayGroup is what a load of the file would set in its value.Locale.
	PointMayGroup bool
	// Rows is the path of the array that seems to hold a JSON document's rows, if the options gave none.
	Rows string
	// Members has the keys of each JSON column, or path below one, that holds only objects.
	Members map[string][]string
}
