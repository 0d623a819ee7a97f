package parquet

import (
	"encoding/binary"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"github.com/depot/depot/internal/format/typed"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// logical gives a leaf's stored bytes their meaning.
type logical struct {
	kind value.Kind
	// decode sets the field of out that the kind uses. Its bytes are valid until the next call.
	decode     func(out *value.Value, raw []byte) error
	wantsBytes bool
}

func present(bytes []byte) value.Value { return value.Value{State: value.Present, Bytes: bytes} }

func setInt(out *value.Value, n int64) error {
	out.Int = n
	return nil
}

func setBytes(out *value.Value, bytes []byte) error {
	out.Bytes = bytes
	return nil
}

// signed reads a little-endian INT32 or INT64.
func signed(raw []byte) int64 {
	if len(raw) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(raw)))
	}
	return int64(binary.LittleEndian.Uint64(raw))
}

// annotationOf is a leaf's logical type, which older writers give only as a converted type.
func annotationOf(e *element) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	return map[deprecated.ConvertedType]format.LogicalTypeValue{
		deprecated.UTF8:            &format.StringType{},
		deprecated.Enum:            &format.EnumType{},
		deprecated.Json:            &format.JsonType{},
		deprecated.Decimal:         &format.DecimalType{Scale: e.Scale.V},
		deprecated.Date:            &format.DateType{},
		deprecated.TimeMillis:      &format.TimeType{Unit: millis},
		deprecated.TimeMicros:      &format.TimeType{Unit: micros},
		deprecated.TimestampMillis: &format.TimestampType{IsAdjustedToUTC: true, Unit: millis},
		deprecated.TimestampMicros: &format.TimestampType{IsAdjustedToUTC: true, Unit: micros},
		deprecated.Uint32:          &format.IntType{},
		deprecated.Uint64:          &format.IntType{},
	}[e.ConvertedType.V]
}

func logicalOf(e *element, target value.Kind, zoneGiven bool) (logical, error) {
	annotation := annotationOf(e)
	if decimal, ok := annotation.(*format.DecimalType); ok {
		return decimalLogical(e, int(decimal.Scale))
	}
	switch e.Type.V {
	case format.Boolean:
		return logical{kind: value.Boolean, decode: func(out *value.Value, raw []byte) error { return setInt(out, int64(raw[0])) }}, nil
	case format.Int32, format.Int64:
		if e.durationUnit != 0 && annotation == nil && !target.Numeric() {
			return textLogical(func(dst, raw []byte) ([]byte, error) {
				return typed.AppendDuration(dst, signed(raw), e.durationUnit), nil
			}), nil
		}
		return integerLogical(e, annotation, zoneGiven)
	case format.Int96:
		return logical{kind: value.Datetime, decode: decodeInt96}, nil
	case format.Float, format.Double:
		return logical{kind: value.Number, decode: decodeFloat}, nil
	case format.ByteArray, format.FixedLenByteArray:
		return bytesLogical(e, annotation, target), nil
	default:
		return logical{}, damaged("the column %s has an unknown type", txn.Quote(e.Name))
	}
}

// textLogical is for a type that Depot lacks, whose values become text.
func textLogical(appendText func(dst, raw []byte) ([]byte, error)) logical {
	var text []byte
	return logical{kind: value.String, decode: func(out *value.Value, raw []byte) (err error) {
		text, err = appendText(text[:0], raw)
		out.Bytes = text
		return err
	}}
}

func integerLogical(e *element, annotation format.LogicalTypeValue, zoneGiven bool) (logical, error) {
	var text []byte
	switch t := annotation.(type) {
	case *format.DateType:
		return logical{kind: value.Date, decode: func(out *value.Value, raw []byte) error { return setInRange(out, value.Date, signed(raw)) }}, nil
	case *format.TimestampType:
		unit, err := durationOf(e, t.Unit)
		if zoneGiven && !t.IsAdjustedToUTC {
			return textLogical(func(dst, raw []byte) ([]byte, error) {
				micros := typed.Micros(signed(raw), unit)
				return typed.AppendLocal(dst, micros), value.CheckYear(value.Datetime, micros)
			}), err
		}
		return logical{kind: value.Datetime, decode: func(out *value.Value, raw []byte) error {
			return setInRange(out, value.Datetime, typed.Micros(signed(raw), unit))
		}}, err
	case *format.TimeType:
		unit, err := durationOf(e, t.Unit)
		return textLogical(func(dst, raw []byte) ([]byte, error) { return typed.AppendTimeOfDay(dst, signed(raw), unit) }), err
	case *format.IntType:
		if !t.IsSigned { // as a decimal, since it may not fit an integer
			return logical{kind: value.Decimal, decode: func(out *value.Value, raw []byte) error {
				var wide [8]byte
				copy(wide[:], raw)
				text = strconv.AppendUint(text[:0], binary.LittleEndian.Uint64(wide[:]), 10)
				return setBytes(out, text)
			}}, nil
		}
	}
	return logical{kind: value.Integer, decode: func(out *value.Value, raw []byte) error { return setInt(out, signed(raw)) }}, nil
}

func durationOf(e *element, unit format.TimeUnit) (time.Duration, error) {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.Millisecond, nil
	case *format.MicroSeconds:
		return time.Microsecond, nil
	case *format.NanoSeconds:
		return time.Nanosecond, nil
	default:
		return 0, damaged("the column %s has no time unit", txn.Quote(e.Name))
	}
}

func setInRange(out *value.Value, kind value.Kind, n int64) error {
	out.Int = n // even out of range, since a fault shows it
	return value.CheckYear(kind, n)
}

// decodeInt96 reads Impala's and Spark's timestamp: nanoseconds of the day, then a Julian day.
func decodeInt96(out *value.Value, raw []byte) error {
	const julianEpoch = 2_440_588
	day := signed(raw[8:]) - julianEpoch
	if err := value.CheckYear(value.Date, day); err != nil {
		out.Int = typed.Micros(day*(24*time.Hour).Milliseconds(), time.Millisecond)
		return err
	}
	return setInRange(out, value.Datetime, day*(24*time.Hour).Microseconds()+typed.Micros(signed(raw[:8]), time.Nanosecond))
}

func decodeFloat(out *value.Value, raw []byte) error {
	switch len(raw) {
	case 2:
		out.Float = float64(float16.Frombits(binary.LittleEndian.Uint16(raw)).Float32())
	case 4:
		out.Float = typed.Widen(math.Float32frombits(binary.LittleEndian.Uint32(raw)))
	default:
		out.Float = math.Float64frombits(binary.LittleEndian.Uint64(raw))
	}
	return nil
}

func bytesLogical(e *element, annotation format.LogicalTypeValue, target value.Kind) logical {
	fixed := func(size int32) bool { return e.Type.V == format.FixedLenByteArray && e.TypeLength.V == size }
	switch annotation.(type) {
	case *format.StringType, *format.EnumType:
		return logical{kind: value.String, decode: decodeText}
	case *format.JsonType:
		if target == value.String {
			return logical{kind: value.String, decode: decodeText}
		}
		return logical{kind: value.Any, decode: decodeText}
	case *format.Float16Type:
		if fixed(2) {
			return logical{kind: value.Number, decode: decodeFloat}
		}
	case *format.UUIDType:
		if fixed(16) && target != value.Binary {
			return textLogical(func(dst, raw []byte) ([]byte, error) { return append(dst, uuid.UUID(raw).String()...), nil })
		}
	}
	if e.converted(deprecated.Interval) && fixed(typed.IntervalSize) && target != value.Binary {
		return textLogical(func(dst, raw []byte) ([]byte, error) { return typed.AppendInterval(dst, raw), nil })
	}
	return logical{kind: value.Binary, wantsBytes: target == value.Binary, decode: func(out *value.Value, raw []byte) error { return setBytes(out, raw) }}
}

func decodeText(out *value.Value, raw []byte) error {
	if !utf8.Valid(raw) {
		return typed.ErrInvalidText
	}
	return setBytes(out, raw)
}
