package value

import "github.com/depot/depot/internal/txn"

// State tells a value from the two ways of having none.
type State uint8

// Only JSON tells Absent from Null; PATCH and defaults depend on the difference.
const (
	Absent State = iota
	Null
	Present
)

// Value is one value of a Type that its holder knows. It is a flat struct, so that a row can be
// decoded without allocating.
type Value struct {
	State State
	// Int is an Integer, a Boolean (0 or 1), a Date (days since 1970-01-01) or a Datetime
	// (microseconds since then, in UTC). Either may be Infinity.
	Int   int64
	Float float64 // a Number
	// Bytes is a String or an Enum (valid UTF-8 with no NUL), a Binary, a structured value as JSON, or a
	// Decimal in plain digits: -?[0-9]+(\.[0-9]+)? with no more digits than its type allows.
	Bytes []byte
}

// Row is one row on its way through the worker.
type Row struct {
	Values []Value
	// File is the position of the row's file among its action's files, from 0.
	File int
	// Line is the line on which the row starts or, where there are no lines, its number, from 1.
	Line int64
	// Fault is set for a bad row, in a stream whose reader asked for those. The values that could not be read are then null.
	Fault *Fault
	// isKept is true of a RowBuffer's row, whose values no reader will reuse.
	isKept bool
}

// Fault is why a row cannot be loaded.
type Fault struct {
	// Error has the row's place.
	Error *txn.Error
	// Row is as in txn.RejectDetail.
	Row []byte
	// HasID is true if all of the values that identify the row were read.
	HasID bool
}

// Rows is a stream of rows. It calls yield for each in order, and stops at the first error, which it
// returns. The row and its bytes are valid only until yield returns.
type Rows func(yield func(*Row) error) error

// Column names and types one position of a row.
type Column struct {
	Name string
	Type Type
}
