package typed

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/depot/depot/internal/value"
)

// Micros converts a count of milliseconds, microseconds or nanoseconds. It cuts as text is cut, towards
// the past. What would overflow comes out of range.
func Micros(n int64, unit time.Duration) int64 {
	switch {
	case unit == time.Millisecond:
		return max(math.MinInt64/1000, min(n, math.MaxInt64/1000)) * 1000
	case unit == time.Microsecond:
		return n
	case n%1000 < 0:
		return n/1000 - 1
	default:
		return n / 1000
	}
}

// AppendLocal appends a timestamp as text with no zone, to which formatOptions.timeZone then applies
// as it does in any other format.
func AppendLocal(dst []byte, micros int64) []byte {
	return bytes.TrimSuffix(value.AppendText(dst, value.Of(value.Datetime), value.Value{State: value.Present, Int: micros}), []byte("Z"))
}

// AppendTimeOfDay appends the time that is n units after midnight.
func AppendTimeOfDay(dst []byte, n int64, unit time.Duration) ([]byte, error) {
	switch day := int64(24 * time.Hour / unit); {
	case n < 0 || n > day:
		return dst, errors.New("the time is outside a day")
	case n == day:
		return append(dst, "24:00:00"...), nil
	default:
		return time.Unix(0, n*int64(unit)).UTC().AppendFormat(dst, "15:04:05.999999999"), nil
	}
}

// AppendDuration appends n units, of a second or less, in ISO 8601. It has no days, which are not
// always 24 hours long.
func AppendDuration(dst []byte, n int64, unit time.Duration) []byte {
	if n == 0 {
		return append(dst, "PT0S"...)
	}
	return appendClock(append(dst, 'P'), n, unit)
}

// IntervalSize is the size of an interval: months, days and milliseconds, each a little-endian uint32.
const IntervalSize = 12

// AppendInterval appends a Parquet interval or an Avro duration in ISO 8601.
func AppendInterval(dst, raw []byte) []byte {
	part := func(i int) int64 { return int64(binary.LittleEndian.Uint32(raw[4*i:])) }
	months, days, millis := part(0), part(1), part(2)
	if months == 0 && days == 0 {
		return AppendDuration(dst, millis, time.Millisecond)
	}
	dst = appendPart(append(dst, 'P'), months/12, 'Y')
	dst = appendPart(dst, months%12, 'M')
	dst = appendPart(dst, days, 'D')
	return appendClock(dst, millis, time.Millisecond)
}

// appendClock gives each part its own sign, since Postgres refuses one before the P.
func appendClock(dst []byte, n int64, unit time.Duration) []byte {
	if n == 0 {
		return dst
	}
	hour, minute := int64(time.Hour/unit), int64(time.Minute/unit)
	dst = appendPart(append(dst, 'T'), n/hour, 'H')
	dst = appendPart(dst, n%hour/minute, 'M')
	if nanos := n % minute * int64(unit); nanos != 0 {
		seconds := new(Decimals).FromInt(nanos, 9)
		dst = append(append(dst, bytes.TrimSuffix(bytes.TrimRight(seconds, "0"), []byte("."))...), 'S')
	}
	return dst
}

func appendPart(dst []byte, n int64, letter byte) []byte {
	if n == 0 {
		return dst
	}
	return append(strconv.AppendInt(dst, n, 10), letter)
}
