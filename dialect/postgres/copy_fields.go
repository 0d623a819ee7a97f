package postgres

import (
	"encoding/binary"
	"math"

	"github.com/depot/depot/internal/value"
)

// appendField writes a value in COPY's binary format.
func appendField(out []byte, kind value.Kind, v *value.Value) []byte {
	const jsonbVersion = 1
	switch {
	case v.State != value.Present:
		return appendLength(out, -1)
	case kind.Textual(), kind == value.Binary:
		return append(appendLength(out, len(v.Bytes)), v.Bytes...)
	case kind == value.Integer:
		return appendInt64(out, v.Int)
	case kind == value.Number:
		return appendInt64(out, int64(math.Float64bits(v.Float)))
	case kind == value.Decimal:
		return appendNumeric(out, v.Bytes)
	case kind == value.Boolean:
		return append(appendLength(out, 1), byte(v.Int))
	case kind == value.Date:
		return appendInt32(out, int32(toWire(kind, v.Int)))
	case kind == value.Datetime:
		return appendInt64(out, toWire(kind, v.Int))
	}
	return append(append(appendLength(out, len(v.Bytes)+1), jsonbVersion), v.Bytes...)
}

func appendLength(out []byte, n int) []byte { return binary.BigEndian.AppendUint32(out, uint32(n)) }

func appendInt32(out []byte, n int32) []byte {
	return binary.BigEndian.AppendUint32(appendLength(out, 4), uint32(n))
}

func appendInt64(out []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(appendLength(out, 8), uint64(n))
}

// appendNumeric writes plain digits as Postgres's base-10000 ones, which are aligned on the point.
// pgx's encoder would cost a big.Int for each value. The server strips leading and trailing zeros itself.
func appendNumeric(out, text []byte) []byte {
	sign := 0
	if text[0] == '-' {
		sign, text = 0x4000, text[1:]
	}
	whole := 0
	for whole < len(text) && text[whole] != '.' {
		whole++
	}
	scale := max(len(text)-whole-1, 0)
	before, after := (whole+3)/4, (scale+3)/4
	out = appendLength(out, 2*(4+before+after))
	for _, word := range [...]int{before + after, before - 1, sign, scale} {
		out = binary.BigEndian.AppendUint16(out, uint16(word))
	}
	group, filled := uint16(0), 4*before-whole
	for _, digit := range text {
		if digit == '.' {
			continue
		}
		group = group*10 + uint16(digit-'0')
		filled++
		if filled == 4 {
			out, group, filled = binary.BigEndian.AppendUint16(out, group), 0, 0
		}
	}
	if filled > 0 {
		out = binary.BigEndian.AppendUint16(out, group*[...]uint16{1: 1000, 2: 100, 3: 10}[filled])
	}
	return out
}
