package value

import (
	"fmt"

	"github.com/depot/depot/internal/txn"
)

// placesToMicros is how far the point moves to turn each unit into microseconds.
var placesToMicros = map[txn.EpochUnit]int{txn.Seconds: 6, txn.Millis: 3, txn.Micros: 0, txn.Nanos: -3}

// fromEpoch reads a plain number as a time since 1970. It never passes through a float.
func (c *Converter) fromEpoch(out *Value, kind Kind, text []byte) error {
	var n plainNumber
	if c.locale.EpochUnit == "" || !n.parse(text) {
		return fmt.Errorf("%s is a bare number, which could count days, seconds or milliseconds; write the date as 2024-03-05 or "+
			"2024-03-05T10:15:00Z, or set formatOptions.epochUnit to SECONDS, MILLIS, MICROS or NANOS", quote(text))
	}
	n.exponent += placesToMicros[c.locale.EpochUnit]
	first, end, point := n.extent()
	const mostDigits = 18 // of the year 9999
	var micros int64
	for i := first; i < min(point, first+mostDigits); i++ {
		micros = micros*10 + int64(n.digit(i)-'0')
	}
	if n.negative {
		micros = -micros
		if end > point {
			micros-- // Text too is cut towards the past.
		}
	}
	if point-first > mostDigits || CheckYear(Datetime, micros) != nil {
		return fmt.Errorf("%s in %s is outside the years 1 to 9999; check formatOptions.epochUnit", quote(text), c.locale.EpochUnit)
	}
	if kind == Datetime {
		return out.setInt(micros)
	}
	if micros%microsPerDay != 0 && c.locale.Zone != nil {
		micros += offsetAt(c.locale.Zone, micros)
	}
	if micros%microsPerDay != 0 {
		return losesTime(text)
	} else if err := CheckYear(Datetime, micros); err != nil {
		return err
	}
	return out.setInt(micros / microsPerDay)
}
