package postgres

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// syntax is sqlgen.Syntax for SQL that runs on behalf of one dataset.
type syntax struct {
	dataset *catalog.Dataset
	// inBlock is true where the block's variables can be used.
	inBlock bool
	// dryRun draws numbers from copies of Depot's sequences.
	dryRun bool
}

// quote makes a string literal that means the same whatever standard_conforming_strings is, and that has no line break.
func quote(text string) string {
	text = strings.ReplaceAll(text, "'", "''")
	if !strings.ContainsAny(text, "\\\n\r") {
		return "'" + text + "'"
	}
	return "E'" + strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(text) + "'"
}

// dollarQuote wraps code in a tag that does not occur in it.
func dollarQuote(code string) string {
	tag := "$depot$"
	for n := 1; strings.Contains(code+"$", tag); n++ {
		tag = fmt.Sprintf("$depot%d$", n)
	}
	return tag + code + tag
}

var typeNames = map[value.Kind]string{
	value.String: "text", value.Enum: "text", value.Integer: "bigint", value.Number: "double precision", value.Decimal: "numeric",
	value.Boolean: "boolean", value.Date: "date", value.Datetime: "timestamptz", value.Binary: "bytea",
	value.Array: "jsonb", value.Map: "jsonb", value.Struct: "jsonb", value.Any: "jsonb",
}

// cast has no precision, so it never rounds.
func cast(sql string, kind value.Kind) string { return sql + "::" + typeNames[kind] }

func columnType(t value.Type) string {
	if t.Kind == value.Decimal {
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	}
	return typeNames[t.Kind]
}

// Literal leaves text and integers untyped, so that a user's SQL can compare them with a uuid or add them to a date.
func (syntax) Literal(t value.Type, v value.Value) string {
	switch {
	case t.Kind == 0:
		return "NULL"
	case v.State != value.Present:
		return cast("NULL", t.Kind)
	case t.Kind == value.Binary:
		return "decode('" + hex.EncodeToString(v.Bytes) + "', 'hex')"
	}
	text := string(value.AppendText(nil, t, v))
	switch {
	case t.Kind.Textual():
		return quote(text)
	case t.Kind == value.Integer && v.Int < 0:
		return "(" + text + ")"
	case t.Kind == value.Integer, t.Kind == value.Boolean:
		return text
	}
	return cast(quote(text), t.Kind)
}

func (syntax) AddMicroseconds(time string, n int) string {
	return fmt.Sprintf("(%s + interval '%d microseconds')", time, n)
}

// Dividend has many more places than a property can. Postgres gives a quotient 16 digits, or as many places as its dividend has.
func (syntax) Dividend(sql string) string { return "(" + sql + " + 0::numeric(60, 60))" }

func (s syntax) Apply(n *expr.Node, operands []string) string {
	//exhaustive:ignore // Only arithmetic is left.
	switch n.Op {
	case expr.Now:
		if s.inBlock {
			return "_now"
		}
		return "now()"
	case expr.DateOf:
		return "(" + operands[0] + " AT TIME ZONE 'UTC')::date"
	case expr.UUID:
		return "gen_random_uuid()::text"
	case expr.Round:
		if n.Type.Kind == value.Number { // by way of its shortest text, so that 2.675 is a half
			return cast("round("+operands[0]+"::text::numeric, "+operands[1]+")", value.Number)
		}
		return "round(" + cast(operands[0], value.Decimal) + ", " + operands[1] + ")"
	case expr.Trim:
		return "btrim(" + operands[0] + `, E' \t\r\n')`
	case expr.Text:
		if n.Operands[0].Type.Kind == value.Decimal {
			return "trim_scale(" + operands[0] + ")::text" // 1.50 and 1.5 must give one id
		}
		return asText(operands[0], n.Operands[0].Type.Kind)
	}
	if n.Op == expr.Modulo && n.Type.Kind == value.Number {
		return cast("("+operands[0]+"::text::numeric % "+operands[1]+"::text::numeric)", value.Number) // A plain cast keeps only 15 digits.
	}
	return "(" + cast(operands[0], n.Type.Kind) + " " + sqlgen.Operator(n.Op) + " " + operands[1] + ")"
}

// asText renders a scalar as value.AppendJSON does, without quotes.
func asText(sql string, kind value.Kind) string {
	switch kind {
	case value.Date:
		return orInfinity("to_char("+sql+"::timestamp, 'YYYY-MM-DD')", sql)
	case value.Datetime:
		return orInfinity(`rtrim(rtrim(to_char(`+sql+` AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US'), '0'), '.') || 'Z'`, sql)
	case value.Binary:
		return "replace(encode(" + sql + `, 'base64'), E'\n', '')`
	case value.String, value.Enum, value.Integer, value.Number, value.Decimal, value.Boolean, value.Array, value.Map, value.Struct, value.Any:
	}
	return sql + "::text"
}

// orInfinity covers the times for which to_char gives null.
func orInfinity(text, time string) string { return "COALESCE(" + text + ", " + time + "::text)" }

func (s syntax) NextValue(sequence catalog.TableName) string {
	if s.dryRun {
		return "nextval(" + quote(sequenceCopy(sequence)) + ")::text"
	}
	return "nextval(" + quote(sqlgen.Table(sequence)) + ")::text"
}

func (syntax) Bytewise(text string) string { return "(" + text + ` COLLATE "C")` }

func (syntax) Differs(a, b string, column planner.Column) string {
	// Not every type has an equality, and some ignore what a user would call a change.
	if column.Native == "json" {
		a, b = a+"::jsonb", b+"::jsonb"
	} else if isOpaque(column) {
		a, b = a+"::text", b+"::text"
	}
	if column.Nondeterministic {
		a = syntax{}.Bytewise(a)
	}
	return a + " IS DISTINCT FROM " + b
}

func (syntax) Fence() string { return "OFFSET 0" }

func (syntax) JSONString(text string) string { return "COALESCE(to_json(" + text + ")::text, 'null')" }

func (syntax) Concatenate(text string) string { return "COALESCE(string_agg(" + text + ", ''), '')" }

func (syntax) JSONText(sql string) string { return sql + "::text" }
