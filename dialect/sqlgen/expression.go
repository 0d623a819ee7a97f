package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/value"
)

var operators = map[expr.Op]string{expr.Add: "+", expr.Subtract: "-", expr.Multiply: "*", expr.Divide: "/", expr.Modulo: "%"}

// Operator is the symbol of an arithmetic operator.
func Operator(op expr.Op) string { return operators[op] }

// expressions renders expression trees over one row.
type expressions struct {
	syntax   Syntax
	property func(*expr.Node) string
	// nullOnZeroDivisor keeps one row from failing the statement. dividesByZero then finds such rows.
	nullOnZeroDivisor bool
	// exact is true if the value is to become an integer or a decimal. As text, a quotient keeps the digits that stored ids have.
	exact bool
}

func (e expressions) sql(n *expr.Node) string {
	//exhaustive:ignore // The others need their operands rendered first.
	switch n.Op {
	case expr.Literal:
		return e.syntax.Literal(n.Type, n.Value)
	case expr.Property:
		return e.property(n)
	case expr.And:
		return "(" + strings.Join(Each(n.Operands, e.condition), " AND ") + ")"
	case expr.Or:
		return "(" + strings.Join(Each(n.Operands, e.condition), " OR ") + ")"
	case expr.Not:
		return "(NOT " + e.condition(n.Operands[0]) + ")"
	}
	e.exact = e.exact && n.Op != expr.Text
	operands := e.operands(n)
	//exhaustive:ignore // The others differ by engine.
	switch n.Op {
	case expr.If:
		return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", operands[0], operands[1], operands[2])
	case expr.IsNull:
		return "(" + operands[0] + " IS NULL)"
	case expr.Equal:
		if !isValue(n.Operands[0]) && !isValue(n.Operands[1]) {
			return "(" + operands[0] + " IS NOT DISTINCT FROM " + operands[1] + ")"
		}
		return e.comparison(n, "=", operands)
	case expr.Less:
		return e.comparison(n, "<", operands)
	case expr.LessOrEqual:
		return e.comparison(n, "<=", operands)
	case expr.Concat:
		return "(" + strings.Join(operands, " || ") + ")"
	case expr.Coalesce:
		return "COALESCE(" + strings.Join(operands, ", ") + ")"
	case expr.Lower:
		return "LOWER(" + operands[0] + ")"
	case expr.Upper:
		return "UPPER(" + operands[0] + ")"
	case expr.NonEmpty:
		return "NULLIF(" + operands[0] + ", '')"
	case expr.Divide, expr.Modulo:
		if e.exact && n.Op == expr.Divide && n.Type.Kind == value.Decimal {
			operands[0] = e.syntax.Dividend(operands[0])
		}
		if e.nullOnZeroDivisor {
			operands[1] = "NULLIF(" + operands[1] + ", 0)"
		}
	}
	return e.syntax.Apply(n, operands)
}

// dividesByZero is true where a part of the expression that is needed for its value does so.
func (e expressions) dividesByZero(n *expr.Node) string {
	var conditions []string
	if n.Op == expr.Divide || n.Op == expr.Modulo {
		conditions = append(conditions, e.sql(n.Operands[0])+" IS NOT NULL AND "+e.sql(n.Operands[1])+" = 0")
	}
	for i, operand := range n.Operands {
		if operand.Divides() {
			conditions = append(conditions, strings.Join(append(e.reaches(n, i), e.dividesByZero(operand)), " AND "))
		}
	}
	return anyOf(conditions)
}

// reaches is the conditions under which the node's value depends on its i-th operand.
func (e expressions) reaches(n *expr.Node, i int) []string {
	not := func(o *expr.Node) string { return "NOT " + e.condition(o) }
	earlier := n.Operands[:i]
	switch {
	case n.Op == expr.And, n.Op == expr.If && i == 1:
		return Each(earlier, e.condition)
	case n.Op == expr.Or:
		return Each(earlier, not)
	case n.Op == expr.If && i == 2:
		return Each(earlier[:1], not)
	case n.Op == expr.Coalesce:
		return Each(earlier, func(o *expr.Node) string { return e.sql(o) + " IS NULL" })
	}
	return nil
}

// operands converts a date that stands beside a datetime, which the database would do in the session's time zone.
func (e expressions) operands(n *expr.Node) []string {
	hasDatetime := slices.ContainsFunc(n.Operands, func(o *expr.Node) bool { return o.Type.Kind == value.Datetime })
	return Each(n.Operands, func(o *expr.Node) string {
		sql := e.sql(o)
		if hasDatetime && o.Type.Kind == value.Date {
			sql, _ = e.syntax.Convert(sql, o.Type, value.Of(value.Datetime))
		}
		return sql
	})
}

// comparison is false, not null, for a null operand, in a form that can still use an index.
func (e expressions) comparison(n *expr.Node, operator string, operands []string) string {
	left, right := operands[0], operands[1]
	if n.Op != expr.Equal && n.Operands[0].Type.Kind.Textual() {
		left, right = e.syntax.Bytewise(left), e.syntax.Bytewise(right)
	}
	sql := left + " " + operator + " " + right
	for i, operand := range n.Operands {
		if !isValue(operand) {
			sql += " AND " + operands[i] + " IS NOT NULL"
		}
	}
	return "(" + sql + ")"
}

// condition renders a boolean in which null counts as false.
func (e expressions) condition(n *expr.Node) string {
	//exhaustive:ignore // The others may give null.
	switch n.Op {
	case expr.IsNull, expr.Equal, expr.Less, expr.LessOrEqual, expr.And, expr.Or, expr.Not:
		return e.sql(n)
	}
	return "COALESCE(" + e.sql(n) + ", FALSE)"
}

func isValue(n *expr.Node) bool { return n.Op == expr.Literal && n.Value.State == value.Present }
