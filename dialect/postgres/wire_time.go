package postgres

import (
	"time"

	"github.com/depot/depot/internal/value"
)

// Postgres counts time from 2000-01-01, and Depot from 1970-01-01. Its infinities are the ends of the integer's range.
const (
	epochDays    = 10957
	microsPerDay = int64(24 * time.Hour / time.Microsecond)
)

func epochOf(kind value.Kind) int64 {
	if kind == value.Date {
		return epochDays
	}
	return epochDays * microsPerDay
}

// toWire is the binary form of a Date's or a Datetime's Int.
func toWire(kind value.Kind, n int64) int64 {
	switch infinity := value.Infinity(kind); n {
	case infinity:
		return infinity
	case -infinity:
		return -infinity - 1
	}
	return n - epochOf(kind)
}

// fromWire is the inverse of toWire. Postgres has more years than 1 to 9999, which no file could carry.
func fromWire(kind value.Kind, wire int64) (n int64, ok bool) {
	switch infinity := value.Infinity(kind); wire {
	case infinity:
		return infinity, true
	case -infinity - 1:
		return -infinity, true
	}
	n = wire + epochOf(kind)
	return n, value.CheckYear(kind, n) == nil && !value.IsInfinite(kind, n)
}
