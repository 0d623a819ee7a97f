package snowflake

import (
	"fmt"
	"math"
	"slices"

	"github.com/depot/depot/internal/value"
)

// Snowflake's own casts round 3.5 to 4 and read 20240305 as seconds since 1970, and a CASE does not promise to skip
// the arms that it does not take. So each step of a conversion cannot throw, and gives null for what does not fit.

// REGEXP_LIKE matches the whole text.
const (
	plainNumber = `[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,3})?`
	isoDatetime = `[0-9]{4}-[0-9]{2}-[0-9]{2}([T ]([01][0-9]|2[0-3]):[0-9]{2}(:[0-9]{2}([.][0-9]+)?)? ?(Z|[+-][0-9]{2}(:?[0-9]{2})?)?)?`
)

func when(condition, sql string) string { return "CASE WHEN " + condition + " THEN " + sql + " END" }

func matches(sql, pattern string) string { return "REGEXP_LIKE(" + sql + ", " + quote(pattern) + ")" }

func trimmed(sql string) string { return "TRIM(" + sql + ")" }

// impossible is the conversion that no value passes.
func impossible(to value.Type) (string, bool) { return cast("NULL", columnType(to)), true }

func (s syntax) Convert(sql string, from, to value.Type) (converted string, canFail bool) {
	switch {
	case to.Kind.Structured():
		return toStructured(sql, from, to)
	case from.Kind.Structured():
		converted, _ = s.Convert(scalarText(sql), value.Of(value.String), to)
		if to.Kind == value.Binary {
			converted = "COALESCE(AS_BINARY(" + sql + "), " + converted + ")"
		}
		float, _ := s.Convert("AS_DOUBLE("+sql+")", value.Of(value.Number), to)
		return "CASE TYPEOF(" + sql + ") WHEN 'DOUBLE' THEN " + float + " ELSE " + converted + " END", true
	case to.Kind.Textual():
		return toText(sql, from, to)
	case to.Kind.Numeric():
		return toNumeric(sql, from, to)
	case from.Kind == to.Kind:
		return sql, false
	case to.Kind == value.Boolean && from.Kind.Numeric():
		return "CASE " + sql + " WHEN 1 THEN TRUE WHEN 0 THEN FALSE END", true
	case to.Kind == value.Boolean && from.Kind.Textual():
		word := "LOWER(" + trimmed(sql) + ")"
		return fmt.Sprintf("CASE WHEN %s IN ('true', 't', 'yes', 'y', '1') THEN TRUE WHEN %[1]s IN ('false', 'f', 'no', 'n', '0') THEN FALSE END", word), true
	case to.Kind == value.Binary && from.Kind.Textual():
		return toBinary(sql), true
	case to.Kind == value.Date || to.Kind == value.Datetime:
		return toTime(sql, from, to)
	}
	return impossible(to)
}

// toBinary reads Postgres's \x00ff, or Base64. Hex digits that lack Base64's padding are neither.
func toBinary(text string) string {
	return fmt.Sprintf("CASE WHEN %s THEN TRY_HEX_DECODE_BINARY(SUBSTR(%s, 3)) WHEN NOT %s THEN TRY_BASE64_DECODE_BINARY(%[2]s) END",
		matches(text, `[\\]x.*`), text, matches(text, `([0-9a-fA-F]{4})*[0-9a-fA-F]{1,3}`))
}

// scalarText is the text of a VARIANT that is not an object, an array or a float.
func scalarText(sql string) string {
	return fmt.Sprintf("CASE TYPEOF(%[1]s) WHEN 'OBJECT' THEN NULL WHEN 'ARRAY' THEN NULL "+
		"WHEN 'BINARY' THEN TRY_HEX_DECODE_STRING(HEX_ENCODE(AS_BINARY(%[1]s))) ELSE CAST(%[1]s AS VARCHAR) END", sql)
}

func toText(sql string, from, to value.Type) (_ string, canFail bool) {
	switch {
	case from.Kind == value.Binary:
		return impossible(to)
	case from.Kind == value.Number:
		sql, canFail = floatText(sql), true
	case !from.Kind.Textual():
		sql = asText(sql, from.Kind)
	}
	if to.Kind == value.Enum && (from.Kind != value.Enum || !slices.Equal(from.Values, to.Values)) {
		return when(sql+" IN ("+quoteAll(to.Values)+")", sql), true
	}
	return sql, canFail
}

func toNumeric(sql string, from, to value.Type) (string, bool) {
	if from.Kind == value.Integer {
		from = value.Type{Kind: value.Decimal, Precision: 19}
	}
	switch {
	case !from.Kind.Numeric() && !from.Kind.Textual():
		return impossible(to)
	case to.Kind == value.Number && from.Kind.Textual():
		return "TRY_TO_DOUBLE(" + when(matches(trimmed(sql), plainNumber), trimmed(sql)) + ")", true
	case to.Kind == value.Number:
		return cast(sql, "FLOAT"), false
	case to.Kind == value.Integer:
		// Integers are checked too: Snowflake's arithmetic does not stop at 64 bits.
		least, most := int64(math.MinInt64), int64(math.MaxInt64)
		if from.Kind == value.Number {
			least, most = 1-value.ExactDoubles, value.ExactDoubles-1
		}
		if from.Kind != value.Decimal || from.Precision == 0 || from.Scale > 0 {
			sql, _ = toNumeric(sql, from, value.Type{Kind: value.Decimal, Precision: 19})
		}
		return cast(when(fmt.Sprintf("%s BETWEEN %d AND %d", sql, least, most), sql), columnType(to)), true
	case from.Kind.Textual():
		return exactDecimal(trimmed(sql), to), true
	case from.Kind == value.Number:
		return floatToDecimal(sql, to), true
	case to.Precision == 0:
		return sql, false
	case from.Precision > 0 && from.Scale <= to.Scale && from.Precision-from.Scale <= to.Precision-to.Scale:
		return cast(sql, columnType(to)), false
	}
	return exactDecimal(asText(sql, value.Decimal), to), true
}

// exactDecimal reads text that needs no rounding. With an exponent, that can be told only as closely as a float can.
func exactDecimal(text string, to value.Type) string {
	number := fmt.Sprintf("TRY_TO_DECIMAL(%s, %d, %d)", text, to.Precision, to.Scale)
	fits := matches(text, fmt.Sprintf(`[+-]?[0-9]*([.][0-9]{0,%d}0*)?`, to.Scale))
	nearly := matches(text, `.*[eE].*`) + " AND " + cast(number, "FLOAT") + " = TRY_TO_DOUBLE(" + text + ")"
	return when(matches(text, plainNumber)+" AND ("+fits+" OR "+nearly+")", number)
}

func toTime(sql string, from, to value.Type) (_ string, canFail bool) {
	switch {
	case from.Kind.Textual():
		sql, canFail = inUTC("TRY_TO_TIMESTAMP_TZ("+when(matches(trimmed(sql), isoDatetime), trimmed(sql))+")"), true
	case from.Kind == value.Date:
		return cast(sql, columnType(to)), false
	case from.Kind != value.Datetime:
		return impossible(to)
	}
	if to.Kind == value.Date {
		return cast(when(sql+" = DATE_TRUNC('DAY', "+sql+")", sql), "DATE"), true
	}
	return sql, canFail
}

// inUTC turns a time that has a zone into a datetime. A cast alone would drop the offset.
func inUTC(sql string) string { return toMicroseconds("CONVERT_TIMEZONE('UTC', " + sql + ")") }

func toMicroseconds(sql string) string {
	return cast("DATE_TRUNC('MICROSECOND', "+sql+")", typeNames[value.Datetime])
}

func toStructured(sql string, from, to value.Type) (string, bool) {
	switch {
	case from.Kind == to.Kind, from.Kind.Structured() && to.Kind == value.Any:
		return sql, false
	case to.Kind == value.Any && (from.Kind.Numeric() || from.Kind.Textual() || from.Kind == value.Boolean):
		return "TO_VARIANT(" + sql + ")", false
	case to.Kind == value.Any:
		return "TO_VARIANT(" + asText(sql, from.Kind) + ")", false
	case from.Kind.Textual():
		sql = "TRY_PARSE_JSON(" + sql + ")"
	case !from.Kind.Structured():
		return impossible(to)
	}
	if to.Kind == value.Array {
		return when("TYPEOF("+sql+") = 'ARRAY'", sql), true
	}
	return when("TYPEOF("+sql+") = 'OBJECT'", sql), true
}
