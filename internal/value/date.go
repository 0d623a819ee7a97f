package value

import (
	"errors"
	"fmt"
)

const (
	microsPerSecond = 1_000_000
	microsPerDay    = 86_400 * microsPerSecond
	minDay          = -719_162  // 0001-01-01
	maxDay          = 2_932_896 // 9999-12-31
	mostOffsetHours = 18
)

var errYearRange = errors.New("the date is outside the years 1 to 9999")

// CheckYear refuses the Int of a Date or a Datetime that is outside the years 1 to 9999, unless it is infinite.
func CheckYear(kind Kind, n int64) error {
	outside := kind == Date && (n < minDay || n > maxDay) || n < minDay*microsPerDay || n >= (maxDay+1)*microsPerDay
	if outside && !IsInfinite(kind, n) {
		return errYearRange
	}
	return nil
}

// moment is a date and a time as they were written.
type moment struct {
	year, month, day     int
	hour, minute, second int
	micros               int
	offset               int // seconds ahead of UTC
	hasZone              bool
}

func (c *Converter) fromDateText(out *Value, kind Kind, text []byte) error {
	var m moment
	if !m.parseISO(text) {
		if new(plainNumber).parse(text) {
			return c.fromEpoch(out, kind, text)
		} else if n, ok := parseInfinity(kind, text); ok {
			return out.setInt(n)
		}
		var err error
		m, err = c.parseFreeForm(text)
		if err != nil {
			return err
		}
	}
	clock := int64(m.hour*3600+m.minute*60+m.second)*microsPerSecond + int64(m.micros)
	switch {
	case m.year < 1:
		return errYearRange
	case m.month < 1 || m.month > 12 || m.day < 1 || m.day > daysIn(m.year, m.month):
		return fmt.Errorf("%s is not a day of the calendar", quote(text))
	case m.minute > 59 || m.second > 59 || clock > microsPerDay: // 24:00:00 is the end of a day
		return fmt.Errorf("%s is not a time of day", quote(text))
	case kind == Date && clock != 0:
		return losesTime(text)
	case kind == Date:
		return out.setInt(m.days())
	}
	wall := m.days()*microsPerDay + clock
	if c.locale.Zone != nil && !m.hasZone {
		return c.fromWallClock(out, wall)
	}
	return out.setDatetime(wall - int64(m.offset)*microsPerSecond)
}

func losesTime(text []byte) error {
	return fmt.Errorf("%s has a time of day, which a date would lose; declare the property as a datetime", quote(text))
}

func (v *Value) setDatetime(micros int64) error {
	if err := CheckYear(Datetime, micros); err != nil {
		return err
	}
	return v.setInt(micros)
}

// parseISO is the fast path, for 2024-03-05 and for 2024-03-05T10:15:00.5 with an offset or none.
func (m *moment) parseISO(text []byte) bool {
	if len(text) < len("2024-03-05") || text[4] != '-' || text[7] != '-' {
		return false
	}
	century, year := twoDigits(text), twoDigits(text[2:])
	m.year, m.month, m.day = century*100+year, twoDigits(text[5:]), twoDigits(text[8:])
	if century|year|m.month|m.day < 0 {
		return false
	}
	text = text[10:]
	if len(text) == 0 {
		return true
	}
	if len(text) < len("T10:15:00") || text[0] != 'T' && text[0] != ' ' || text[3] != ':' || text[6] != ':' {
		return false
	}
	m.hour, m.minute, m.second = twoDigits(text[1:]), twoDigits(text[4:]), twoDigits(text[7:])
	text = text[9:]
	if len(text) > 1 && text[0] == '.' && isDigit(text[1]) {
		var fraction []byte
		fraction, text = cutDigits(text[1:])
		m.micros = fractionMicros(fraction)
	}
	m.hasZone = len(text) > 0
	return m.hour|m.minute|m.second >= 0 && (len(text) == 0 || string(text) == "Z" || m.parseISOOffset(text))
}

// parseISOOffset reads +05:30, or -05 as Postgres writes it.
func (m *moment) parseISOOffset(text []byte) bool {
	minutes := 0
	if len(text) == len("+05:30") && text[3] == ':' {
		minutes, text = twoDigits(text[4:]), text[:3]
	}
	if len(text) != len("-05") || text[0] != '+' && text[0] != '-' {
		return false
	}
	hours := twoDigits(text[1:])
	m.offset = hours*3600 + minutes*60
	if text[0] == '-' {
		m.offset = -m.offset
	}
	return hours|minutes >= 0 && hours <= mostOffsetHours && minutes <= 59
}

// twoDigits is the number that text starts with, or -1.
func twoDigits(text []byte) int {
	if !isDigit(text[0]) || !isDigit(text[1]) {
		return -1
	}
	return int(text[0]-'0')*10 + int(text[1]-'0')
}

func fractionMicros(digits []byte) int {
	micros := 0
	for i := range 6 {
		micros *= 10
		if i < len(digits) {
			micros += int(digits[i] - '0')
		}
	}
	return micros
}

var daysBefore = [...]int{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

func isLeap(year int) bool { return year%4 == 0 && (year%100 != 0 || year%400 == 0) }

func daysIn(year, month int) int {
	if month == 2 && isLeap(year) {
		return 29
	}
	return daysBefore[month] - daysBefore[month-1]
}

// days counts from 1970-01-01.
func (m *moment) days() int64 {
	years := m.year - 1
	days := years*365 + years/4 - years/100 + years/400 + daysBefore[m.month-1] + m.day - 1
	if m.month > 2 && isLeap(m.year) {
		days++
	}
	return int64(days) + minDay
}
