package avro

import (
	"errors"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/twmb/avro"

	"github.com/depot/depot/internal/format/typed"
	"github.com/depot/depot/internal/value"
)

// scalar is a value that is not a record, an array or a map. Its err counts only if the value is wanted.
type scalar struct {
	kind  value.Kind
	value value.Value
	err   error
	// stored is what a binary property takes of a value that is otherwise text.
	stored []byte
}

// logical gives a stored value its meaning. The library's own forms would lose a decimal's scale, and
// whether a time is a date, an instant or local.
type logical struct {
	kind   value.Kind
	decode func(stored any, node *avro.SchemaNode, zoneGiven bool) scalar
}

var logicalTypes = map[string]logical{
	"decimal":                {value.Decimal, decodeDecimal},
	"big-decimal":            {value.Decimal, decodeBigDecimal},
	"date":                   {value.Date, decodeDate},
	"uuid":                   {value.String, decodeUUID},
	"duration":               {value.String, decodeDuration},
	"time-millis":            timeOfDay(time.Millisecond),
	"time-micros":            timeOfDay(time.Microsecond),
	"timestamp-millis":       timestamp(time.Millisecond),
	"timestamp-micros":       timestamp(time.Microsecond),
	"timestamp-nanos":        timestamp(time.Nanosecond),
	"local-timestamp-millis": localTimestamp(time.Millisecond),
	"local-timestamp-micros": localTimestamp(time.Microsecond),
	"local-timestamp-nanos":  localTimestamp(time.Nanosecond),
}

func ofInt(kind value.Kind, n int64, err error) scalar {
	return scalar{kind: kind, value: value.Value{State: value.Present, Int: n}, err: err}
}

func ofBytes(kind value.Kind, bytes []byte, err error) scalar {
	return scalar{kind: kind, value: value.Value{State: value.Present, Bytes: bytes}, err: err}
}

// scalarOf takes a decoded value that is to become target. It is false for null and for a nested value.
func scalarOf(decoded any, target value.Kind) (scalar, bool) {
	switch v := decoded.(type) {
	case scalar:
		if v.stored != nil && target == value.Binary {
			return ofBytes(value.Binary, v.stored, nil), true
		}
		return v, true
	case bool:
		if v {
			return ofInt(value.Boolean, 1, nil), true
		}
		return ofInt(value.Boolean, 0, nil), true
	case int32, int64:
		return ofInt(value.Integer, integer(v), nil), true
	case float32:
		return scalarOf(typed.Widen(v), target)
	case float64:
		return scalar{kind: value.Number, value: value.Value{State: value.Present, Float: v}}, true
	case string:
		return ofText(v), true
	case []byte:
		return ofBytes(value.Binary, v, nil), true
	default:
		return scalar{}, false
	}
}

func ofText(text string) scalar {
	if !utf8.ValidString(text) {
		return ofBytes(value.String, []byte(text), typed.ErrInvalidText)
	}
	return ofBytes(value.String, []byte(text), nil)
}

// integer takes an int or a long.
func integer(stored any) int64 {
	if n, ok := stored.(int32); ok {
		return int64(n)
	}
	n, _ := stored.(int64)
	return n
}

func decodeDecimal(stored any, node *avro.SchemaNode, _ bool) scalar {
	raw, _ := stored.([]byte)
	return decimal(raw, node.Scale)
}

// bigDecimal is what the bytes of a big-decimal hold, each of which has a scale of its own.
var bigDecimal = avro.MustParse(`{"type": "record", "name": "d", "fields": [{"name": "Unscaled", "type": "bytes"}, {"name": "Scale", "type": "int"}]}`)

func decodeBigDecimal(stored any, _ *avro.SchemaNode, _ bool) scalar {
	raw, _ := stored.([]byte)
	var parts struct {
		Unscaled []byte
		Scale    int
	}
	if _, err := bigDecimal.Decode(raw, &parts); err != nil {
		return scalar{err: errors.New("the bytes are not a big-decimal")}
	}
	return decimal(parts.Unscaled, parts.Scale)
}

func decimal(unscaled []byte, scale int) scalar {
	if scale < -typed.MaxScale || scale > typed.MaxScale {
		return scalar{err: errors.New("the decimal has too many digits")}
	}
	digits, err := new(typed.Decimals).FromBytes(unscaled, max(scale, 0))
	for ; scale < 0 && string(digits) != "0"; scale++ {
		digits = append(digits, '0')
	}
	return ofBytes(value.Decimal, digits, err)
}

func decodeDate(stored any, _ *avro.SchemaNode, _ bool) scalar {
	days := integer(stored)
	return ofInt(value.Date, days, value.CheckYear(value.Date, days))
}

func decodeUUID(stored any, _ *avro.SchemaNode, _ bool) scalar {
	if text, ok := stored.(string); ok {
		return ofText(text)
	}
	raw, _ := stored.([]byte)
	s := ofText(uuid.UUID(raw).String())
	s.stored = raw
	return s
}

func decodeDuration(stored any, _ *avro.SchemaNode, _ bool) scalar {
	raw, _ := stored.([]byte)
	s := ofBytes(value.String, typed.AppendInterval(nil, raw), nil)
	s.stored = raw
	return s
}

func timeOfDay(unit time.Duration) logical {
	return logical{value.String, func(stored any, _ *avro.SchemaNode, _ bool) scalar {
		text, err := typed.AppendTimeOfDay(nil, integer(stored), unit)
		return ofBytes(value.String, text, err)
	}}
}

func timestamp(unit time.Duration) logical {
	return logical{value.Datetime, func(stored any, _ *avro.SchemaNode, _ bool) scalar {
		micros := typed.Micros(integer(stored), unit)
		return ofInt(value.Datetime, micros, value.CheckYear(value.Datetime, micros))
	}}
}

func localTimestamp(unit time.Duration) logical {
	inUTC := timestamp(unit)
	return logical{value.Datetime, func(stored any, node *avro.SchemaNode, zoneGiven bool) scalar {
		s := inUTC.decode(stored, node, zoneGiven)
		if zoneGiven {
			return ofBytes(value.String, typed.AppendLocal(nil, s.value.Int), s.err)
		}
		return s
	}}
}
