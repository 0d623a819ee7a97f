package value

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
)

const (
	// ExactDoubles is the size from which a double stands for more than one integer: 2^53 + 1 is stored as 2^53.
	ExactDoubles = 1 << 53
	// shownInFull is the size from which a spreadsheet shows a number, and saves it in CSV, as 4.00638E+12.
	shownInFull = 1e11
)

// checkDigits refuses an integer n whose plain form shows that it has been rounded on its way here.
// A JSON number is not a cell: programs write an exact double as 1e12.
func checkDigits(n int64, plain, written []byte, isCell bool) error {
	if -shownInFull < n && n < shownInFull {
		return nil
	}
	return checkLargeDigits(n, plain, written, isCell)
}

func checkLargeDigits(n int64, plain, written []byte, isCell bool) error {
	var number plainNumber
	number.parse(plain)
	_, _, point := number.extent()
	switch {
	case (n >= ExactDoubles || n <= -ExactDoubles) && number.isDouble():
		return doubleLostDigits(written)
	case isCell && point > number.count():
		return fmt.Errorf("%s has lost its last digits, as a long number does in a spreadsheet; format the column as text, and save the file again", quote(written))
	}
	return nil
}

// isDouble reports whether a whole number is written as programs print a double.
func (n *plainNumber) isDouble() bool {
	if n.exponent != 0 {
		return true
	} else if len(n.fraction) != 1 {
		return false
	}
	f, _ := strconv.ParseFloat(string(n.whole), 64) // only digits
	var exact, shortest [32]byte
	return bytes.Equal(strconv.AppendFloat(exact[:0], f, 'f', 0, 64), n.whole) || bytes.Equal(strconv.AppendFloat(shortest[:0], f, 'f', -1, 64), n.whole)
}

func doubleLostDigits(written []byte) error {
	return fmt.Errorf("%s is a float of 2^53 or more, so its last digits may be lost; have the source write the column as integers or as text", quote(written))
}

// integerFromDouble takes a whole f.
func integerFromDouble(out *Value, f float64) error {
	if math.Abs(f) >= ExactDoubles {
		return doubleLostDigits(appendFloat(nil, f))
	}
	return out.setInt(int64(f))
}

// idFromNumber gives a whole JSON number the text of the integer, since pandas writes 1 as 1.0 once its column has a null.
func (c *Converter) idFromNumber(out *Value, raw []byte) error {
	var n plainNumber
	n.parse(raw)
	first, end, point := n.extent()
	if end > point || !bytes.ContainsAny(raw, ".eE") {
		return out.setBytes(raw)
	}
	if size, _ := strconv.ParseFloat(string(raw), 64); first < end && math.Abs(size) >= ExactDoubles && n.isDouble() {
		return doubleLostDigits(raw)
	}
	c.scalar = n.appendDigits(c.scalar[:0], 0)
	return out.setBytes(c.scalar)
}
