package value

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
)

// The most that an unbounded number may have. Postgres stores 16,383 digits after the point, and
// writes an exponent out in full.
const (
	maxExponent = 1000
	maxDigits   = 15_000
)

// plainNumber is a number as programs write it: a sign, digits, a point and an exponent.
type plainNumber struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

func (n *plainNumber) parse(text []byte) bool {
	*n = plainNumber{}
	n.negative, text = cutSign(text)
	n.whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.fraction, text = cutDigits(text[1:])
	}
	if n.count() == 0 {
		return false
	}
	if len(text) == 0 {
		return true
	}
	if toLower(text[0]) != 'e' {
		return false
	}
	negative, text := cutSign(text[1:])
	digits, text := cutDigits(text)
	for _, digit := range digits {
		n.exponent = min(n.exponent*10+int(digit-'0'), 1e8) // past every limit, and short of overflow
	}
	if negative {
		n.exponent = -n.exponent
	}
	return len(digits) > 0 && len(text) == 0
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

func (n *plainNumber) count() int { return len(n.whole) + len(n.fraction) }

// digit is the i-th of the digits as written, with zeros on both sides of them.
func (n *plainNumber) digit(i int) byte {
	switch {
	case i < 0 || i >= n.count():
		return '0'
	case i < len(n.whole):
		return n.whole[i]
	default:
		return n.fraction[i-len(n.whole)]
	}
}

// extent locates the digits that matter, from first up to end, and the point. Zero has none.
func (n *plainNumber) extent() (first, end, point int) {
	end = n.count()
	for first < end && n.digit(first) == '0' {
		first++
	}
	if first == end {
		return len(n.whole), len(n.whole), len(n.whole)
	}
	for n.digit(end-1) == '0' {
		end--
	}
	return first, end, len(n.whole) + n.exponent
}

// fromPlain converts a plain number. Messages quote it as written.
func (c *Converter) fromPlain(out *Value, t *Type, plain, written []byte) error {
	var n plainNumber
	if !n.parse(plain) {
		return notNumber(t, written)
	}
	return c.fromParsed(out, t, &n, plain, written)
}

func (c *Converter) fromParsed(out *Value, t *Type, n *plainNumber, plain, written []byte) error {
	switch t.Kind {
	case Integer:
		return n.integer(out, written)
	case Decimal:
		return c.decimal(out, t, n, plain, written)
	case Number:
		return n.float(out, plain, written)
	case String, Enum, Boolean, Date, Datetime, Binary, Array, Map, Struct, Any:
	}
	return mismatch(t, written)
}

// SetPlainNumber is FromText's short cut for an Integer or a Decimal as a database prints it. It is false for any other text.
func (v *Value) SetPlainNumber(t *Type, text []byte) bool {
	const safeDigits = 18 // of an int64
	var n plainNumber
	switch {
	case !n.parse(text) || !n.isCanonical(text):
		return false
	case t.Kind == Decimal && len(n.whole) <= t.Precision-t.Scale && len(n.fraction) <= t.Scale:
		*v = Value{State: Present, Bytes: text}
		return true
	case t.Kind != Integer || len(n.fraction) > 0 || len(n.whole) > safeDigits:
		return false
	}
	*v = Value{State: Present}
	for _, digit := range n.whole {
		v.Int = v.Int*10 + int64(digit-'0')
	}
	if n.negative {
		v.Int = -v.Int
	}
	return true
}

func (n *plainNumber) integer(out *Value, written []byte) error {
	first, end, point := n.extent()
	if end > point {
		return fmt.Errorf("%s is not a whole number", quote(written))
	}
	const mostDigits = 19
	var size uint64
	for i := first; i < min(point, first+mostDigits); i++ {
		size = size*10 + uint64(n.digit(i)-'0')
	}
	switch {
	case point-first > mostDigits, size > 1<<63, size == 1<<63 && !n.negative:
		return fmt.Errorf("%s does not fit a 64-bit integer; declare the property as a decimal or a string", quote(written))
	case n.negative:
		size = -size
	}
	return out.setInt(int64(size))
}

func (n *plainNumber) float(out *Value, plain, written []byte) error {
	first, end, _ := n.extent()
	f, err := strconv.ParseFloat(string(plain), 64)
	if err != nil || f == 0 && first < end {
		return fmt.Errorf("%s is outside the range of a number (a 64-bit float)", quote(written))
	}
	return out.setFloat(f)
}

func (c *Converter) decimal(out *Value, t *Type, n *plainNumber, plain, written []byte) error {
	mostBefore, mostAfter := t.Precision-t.Scale, t.Scale
	if t.Precision == 0 {
		if err := n.checkSize(written); err != nil {
			return err
		}
		mostBefore, mostAfter = math.MaxInt, math.MaxInt
	}
	if n.isCanonical(plain) && len(n.whole) <= mostBefore && len(n.fraction) <= mostAfter {
		return out.setBytes(plain)
	}
	first, end, point := n.extent()
	if point-first > mostBefore {
		return tooLarge(t, written)
	}
	if end-point <= mostAfter {
		c.scalar = n.appendDigits(c.scalar[:0], min(n.count()-point, mostAfter))
		return out.setBytes(c.scalar)
	}
	if !c.locale.Round {
		return fmt.Errorf("%s would be rounded to fit %s; set formatOptions.round to true, or raise the property's scale", quote(written), t.String())
	}
	return c.rounded(out, t, n, written)
}

// appendDigits writes the number out with so many places, and cuts off the rest.
func (n *plainNumber) appendDigits(dst []byte, places int) []byte {
	first, end, point := n.extent()
	if n.negative && first < end {
		dst = append(dst, '-')
	}
	for i := min(first, point-1); i < point; i++ {
		dst = append(dst, n.digit(i))
	}
	for i := range places {
		if i == 0 {
			dst = append(dst, '.')
		}
		dst = append(dst, n.digit(point+i))
	}
	return dst
}

// rounded rounds to the type's scale, half away from zero.
func (c *Converter) rounded(out *Value, t *Type, n *plainNumber, written []byte) error {
	_, _, point := n.extent()
	size := *n
	size.negative = false
	digits := size.appendDigits(append(c.scalar[:0], "00"...), t.Scale) // with room for a sign and a carry
	c.scalar = digits
	for i, carry := len(digits)-1, n.digit(point+t.Scale) >= '5'; carry; i-- {
		switch digits[i] {
		case '.':
		case '9':
			digits[i] = '0'
		default:
			digits[i], carry = digits[i]+1, false
		}
	}
	whole, _ := cutDigits(digits)
	wholeDigits := len(bytes.TrimLeft(whole, "0"))
	if wholeDigits > t.Precision-t.Scale {
		return tooLarge(t, written)
	}
	start := len(whole) - max(wholeDigits, 1)
	if n.negative && len(bytes.Trim(digits, "0.")) > 0 {
		start--
		digits[start] = '-'
	}
	return out.setBytes(digits[start:])
}

func tooLarge(t *Type, written []byte) error {
	return fmt.Errorf("%s is too large for %s; raise the property's precision", quote(written), t.String())
}

// isCanonical reports whether plain, which n was parsed from, can stand as a Decimal's Bytes.
func (n *plainNumber) isCanonical(plain []byte) bool {
	length := n.count() + min(len(n.fraction), 1)
	if n.negative {
		length++
	}
	return length == len(plain) && len(n.whole) > 0 && (n.whole[0] != '0' || len(n.whole) == 1 && !n.negative)
}

func (n *plainNumber) checkSize(written []byte) error {
	if n.count() > maxDigits || n.exponent > maxExponent || n.exponent < -maxExponent {
		return fmt.Errorf("%s has more than %d digits or an exponent beyond %d, which is too much to store", quote(written), maxDigits, maxExponent)
	}
	return nil
}

// nonFinite reads the floats that have no digits.
func nonFinite(text []byte) (f float64, ok bool) {
	negative, name := cutSign(text)
	switch {
	case bytes.EqualFold(text, []byte("nan")):
		return math.NaN(), true
	case !bytes.EqualFold(name, []byte("inf")) && !bytes.EqualFold(name, []byte("infinity")):
		return 0, false
	case negative:
		return math.Inf(-1), true
	default:
		return math.Inf(1), true
	}
}

func notNumber(t *Type, text []byte) error {
	example := "1234.5"
	if t.Kind == Integer || t.Kind == Decimal && t.Precision > 0 && t.Scale == 0 {
		example = "1234"
	}
	return fmt.Errorf("%s is not a number; write it as %s, or leave it null", quote(text), example)
}
