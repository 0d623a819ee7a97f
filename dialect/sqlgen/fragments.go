package sqlgen

import (
	"strings"

	"github.com/depot/depot/internal/catalog"
)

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

// Each applies render to every item.
func Each[T, U any](items []T, render func(T) U) []U {
	rendered := make([]U, len(items))
	for i, item := range items {
		rendered[i] = render(item)
	}
	return rendered
}

// ColumnList is the properties' columns, quoted, with commas between.
func ColumnList(properties []*catalog.Property) string {
	return strings.Join(Each(properties, func(p *catalog.Property) string { return Name(p.Column) }), ", ")
}

func selectList(columns []string) string { return "  SELECT\n    " + strings.Join(columns, ",\n    ") }

// cases is the arms of a CASE.
type cases []string

func (c *cases) add(when, then string) { *c = append(*c, "WHEN "+when+" THEN "+then) }

func (c cases) sql() string { return "CASE\n      " + strings.Join(c, "\n      ") + "\n    END" }

// of is sql for arms whose conditions are values of the operand.
func (c cases) of(operand string) string {
	return "CASE " + operand + strings.TrimPrefix(c.sql(), "CASE")
}

// number is sql for arms that give integers, of which there may be none.
func (c cases) number() string {
	if len(c) == 0 {
		return "CAST(NULL AS INTEGER)"
	}
	return c.sql()
}

func anyOf(conditions []string) string {
	if len(conditions) == 0 {
		return "FALSE"
	}
	return "(" + strings.Join(conditions, "\n        OR ") + ")"
}
