package value

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendText appends the canonical text of a Present value: plain digits, the shortest float that
// reads back the same, true or false, 2024-03-05, RFC 3339 in UTC, infinity, \x00ff or JSON.
func AppendText(dst []byte, t Type, v Value) []byte { return v.AppendText(dst, t.Kind) }

// AppendText is like the function AppendText, but copies neither the type nor the value. It is for loops over many values.
func (v *Value) AppendText(dst []byte, kind Kind) []byte {
	if IsInfinite(kind, v.Int) {
		return appendInfinity(dst, v.Int)
	}
	switch kind {
	case Integer:
		return strconv.AppendInt(dst, v.Int, 10)
	case Number:
		return appendFloat(dst, v.Float)
	case Boolean:
		return strconv.AppendBool(dst, v.Int != 0)
	case Date:
		return time.UnixMicro(v.Int*microsPerDay).UTC().AppendFormat(dst, time.DateOnly)
	case Datetime:
		return time.UnixMicro(v.Int).UTC().AppendFormat(dst, time.RFC3339Nano)
	case Binary: // Base64 such as CAFE would also read as hex.
		return hex.AppendEncode(append(dst, hexPrefix...), v.Bytes)
	case String, Enum, Decimal, Array, Map, Struct, Any: // held as their text
	}
	return append(dst, v.Bytes...)
}

func appendFloat(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	default:
		return jsontext.AppendFloat(dst, f, 64)
	}
}

// AppendJSON appends a value as JSON. What JSON has no type for is a string of its canonical text, or of Base64 for bytes.
func AppendJSON(dst []byte, kind Kind, v Value) []byte {
	if v.State != Present {
		return append(dst, "null"...)
	}
	var quoted bool
	switch kind {
	case String, Enum:
		return appendQuoted(dst, v.Bytes)
	case Binary:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.Bytes), '"')
	case Date, Datetime:
		quoted = true
	case Number:
		quoted = math.IsNaN(v.Float) || math.IsInf(v.Float, 0)
	case Integer, Decimal, Boolean, Array, Map, Struct, Any:
	}
	if quoted {
		return append(v.AppendText(append(dst, '"'), kind), '"')
	}
	return v.AppendText(dst, kind)
}

func appendQuoted[Text []byte | string](dst []byte, text Text) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // only invalid UTF-8 fails
	return dst
}

// FromText is the inverse of AppendText, for values that a database holds. It takes their word for an
// enum's value and for the inside of a structured one. The result may share text's bytes.
func FromText(t Type, text []byte) (v Value, err error) {
	switch {
	case t.Kind.Textual() && !utf8.Valid(text):
		return Value{}, errors.New("the text is not valid UTF-8")
	case t.Kind.Textual():
		err = textValue(&v, text)
	case t.Kind.Structured():
		compact := jsontext.Value(bytes.Clone(text))
		if compact.Compact() != nil {
			return Value{}, fmt.Errorf("%s is not JSON", quote(text))
		}
		return Value{State: Present, Bytes: compact}, nil
	default:
		var c Converter
		err = c.scalarFromText(&v, &t, text)
	}
	return v, err
}
