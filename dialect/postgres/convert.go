package postgres

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/value"
)

// Postgres's own casts round 3.5 to 4, accept "yesterday", and name no column when they throw.
// So each conversion first checks, with predicates that cannot throw, that the value fits.

const (
	plainNumber = `^ *[+-]?([0-9]{1,255}(\.[0-9]{0,255})?|\.[0-9]{1,255})([eE][+-]?[0-9]{1,3})? *$`
	isoDatetime = `^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])` +
		`([T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]+)?)? ?(Z|[+-](0[0-9]|1[0-5])(:?[0-5][0-9])?)?)?$`
	base64Text = `^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$`
	hexText    = `^\\x([0-9A-Fa-f]{2})*$`
	infinite   = `^-?infinity$`
)

// conversion is a value, and the checks without which working it out could throw or round.
// Each check may rely on those before it.
type conversion struct {
	value  string
	checks []string
}

// then checks the value so far and derives the next. In both, $ stands for that value. check may be empty.
func (c conversion) then(check, next string) conversion {
	if check != "" {
		c = c.require(strings.ReplaceAll(check, "$", c.value))
	}
	c.value = strings.ReplaceAll(next, "$", c.value)
	return c
}

func (c conversion) require(check string) conversion {
	c.checks = append(slices.Clip(c.checks), check)
	return c
}

func (c conversion) matching(pattern string) conversion {
	return c.require(c.value + ` COLLATE "C" ~ ` + quote(pattern))
}

// rendered is the value as text. Years outside 1 to 9999 have no text form.
func (c conversion) rendered(kind value.Kind) conversion {
	if kind == value.Date || kind == value.Datetime {
		c = c.then("$ >= '0001-01-01 00:00Z' AND $ < '10000-01-01 00:00Z' OR NOT isfinite($)", "$")
	}
	c.value = asText(c.value, kind)
	return c
}

// sql nests the checks, because AND promises no order.
func (c conversion) sql() (sql string, canFail bool) {
	sql = c.value
	for _, check := range slices.Backward(c.checks) {
		sql = "CASE WHEN " + check + " THEN " + sql + " END"
	}
	return sql, len(c.checks) > 0
}

const never = "FALSE"

func impossible(to value.Kind) conversion { return conversion{cast("NULL", to), []string{never}} }

func (s syntax) Convert(sql string, from, to value.Type) (string, bool) {
	return s.convert(conversion{value: sql}, from, to).sql()
}

func (s syntax) convert(c conversion, from, to value.Type) conversion {
	if from.Kind.Structured() && !to.Kind.Structured() {
		c, from = c.then("jsonb_typeof($) NOT IN ('object', 'array')", "($ #>> '{}')"), value.Of(value.String)
	}
	switch {
	case to.Kind.Textual():
		return toText(c, from, to)
	case to.Kind.Numeric():
		return toNumeric(c, from, to)
	case to.Kind.Structured():
		return s.toStructured(c, from, to)
	case from.Kind == to.Kind:
		return c
	case to.Kind == value.Boolean && from.Kind.Numeric():
		return c.then("$ IN (0, 1)", "($ = 1)")
	case to.Kind == value.Boolean && from.Kind.Textual():
		return c.then("", "lower(btrim($))").then("$ IN ('true', 'false', 't', 'f', 'yes', 'no', 'y', 'n', '1', '0')", "$::boolean")
	case to.Kind == value.Binary && from.Kind.Textual():
		return c.matching(base64Text+"|"+hexText).then("", "CASE WHEN ascii($) = 92 THEN decode(substr($, 3), 'hex') ELSE decode($, 'base64') END")
	case to.Kind == value.Date || to.Kind == value.Datetime:
		return toTime(c, from, to)
	}
	return impossible(to.Kind)
}

func toText(c conversion, from, to value.Type) conversion {
	if from.Kind == value.Binary {
		return impossible(to.Kind)
	} else if !from.Kind.Textual() {
		c = c.rendered(from.Kind)
	}
	if to.Kind == value.Enum && (from.Kind != value.Enum || !slices.Equal(from.Values, to.Values)) {
		c = c.require(c.value + " IN (" + strings.Join(sqlgen.Each(to.Values, quote), ", ") + ")")
	}
	return c
}

func toNumeric(c conversion, from, to value.Type) conversion {
	switch {
	case from.Kind == to.Kind && to.Kind != value.Decimal:
		return c
	case from.Kind.Textual():
		c, from = c.matching(plainNumber).then("", "$::numeric"), value.Of(value.Decimal)
	case from.Kind == value.Number:
		if to.Kind == value.Integer {
			c = c.then(fmt.Sprintf("abs($) < %d", value.ExactDoubles), "$")
		}
		c, from = c.then("", "$::text::numeric"), value.Of(value.Decimal) // a direct cast keeps only 15 digits
	case from.Kind == value.Integer:
		c, from = c.then("", "$::numeric"), value.Type{Kind: value.Decimal, Precision: 19}
	case from.Kind != value.Decimal:
		return impossible(to.Kind)
	}
	whole := to.Precision - to.Scale
	switch {
	case to.Kind == value.Integer:
		return c.then(fmt.Sprintf("$ = trunc($) AND $ BETWEEN %d AND %d", math.MinInt64, math.MaxInt64), "$::bigint")
	case to.Kind == value.Number:
		return c.then("$ = 0 OR abs($) BETWEEN 5e-324 AND 1.7976931348623157e308", "$::double precision")
	case to.Precision == 0, from.Precision > 0 && from.Scale <= to.Scale && from.Precision-from.Scale <= whole:
		return c
	}
	return c.then(fmt.Sprintf("$ = trunc($, %d) AND abs($) < 1e%d", to.Scale, whole), fmt.Sprintf("trunc($, %d)", to.Scale))
}

// toTime does not depend on the session's time zone, which is the database's.
func toTime(c conversion, from, to value.Type) conversion {
	switch {
	case from.Kind.Textual():
		const dayExists = "CASE WHEN right($, 1) = 'y' THEN TRUE " + // infinity
			"ELSE substr($, 9, 2)::int <= extract(day FROM (left($, 8) || '01')::date + interval '1 month - 1 day') END"
		// The cast would round to microseconds, where files are cut.
		c = c.then("", "btrim($)").matching(isoDatetime+"|"+infinite).then(dayExists, `regexp_replace($, '([.][0-9]{6})[0-9]+', E'\\1')`)
		c = c.then("", "CASE WHEN substr($, 11) ~ '[Z+-]' THEN $::timestamptz ELSE $::timestamp AT TIME ZONE 'UTC' END")
	case from.Kind == value.Date:
		return c.then("", "($::timestamp AT TIME ZONE 'UTC')")
	case from.Kind != value.Datetime:
		return impossible(to.Kind)
	}
	if to.Kind == value.Date {
		return c.then("", "($ AT TIME ZONE 'UTC')").then("$ = date_trunc('day', $)", "$::date")
	}
	return c
}

func (s syntax) toStructured(c conversion, from, to value.Type) conversion {
	switch {
	case from.Kind == to.Kind, from.Kind.Structured() && to.Kind == value.Any:
		return c
	case to.Kind == value.Any && (from.Kind.Numeric() || from.Kind == value.Boolean):
		return c.then("", "to_jsonb($)")
	case to.Kind == value.Any:
		return c.rendered(from.Kind).then("", "to_jsonb($)")
	case from.Kind.Textual():
		c = c.require(s.readsAs(c.value, "NULL::jsonb")).then("", "$::jsonb")
	case !from.Kind.Structured():
		return impossible(to.Kind)
	}
	if to.Kind == value.Array {
		return c.then("jsonb_typeof($) = 'array'", "$")
	}
	return c.then("jsonb_typeof($) = 'object'", "$")
}

// readsAs asks the function that deploy makes whether text is a value of the sample's type.
func (s syntax) readsAs(text, sample string) string {
	return own(s.dataset, readsAsFunction) + "(" + text + ", " + sample + ")"
}
