package value

import (
	"time"

	"github.com/depot/depot/internal/txn"
)

// Locale says how a column writes its values. With the zero Locale, a value that has two
// readings is refused.
type Locale struct {
	DateOrder txn.DateOrder
	// DecimalSeparator is '.', ',' or 0.
	DecimalSeparator byte
	// PointMayGroup says that 1.234 could be 1234, as in a file separated by semicolons.
	PointMayGroup bool
	// Round rounds a number to its decimal's scale, half away from zero.
	Round bool
	// Identifies marks a column of ids, in which the numbers 1.0 and 1 must give the same text.
	Identifies bool
	Binary     txn.BinaryEncoding
	EpochUnit  txn.EpochUnit
	// Zone is that of the times that have none. Nil is UTC.
	Zone *time.Location
}
