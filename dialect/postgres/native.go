package postgres

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// native is how one of Postgres's types stands to Depot's. In its SQL, $ is the value.
type native struct {
	kind value.Kind
	// read gives the kind's own type. fits and store go the other way. An empty one has nothing to do.
	read, fits, store string
}

const plainText = `($ COLLATE "default")` // A key in any other collation could not use the table's index.

var natives = map[string]native{
	"text":                        {kind: value.String, store: plainText},
	"character varying":           {kind: value.String, read: "$::text", store: plainText},
	"bpchar":                      {kind: value.String, read: "$::text", store: plainText + "::bpchar"},
	"smallint":                    {kind: value.Integer, fits: fmt.Sprintf("$ BETWEEN %d AND %d", math.MinInt16, math.MaxInt16)},
	"integer":                     {kind: value.Integer, fits: fmt.Sprintf("$ BETWEEN %d AND %d", math.MinInt32, math.MaxInt32)},
	"bigint":                      {kind: value.Integer},
	"numeric":                     {kind: value.Decimal},
	"money":                       {kind: value.Decimal, read: "$::numeric", fits: "CASE WHEN abs($) < 9e16 THEN $::money::numeric = $ END", store: "$::money"},
	"double precision":            {kind: value.Number},
	"real":                        {kind: value.Number, read: "$::text::double precision", fits: fitsReal, store: "$::real"},
	"boolean":                     {kind: value.Boolean},
	"date":                        {kind: value.Date},
	"timestamp with time zone":    {kind: value.Datetime},
	"timestamp without time zone": {kind: value.Datetime, read: "($ AT TIME ZONE 'UTC')", store: "($ AT TIME ZONE 'UTC')"},
	"bytea":                       {kind: value.Binary},
	"jsonb":                       {kind: value.Any, read: "NULLIF($, 'null')"},
	"json":                        {kind: value.Any, read: "NULLIF($::jsonb, 'null')", store: "$::json"},
}

const clockTime = `^[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,6}0*)?)?([^0-9.:]|$)`

const fitsReal = "CASE WHEN $ = 0 OR abs($) BETWEEN 2e-45 AND 3.4e38 THEN $::real::text::double precision = $ ELSE $ IN ('NaN', 'Infinity', '-Infinity') END"

// isOpaque is true for a type that Depot knows only through its text: a uuid, an enum, an array.
func isOpaque(column planner.Column) bool {
	_, known := natives[column.Native]
	return !known && column.Native != ""
}

func isArray(column planner.Column) bool { return strings.HasSuffix(column.Native, "[]") }

// describeType fills in a column's type from the name of its base type and its modifier, as the catalog has them.
func describeType(column *planner.Column, modifier int) {
	column.Type, column.Size = value.Of(natives[column.Native].kind), -1
	switch {
	case isArray(*column):
		column.Type = value.Type{Kind: value.Array, Element: new(value.Of(value.Any))}
	case isOpaque(*column):
		column.Type = value.Of(value.String)
	}
	if column.Native == "numeric" && modifier >= 0 {
		const header, scaleBits, scaleSign = 4, 0x7ff, 0x400
		column.Type.Precision = (modifier - header) >> 16
		column.Type.Scale = ((modifier-header)&scaleBits ^ scaleSign) - scaleSign
	}
}

func (syntax) Read(sql string, column planner.Column) string {
	switch read := natives[column.Native].read; {
	case isArray(column):
		return "to_jsonb(" + sql + ")"
	case isOpaque(column):
		return sql + "::text"
	case read != "":
		return strings.ReplaceAll(read, "$", sql)
	}
	return sql
}

func (s syntax) Store(sql string, table catalog.TableName, column planner.Column) (string, bool) {
	c, how := conversion{value: sql}, natives[column.Native]
	sample := "(SELECT " + sqlgen.Name(column.Name) + " FROM " + sqlgen.Table(table) + " LIMIT 0)"
	switch {
	case column.Native == "json[]" || column.Native == "jsonb[]":
		c = c.then("$ IS NOT NULL", "ARRAY(SELECT NULLIF(_e, 'null') FROM jsonb_array_elements($) AS _elements (_e))::text")
	case isArray(column):
		c = s.toArrayLiteral(c, column)
	case strings.HasPrefix(column.Native, "time "):
		c = c.matching(clockTime) // The cast would take "now", and round a seventh digit.
	}
	if isOpaque(column) {
		c = c.require(s.readsAs(c.value, sample))
		c.value += "::" + column.Native
	} else {
		c = c.then(how.fits, cmp.Or(how.store, "$"))
	}
	if column.Sized != "" && column.Type.Kind != value.Decimal {
		c = c.require(c.value + "::" + column.Sized + " = " + c.value) // The cast cuts or rounds what is too long.
	}
	if column.Constrained && !isOpaque(column) {
		c = c.require(s.readsAs(c.value+"::text", sample))
	}
	stored, mayRefuse := c.sql()
	if column.Nondeterministic {
		// The value takes the column's collation, so that keys repeat where the table's would. The role may have no right to name it.
		stored = "COALESCE((SELECT (" + stored + `) COLLATE "default"), ` + sample + ")"
	}
	return stored, mayRefuse
}

// toArrayLiteral turns a JSON array into the text of a native one. Arrays in an array are a further dimension.
func (s syntax) toArrayLiteral(c conversion, column planner.Column) conversion {
	const nested = "jsonb_typeof(%s -> 0) = 'array'"
	array := c.value
	// jsonb_to_record throws unless the rows are of one length, which the array's outline shows first.
	outline := "translate(regexp_replace(" + array + "::text, " + quote(`"([^"\\]|\\.)*"`) + `, 'x', 'g'), '[]{}', '{}""')`
	c = c.require(fmt.Sprintf("CASE WHEN "+nested+" THEN %s ELSE %[1]s IS NOT NULL END", array, s.readsAs(outline, "NULL::text[]")))
	element, dimensions := "_e", "(SELECT a::text FROM jsonb_to_record(jsonb_build_object('a', "+array+")) AS _array(a text[]))"
	if column.Native == "bytea[]" { // JSON has bytes in Base64, whose letters the cast would store.
		element, dimensions = `CASE WHEN _e COLLATE "C" ~ `+quote(base64Text)+" THEN decode(_e, 'base64')::text ELSE _e END", "NULL"
	}
	c.value = fmt.Sprintf("CASE WHEN "+nested+" THEN %s ELSE ARRAY(SELECT %s FROM jsonb_array_elements_text(%[1]s) AS _elements (_e))::text END", array, dimensions, element)
	return c
}
