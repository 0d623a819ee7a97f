package value

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/depot/depot/internal/txn"
)

var (
	monthNames = []string{
		"january", "february", "march", "april", "may", "june",
		"july", "august", "september", "october", "november", "december",
	}
	weekdayNames = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
	dateMarks    = []string{" ", "-", "/", ".", ",", "\u00A0", "年", "月", "日"}
	spaces       = []string{" ", "\u00A0", "\u202F"}
)

// datePart is a year, a month or a day, before it is known which.
type datePart struct {
	number int
	digits int // 0 for a month's name
}

// dateScanner reads dates as people and their tools write them.
type dateScanner struct {
	rest []byte
	moment
	hasClock bool
}

func (c *Converter) parseFreeForm(text []byte) (moment, error) {
	s := dateScanner{rest: text}
	parts, ok := s.dateParts()
	if ok && !s.hasClock && len(s.rest) > 0 {
		s.skip(dateMarks)
		_ = s.take("t") || s.take("at")
		s.skip(spaces)
		ok = len(s.rest) == 0 || s.clock()
	}
	if ok && s.hasClock && len(s.rest) > 0 {
		s.zone()
		if len(s.rest) > 0 && isLetter(s.rest[0]) {
			return moment{}, fmt.Errorf("%s names its time zone, and such names are not unique; write an offset such as -05:00", quote(text))
		}
	}
	if !ok || len(s.rest) > 0 {
		return moment{}, notDate(text)
	}
	err := c.arrange(&s.moment, parts, text)
	return s.moment, err
}

// arrange decides which part is the year, which the month and which the day.
func (c *Converter) arrange(m *moment, parts [3]datePart, text []byte) error {
	a, b, year := parts[0], parts[1], parts[2]
	yearFirst := a.digits == 4
	if yearFirst {
		year, a, b = parts[0], parts[1], parts[2]
	}
	switch {
	case a.digits > 2 || b.digits > 2 || a.digits+b.digits == 0 || year.digits != 2 && year.digits != 4 || yearFirst && b.digits == 0:
		return notDate(text)
	case year.digits == 2:
		return fmt.Errorf("%s has no century, and so more than one reading; write the year with four digits", quote(text))
	case yearFirst || a.digits == 0:
	case b.digits == 0:
		a, b = b, a
	default:
		order, err := c.orderOf(a.number, b.number, text)
		if err != nil {
			return err
		}
		if order == txn.DayFirst {
			a, b = b, a
		}
	}
	m.year, m.month, m.day = year.number, a.number, b.number
	return nil
}

func (c *Converter) orderOf(a, b int, text []byte) (txn.DateOrder, error) {
	var order txn.DateOrder
	switch {
	case a == b || min(a, b) == 0 || min(a, b) > 12: // the same day, or none, either way
		return txn.DayFirst, nil
	case a > 12:
		order = txn.DayFirst
	case b > 12:
		order = txn.MonthFirst
	case c.locale.DateOrder != "":
		return c.locale.DateOrder, nil
	default:
		return "", fmt.Errorf("%s has two readings, day first or month first; set formatOptions.dateOrder to DMY or MDY", quote(text))
	}
	if c.locale.DateOrder != "" && order != c.locale.DateOrder {
		return "", fmt.Errorf("%s is not a date in the dateOrder %s", quote(text), c.locale.DateOrder)
	}
	if c.dateOrder != "" && order != c.dateOrder {
		return "", fmt.Errorf("%s is %s, but earlier dates in the column are %s; no dateOrder fits both, so write them all one way", quote(text), order, c.dateOrder)
	}
	c.willLearn()
	c.dateOrder = order
	return order, nil
}

func (s *dateScanner) dateParts() (parts [3]datePart, ok bool) {
	if digits, rest := cutDigits(s.rest); len(digits) == len("20240305") {
		s.rest = rest
		return [3]datePart{{atoi(digits[:4]), 4}, {atoi(digits[4:6]), 2}, {atoi(digits[6:]), 2}}, true
	}
	if s.name(weekdayNames) > 0 {
		s.skip(dateMarks)
	}
	for i := range parts {
		if i > 0 {
			s.skip(dateMarks)
		}
		digits, rest := cutDigits(s.rest)
		if i == 2 && bytes.HasPrefix(rest, []byte(":")) { // as Unix has it: Mar 5 10:15:00 UTC 2024
			if !s.clock() {
				return parts, false
			}
			s.zone()
			digits, rest = cutDigits(s.rest)
		}
		if len(digits) > 0 && len(digits) <= 4 {
			parts[i], s.rest = datePart{atoi(digits), len(digits)}, rest
			if len(digits) <= 2 && (s.take("st") || s.take("nd") || s.take("rd") || s.take("th")) {
				s.take(" of")
			}
			continue
		}
		parts[i].number = s.name(monthNames)
		if parts[i].number == 0 {
			return parts, false
		}
	}
	return parts, true
}

// clock reads 10:15, 10:15:00.5, 101500 or 3:15 PM.
func (s *dateScanner) clock() bool {
	digits := s.digits()
	hasSeconds := len(digits) == 6
	switch len(digits) {
	case 4, 6:
		s.hour, s.minute, s.second = atoi(digits[:2]), atoi(digits[2:4]), atoi(digits[4:])
	case 1, 2:
		s.hour = atoi(digits)
		if !s.sixtieths(&s.minute) {
			return false
		}
		hasSeconds = s.sixtieths(&s.second)
	default:
		return false
	}
	if hasSeconds && len(s.rest) > 1 && isDigit(s.rest[1]) && (s.take(".") || s.take(",")) {
		s.micros = fractionMicros(s.digits())
	}
	s.hasClock = true
	s.skip(spaces)
	if pm := s.take("pm") || s.take("p.m."); pm || s.take("am") || s.take("a.m.") {
		if s.hour > 12 {
			return false
		}
		s.hour %= 12
		if pm {
			s.hour += 12
		}
	}
	return true
}

// zone reads Z, UTC, GMT or an offset, and the name that may follow an offset. It leaves anything else.
func (s *dateScanner) zone() {
	s.skip(spaces)
	if s.take("z") || s.take("utc") || s.take("gmt") {
		s.hasZone = true
	}
	before := s.rest
	if negative := s.take("-"); negative || s.take("+") {
		var hours, minutes, seconds int
		digits := s.digits()
		if len(digits) == 4 {
			hours, minutes = atoi(digits[:2]), atoi(digits[2:])
		} else {
			hours = atoi(digits[:min(len(digits), 2)])
			if s.sixtieths(&minutes) {
				s.sixtieths(&seconds)
			}
		}
		if len(digits) == 0 || len(digits) == 3 || len(digits) > 4 || hours > mostOffsetHours || minutes > 59 || seconds > 59 {
			s.rest = before
			return
		}
		s.offset, s.hasZone = hours*3600+minutes*60+seconds, true
		if negative {
			s.offset = -s.offset
		}
		s.skip(spaces)
		s.zoneName()
	}
	s.skip(spaces)
}

// zoneName skips CET, (Central European Time) or [Europe/Paris].
func (s *dateScanner) zoneName() {
	n := len(s.rest)
	if n > 2 && (s.rest[0] == '(' && s.rest[n-1] == ')' || s.rest[0] == '[' && s.rest[n-1] == ']') {
		s.rest = nil
	} else if word := s.word(); len(word) >= 3 && len(word) <= 5 { // never the BC, AM or PM that would change the value
		s.rest = s.rest[len(word):]
	}
}

// sixtieths reads a colon and two digits.
func (s *dateScanner) sixtieths(into *int) bool {
	if len(s.rest) < 3 || s.rest[0] != ':' || twoDigits(s.rest[1:]) < 0 {
		return false
	}
	*into, s.rest = twoDigits(s.rest[1:]), s.rest[3:]
	return true
}

// name reads one of names, or three or more of its first letters, and returns its position from 1.
func (s *dateScanner) name(names []string) int {
	word := s.word()
	for i, name := range names {
		if len(word) >= 3 && len(word) <= len(name) && s.take(name[:len(word)]) {
			return i + 1
		}
	}
	return 0
}

func (s *dateScanner) word() []byte {
	n := 0
	for n < len(s.rest) && isLetter(s.rest[n]) {
		n++
	}
	return s.rest[:n]
}

func (s *dateScanner) digits() (digits []byte) {
	digits, s.rest = cutDigits(s.rest)
	return digits
}

// take skips text, in any case, if it comes next.
func (s *dateScanner) take(text string) bool {
	if len(s.rest) < len(text) || toLower(s.rest[0]) != text[0] || !strings.EqualFold(string(s.rest[:len(text)]), text) {
		return false
	}
	s.rest = s.rest[len(text):]
	return true
}

func (s *dateScanner) skip(tokens []string) {
	for i := 0; i < len(tokens); i++ {
		if s.take(tokens[i]) {
			i = -1
		}
	}
}

func atoi(digits []byte) int {
	n := 0
	for _, digit := range digits {
		n = n*10 + int(digit-'0')
	}
	return n
}

func notDate(text []byte) error {
	return fmt.Errorf("%s is not a date; write it as 2024-03-05 or 2024-03-05T10:15:00Z", quote(text))
}
