// Package typed holds what the formats whose columns declare a type share: how their decimals, times
// and durations become values, and how a nested value becomes JSON.
package typed

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
)

// Both are past the widest decimal that a database has.
const (
	MaxScale        = 1000
	maxDecimalBytes = 512
)

// Decimals writes decimals that are stored without their point. Each result is valid until the next call.
type Decimals struct {
	text          []byte
	wide, modulus big.Int
}

// FromInt gives the plain digits of n with scale of them after the point.
func (d *Decimals) FromInt(n int64, scale int) []byte {
	d.text = insertPoint(strconv.AppendInt(d.text[:0], n, 10), scale)
	return d.text
}

// FromBytes is FromInt for big-endian two's complement.
func (d *Decimals) FromBytes(raw []byte, scale int) ([]byte, error) {
	if n, fits := narrow(raw); fits {
		return d.FromInt(n, scale), nil
	}
	if len(raw) > maxDecimalBytes {
		return nil, errors.New("the decimal has too many digits")
	}
	d.wide.SetBytes(raw)
	if raw[0] >= 0x80 {
		d.wide.Sub(&d.wide, d.modulus.Lsh(d.modulus.SetInt64(1), uint(8*len(raw))))
	}
	d.text = insertPoint(d.wide.Append(d.text[:0], 10), scale)
	return d.text, nil
}

// narrow reads two's complement that fits 64 bits.
func narrow(raw []byte) (n int64, fits bool) {
	if len(raw) > 0 && raw[0] >= 0x80 {
		n = -1
	}
	for _, b := range raw {
		if n<<8>>8 != n {
			return 0, false
		}
		n = n<<8 | int64(b)
	}
	return n, true
}

func insertPoint(digits []byte, scale int) []byte {
	if scale == 0 {
		return digits
	}
	start := 0
	if digits[0] == '-' {
		start = 1
	}
	for len(digits)-start <= scale {
		digits = slices.Insert(digits, start, '0')
	}
	return slices.Insert(digits, len(digits)-scale, '.')
}

// Widen takes a 32-bit float for its shortest decimal form, so 1.1 stays 1.1 and is not 1.100000023841858.
// Whole numbers are kept as they are.
func Widen(f float32) float64 {
	wide := float64(f)
	if wide != math.Trunc(wide) || math.Abs(wide) > 1<<63 {
		var text [32]byte
		wide, _ = strconv.ParseFloat(string(strconv.AppendFloat(text[:0], wide, 'e', -1, 32)), 64) // its own output
	}
	return wide
}
