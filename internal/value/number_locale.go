package value

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// fromNumberText reads a number as a program or a person writes it.
func (c *Converter) fromNumberText(out *Value, t *Type, text []byte) error {
	var n plainNumber
	if n.parse(text) && !c.doubtsPoint(&n, text) {
		if err := c.fromParsed(out, t, &n, text, text); err != nil || t.Kind != Integer || len(n.fraction) == 0 && n.exponent == 0 {
			return err
		}
		return checkDigits(out.Int, text, text, true)
	}
	if f, ok := nonFinite(text); ok && t.Kind == Number {
		return out.setFloat(f)
	}
	if err := c.normalize(t, text); err != nil {
		return err
	}
	if err := c.fromPlain(out, t, c.plain, text); err != nil || t.Kind != Integer {
		return err
	}
	return checkDigits(out.Int, c.plain, text, true)
}

// doubtsPoint reports whether a point in a plain number might not be the decimal point.
func (c *Converter) doubtsPoint(n *plainNumber, text []byte) bool {
	if c.locale.DecimalSeparator == ',' {
		return bytes.IndexByte(text, '.') >= 0
	}
	return len(n.fraction) == 3 && (c.locale.PointMayGroup || c.locale.DecimalSeparator == 0 && c.separators.lonePoint == "")
}

// separators has the first of a column's numbers whose point was taken for a decimal point though it could mark thousands,
// and the first that shows that the column's points do mark thousands.
type separators struct{ lonePoint, decimalComma string }

func (s *separators) check() error {
	if s.lonePoint == "" || s.decimalComma == "" {
		return nil
	}
	return fmt.Errorf(`%s has two readings, with decimals or with thousands, in a column that also has %s; set formatOptions.decimalSeparator to "." or ","`,
		s.lonePoint, s.decimalComma)
}

// noteExample keeps the text, if it is the first of its kind.
func (c *Converter) noteExample(example *string, text []byte) {
	if *example == "" {
		c.willLearn()
		*example = quote(text)
	}
}

// normalize puts the plain form of a person's number in c.plain.
func (c *Converter) normalize(t *Type, text []byte) error {
	body := text
	if bytes.ContainsFunc(text, func(r rune) bool { return '０' <= r && r <= '９' }) {
		body = width.Fold.Bytes(text)
	}
	negative, body, err := c.cutSignAndCurrency(t, body)
	if err != nil {
		return err
	}
	var exponent []byte
	if i := bytes.IndexAny(body, "eE"); i >= 0 {
		body, exponent = body[:i], body[i:]
	}
	c.plain = c.plain[:0]
	if negative {
		c.plain = append(c.plain, '-')
	}
	byPoint, byComma := wellFormedWith('.', body), wellFormedWith(',', body)
	separator := c.locale.DecimalSeparator
	switch {
	case !byPoint && !byComma:
		return notNumber(t, text)
	case separator == '.' && !byPoint, separator == ',' && !byComma:
		return fmt.Errorf("%s is not a number with the decimalSeparator \"%c\"", quote(text), separator)
	case separator != 0:
	case !byPoint:
		separator = ','
		c.noteExample(&c.separators.decimalComma, text)
	case byComma && exponent == nil && (bytes.IndexByte(body, ',') >= 0 || c.locale.PointMayGroup && bytes.IndexByte(body, '.') >= 0):
		return fmt.Errorf(`%s has two readings, with decimals or with thousands; set formatOptions.decimalSeparator to "." or ","`, quote(text))
	case byComma && bytes.IndexByte(body, ',') >= 0:
		separator = ',' // digits before an exponent are never grouped
	default:
		separator = '.'
		if byComma && exponent == nil && bytes.IndexByte(body, '.') >= 0 {
			c.noteExample(&c.separators.lonePoint, text)
		}
	}
	for _, b := range body {
		if isDigit(b) {
			c.plain = append(c.plain, b)
		} else if b == separator {
			c.plain = append(c.plain, '.')
		}
	}
	c.plain = append(c.plain, exponent...)
	return nil
}

// cutSignAndCurrency takes off what may surround the digits: one sign (-5, 5- or an accountant's (5))
// and one currency symbol, which must be the same all through the column.
func (c *Converter) cutSignAndCurrency(t *Type, text []byte) (negative bool, body []byte, err error) {
	signs, symbols, currency := 0, 0, c.currency
	for body = text; ; body = trim(body) {
		if n := len(body); n > 2 && body[0] == '(' && body[n-1] == ')' {
			negative, signs, body = true, signs+1, body[1:n-1]
			continue
		}
		char, size := utf8.DecodeRune(body)
		if isAffix(char) || char == '+' {
			body = body[size:]
		} else {
			char, size = utf8.DecodeLastRune(body)
			if !isAffix(char) {
				break
			}
			body = body[:len(body)-size]
		}
		if unicode.Is(unicode.Sc, char) {
			symbols, currency = symbols+1, char
		} else {
			signs, negative = signs+1, char != '+'
		}
	}
	if signs > 1 || symbols > 1 {
		return false, nil, notNumber(t, text)
	}
	if c.currency != 0 && currency != c.currency {
		return false, nil, fmt.Errorf("%s is in another currency than the column's earlier amounts in %c; give the currency a column of its own", quote(text), c.currency)
	}
	c.willLearn()
	c.currency = currency
	return negative, body, nil
}

func isAffix(r rune) bool {
	return r == '-' || r == '\u2212' || r != '¢' && unicode.Is(unicode.Sc, r)
}

// wellFormedWith reports whether body is a well-formed number if separator starts its decimals.
func wellFormedWith(separator byte, body []byte) bool {
	whole, fraction, _ := bytes.Cut(body, []byte{separator})
	if _, rest := cutDigits(fraction); len(rest) > 0 {
		return false
	}
	lead, rest := cutDigits(whole)
	if len(rest) == 0 {
		return len(lead)+len(fraction) > 0
	}
	char, size := utf8.DecodeRune(rest)
	if len(lead) == 0 || len(lead) > 3 || lead[0] == '0' || !groupsDigits(char) {
		return false
	}
	// The last group has three digits. Those before it all have three or, as in India, all two.
	for groupSeparator, usual := rest[:size], 0; bytes.HasPrefix(rest, groupSeparator); {
		var group []byte
		group, rest = cutDigits(rest[size:])
		if len(rest) == 0 {
			return len(group) == 3
		}
		indian := len(group) == 2 && char == ',' && len(lead) <= 2
		if len(group) != 3 && !indian || usual != 0 && len(group) != usual {
			return false
		}
		usual = len(group)
	}
	return false
}

func groupsDigits(r rune) bool {
	switch r {
	case ',', '.', '\'', '’', ' ', '\u00A0', '\u2009', '\u202F':
		return true
	}
	return false
}
