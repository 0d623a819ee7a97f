package value

import (
	"bytes"
	"math"
)

// Infinity is the Int of the Date or Datetime that comes after all others. Its negative comes before them.
// DuckDB writes the same numbers in Parquet.
func Infinity(kind Kind) int64 {
	if kind == Date {
		return math.MaxInt32
	}
	return math.MaxInt64
}

// IsInfinite reports whether n is the Int of an infinite Date or Datetime.
func IsInfinite(kind Kind, n int64) bool {
	return (kind == Date || kind == Datetime) && (n == Infinity(kind) || n == -Infinity(kind))
}

// parseInfinity reads Postgres's words. It leaves "inf", which is a float that has strayed.
func parseInfinity(kind Kind, text []byte) (n int64, ok bool) {
	negative, word := cutSign(text)
	n = Infinity(kind)
	if negative {
		n = -n
	}
	return n, bytes.EqualFold(word, []byte("infinity"))
}

func appendInfinity(dst []byte, n int64) []byte {
	if n < 0 {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}
