package snowflake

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

// syntax is sqlgen.Syntax.
type syntax struct {
	// inBlock is true where the block's variables can be used.
	inBlock bool
	// dryRun makes up ids in place of a sequence's, which cannot be read without being used up.
	dryRun bool
}

var escaper = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`, "\r", `\r`, "\x00", `\x00`)

// quote makes a string literal that has no line break.
func quote(text string) string { return "'" + escaper.Replace(text) + "'" }

// quoteCode is quote for SQL that people will read, so it keeps the line breaks.
func quoteCode(sql string) string {
	return "'" + strings.Join(sqlgen.Each(strings.Split(sql, "\n"), escaper.Replace), "\n") + "'"
}

func quoteAll(texts []string) string { return strings.Join(sqlgen.Each(texts, quote), ", ") }

var typeNames = map[value.Kind]string{
	value.String: "VARCHAR", value.Enum: "VARCHAR", value.Integer: "NUMBER(19,0)", value.Number: "FLOAT", value.Decimal: "NUMBER",
	value.Boolean: "BOOLEAN", value.Date: "DATE", value.Datetime: "TIMESTAMP_NTZ(6)", value.Binary: "BINARY",
	value.Array: "VARIANT", value.Map: "VARIANT", value.Struct: "VARIANT", value.Any: "VARIANT",
}

func columnType(t value.Type) string {
	if t.Kind == value.Decimal && t.Precision > 0 {
		return fmt.Sprintf("NUMBER(%d,%d)", t.Precision, t.Scale)
	}
	return typeNames[t.Kind]
}

// cast rounds what does not fit, so the caller must know that the value does.
func cast(sql, typeName string) string { return "CAST(" + sql + " AS " + typeName + ")" }

func (syntax) Literal(t value.Type, v value.Value) string {
	switch {
	case t.Kind == 0:
		return "NULL"
	case v.State != value.Present:
		return cast("NULL", columnType(t))
	}
	switch text := plainText(t, v); {
	case t.Kind == value.Boolean:
		return strings.ToUpper(text)
	case t.Kind != value.Integer && t.Kind != value.Decimal:
		return fromPlainText(quote(text), t)
	case text[0] == '-':
		return "(" + text + ")"
	default:
		return text
	}
}

// currentTime is the time as a datetime, outside of a block.
func currentTime() string { return cast("SYSDATE()", typeNames[value.Datetime]) }

// plainText renders a value as fromPlainText reads it.
func plainText(t value.Type, v value.Value) string {
	if t.Kind == value.Binary {
		return hex.EncodeToString(v.Bytes)
	}
	text := string(value.AppendText(nil, t, v))
	switch t.Kind {
	case value.Datetime:
		return strings.TrimSuffix(text, "Z")
	case value.Number:
		return strings.Replace(text, "Infinity", "inf", 1)
	case value.String, value.Enum, value.Integer, value.Decimal, value.Boolean, value.Date, value.Binary, value.Array, value.Map, value.Struct, value.Any:
	}
	return text
}

func fromPlainText(sql string, t value.Type) string {
	switch {
	case t.Kind.Textual():
		return sql
	case t.Kind.Structured():
		return "PARSE_JSON(" + sql + ")"
	case t.Kind == value.Binary:
		return "TO_BINARY(" + sql + ", 'HEX')"
	}
	return cast(sql, columnType(t))
}

func (s syntax) Apply(n *expr.Node, operands []string) string {
	//exhaustive:ignore // Only arithmetic is left.
	switch n.Op {
	case expr.Now:
		if s.inBlock {
			return blockTime
		}
		return currentTime()
	case expr.DateOf:
		return "CAST(" + operands[0] + " AS DATE)"
	case expr.UUID:
		return "UUID_STRING()"
	case expr.Round:
		if n.Type.Kind == value.Number {
			return roundFloat(cast(operands[0], "FLOAT"), n.Operands[1].Value.Int)
		}
		return "ROUND(" + operands[0] + ", " + operands[1] + ")"
	case expr.Trim:
		return "TRIM(" + operands[0] + `, ' \t\r\n')`
	case expr.Text:
		if n.Operands[0].Type.Kind == value.Decimal {
			return decimalText(operands[0]) // 1.50 and 1.5 must give one id
		}
		return asText(operands[0], n.Operands[0].Type.Kind)
	}
	left := operands[0]
	if n.Type.Kind == value.Number {
		left = cast(left, "FLOAT")
	} else if n.Op == expr.Divide {
		// A quotient would be rounded to six more places than this has, and 1/3 would then seem to fit a decimal exactly.
		left += " * CAST(1 AS NUMBER(13,12))"
	}
	return "(" + left + " " + sqlgen.Operator(n.Op) + " " + operands[1] + ")"
}

func (syntax) AddMicroseconds(time string, n int) string {
	return fmt.Sprintf("DATEADD('MICROSECOND', %d, %s)", n, time)
}

// Dividend has nothing to add, since Apply widens every one.
func (syntax) Dividend(sql string) string { return sql }

// asText renders a scalar as value.AppendJSON does, without quotes.
func asText(sql string, kind value.Kind) string {
	switch kind {
	case value.Number:
		return floatText(sql)
	case value.Date:
		return "TO_VARCHAR(" + sql + ", 'YYYY-MM-DD')"
	case value.Datetime:
		return "(" + withoutZeros(sql, `YYYY-MM-DD"T"HH24:MI:SS.FF6`) + " || 'Z')"
	case value.Binary:
		return "BASE64_ENCODE(" + sql + ")"
	case value.String, value.Enum, value.Integer, value.Decimal, value.Boolean, value.Array, value.Map, value.Struct, value.Any:
	}
	return "TO_VARCHAR(" + sql + ")"
}

// withoutZeros renders a time in a format that ends in a fraction, and trims that.
func withoutZeros(sql, format string) string {
	return "RTRIM(RTRIM(TO_VARCHAR(" + sql + ", '" + format + "'), '0'), '.')"
}

func (s syntax) NextValue(sequence catalog.TableName) string {
	if s.dryRun {
		return "UUID_STRING()"
	}
	return "TO_VARCHAR(" + sqlgen.Table(sequence) + ".NEXTVAL)"
}

// Bytewise has nothing to do: Depot's columns have no collation, and Read takes it off others'.
func (syntax) Bytewise(text string) string { return text }

func (syntax) Differs(a, b string, column planner.Column) string {
	if column.Native == collatedText {
		a, b = uncollated(a), uncollated(b)
	}
	return a + " IS DISTINCT FROM " + b
}

func (syntax) Fence() string { return "" }

func (syntax) JSONString(text string) string {
	return "COALESCE(TO_JSON(TO_VARIANT(" + text + ")), 'null')"
}

func (syntax) Concatenate(text string) string { return "LISTAGG(" + text + ")" }

func (syntax) JSONText(sql string) string { return "TO_JSON(" + sql + ")" }
