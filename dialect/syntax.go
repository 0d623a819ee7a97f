package dialect

import (
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// Syntax is the pieces of SQL in which engines differ. Each result can stand as an operand without parentheses.
type Syntax interface {
	// Literal spells a value, or a null, of the type.
	Literal(t value.Type, v value.Value) string
	// Apply spells an arithmetic operator, Trim, Text, DateOf, Now or UUID.
	Apply(n *expr.Node, operands []string) string
	// NextValue is the sequence's next number, as text.
	NextValue(sequence catalog.TableName) string
	// Bytewise makes text compare and sort by its bytes.
	Bytewise(text string) string

	// Read turns a column's value into a value of the column's Type. JSON's null becomes SQL's.
	Read(sql string, column planner.Column) string
	// Convert turns a value into another type. It never rounds and never throws: a value that does not fit gives
	// null, and canFail says whether there may be one.
	Convert(sql string, from, to value.Type) (converted string, canFail bool)
	// Store is Convert from the Type of a bound table's column to its native type.
	Store(sql string, table catalog.TableName, column planner.Column) (stored string, canFail bool)
	// Differs is true where two values of the column are not the same, null being a value.
	Differs(a, b string, column planner.Column) string

	// Fence ends a subquery whose columns must be worked out once, however often they are used. It may be empty.
	Fence() string
}

// Name quotes an identifier.
func Name(identifier string) string {
	return `"` + strings.ReplaceAll(identifier, `"`, `""`) + `"`
}

// Table quotes a qualified name.
func Table(table catalog.TableName) string {
	parts := table.Parts()
	for i, part := range parts {
		parts[i] = Name(part)
	}
	return strings.Join(parts, ".")
}

// indent moves SQL to the right. It must not be given a user's SQL or a literal with a line break in it.
func indent(sql string) string { return "  " + strings.ReplaceAll(sql, "\n", "\n  ") }

// Each applies spell to every item.
func Each[T, U any](items []T, spell func(T) U) []U {
	spelled := make([]U, len(items))
	for i, item := range items {
		spelled[i] = spell(item)
	}
	return spelled
}

// ColumnList is the properties' columns, quoted, with commas between.
func ColumnList(properties []*catalog.Property) string {
	return strings.Join(Each(properties, func(p *catalog.Property) string { return Name(p.Column) }), ", ")
}
