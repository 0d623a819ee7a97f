package builtin

import "github.com/depot/depot/internal/value"

// typeSample is a type as a package writes it, and two different values as JSON.
type typeSample struct {
	Kind                value.Kind
	Type, First, Second string
}

// samples have the values that a careless cast would change.
var samples = []typeSample{
	{value.String, "string", `"it's \"é\" \\N 🐕"`, `" $$ "`},
	{value.Enum, "test.Size", `"SMALL"`, `"LARGE"`},
	{value.Integer, "integer", "9007199254740993", "-9223372036854775807"},
	{value.Number, "number", "0.1234567890123456", "-2.5"},
	{value.Decimal, "decimal", `"123456789012345678901234.000001"`, `"-0.5"`},
	{value.Boolean, "boolean", "true", "false"},
	{value.Date, "date", `"2024-02-29"`, `"1899-12-31"`},
	{value.Datetime, "datetime", `"2024-03-05T10:00:00.123456Z"`, `"1969-12-31T23:59:59+02:00"`},
	{value.Binary, "binary", `"AP8="`, `"XCc="`},
	{value.Array, "{array: integer}", "[1, null, 3]", "[]"},
	{value.Map, "{map: string}", `{"a": "x", "B c": "y"}`, "{}"},
	{value.Struct, "test.Address", `{"city": "Oslo", "zip": "0150"}`, `{"city": "Köln", "zip": "50667"}`},
	{value.Any, "any", `{"a": [1.5, true, null]}`, `"text"`},
}
