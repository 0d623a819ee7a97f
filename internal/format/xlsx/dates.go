package xlsx

import (
	"math"
	"strconv"
	"time"
)

// A workbook holds a time as a serial: a number of days, to about a millisecond.
const (
	millisPerDay = 86_400_000
	// The serials of 1970-01-01.
	unixDay1900, unixDay1904 = 25_569, 24_107
	// Excel counts a 29 February 1900, which there was not, as day 60.
	falseLeapDay = 60
	// lastSerial is past the year 9999.
	lastSerial = 3_000_000
)

// appendSerial appends the ISO 8601 text of a serial, with no zone. It reports false if there is no such date.
func appendSerial(dst []byte, serial float64, shows shown, date1904 bool) ([]byte, bool) {
	if math.Abs(serial) > lastSerial {
		return dst, false
	}
	millis := int64(math.Round(serial * millisPerDay))
	days, epoch := millis/millisPerDay, int64(unixDay1900)
	switch {
	case shows == elapsed, shows == timeOfDay && millis < 0:
		if millis < 0 {
			dst, millis = append(dst, '-'), -millis
		}
		return append(strconv.AppendFloat(append(dst, "PT"...), float64(millis)/1000, 'f', -1, 64), 'S'), true
	case shows == timeOfDay && days == 0:
		return time.UnixMilli(millis).UTC().AppendFormat(dst, "15:04:05.999"), true
	case date1904:
		epoch = unixDay1904
	case millis < 0: // Excel shows no such date, but LibreOffice and openpyxl write them
	case days == 0, days == falseLeapDay:
		return dst, false
	case days < falseLeapDay:
		epoch--
	}
	layout := "2006-01-02T15:04:05.999"
	if shows == day && millis%millisPerDay == 0 {
		layout = time.DateOnly
	}
	at := time.UnixMilli(millis - epoch*millisPerDay).UTC()
	return at.AppendFormat(dst, layout), at.Year() >= 1 && at.Year() <= 9999
}

// serialOfDay is the serial of a number of days since 1970. It reports false for a date that Excel cannot show.
func serialOfDay(days int64) (float64, bool) {
	const lastDay = 2_932_896 // 9999-12-31
	return float64(days) + unixDay1900, days > falseLeapDay-unixDay1900 && days <= lastDay
}

// serialOfTime also reports false if the serial would not hold all of the microseconds since 1970.
func serialOfTime(micros int64) (float64, bool) {
	millis := micros / 1000
	_, ok := serialOfDay(int64(math.Floor(float64(millis) / millisPerDay)))
	return float64(millis+unixDay1900*millisPerDay) / millisPerDay, ok && micros%1000 == 0
}
