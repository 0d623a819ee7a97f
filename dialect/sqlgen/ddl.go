package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner/migrate"
)

// CreateTable renders a schema's table, or its history, with its primary key. define renders one column.
// History requires no property, since its deletions may have no values.
func CreateTable(c migrate.Change, define func(p *catalog.Property, notNull bool) string) string {
	s := c.Schema
	columns, key := s.Columns(), s.Key
	if c.OnHistory() {
		columns, key = s.HistoryColumns(), s.System[:2]
	}
	lines := Each(columns, func(p *catalog.Property) string {
		isHistoryValue := c.OnHistory() && slices.Contains(s.Properties, p)
		return define(p, p.Required && !isHistoryValue)
	})
	if len(key) > 0 {
		lines = append(lines, "PRIMARY KEY ("+ColumnList(key)+")")
	}
	return "CREATE TABLE " + Table(c.Table) + " (\n  " + strings.Join(lines, ",\n  ") + "\n)"
}

// RenameSchema moves what Depot's own tables hold under a schema's former name.
func RenameSchema(syntax Syntax, schema *catalog.Schema, former string) []string {
	return Each([]OwnTable{Rejects, Commits, Deletions}, func(table OwnTable) string {
		return fmt.Sprintf("UPDATE %s SET target = %s WHERE target = %s", Table(syntax.Own(schema.Dataset, table)), textLiteral(syntax, schema.Name), textLiteral(syntax, former))
	})
}

// RenameProperty is RenameColumn for one of a schema's tables, and for what Depot's own hold under the column's name.
func RenameProperty(syntax Syntax, c migrate.Change) []string {
	rename := RenameColumn(c.Table, c.From.Name, c.Property.Column)
	if c.OnHistory() || !c.Schema.Versioned() {
		return []string{rename}
	}
	return []string{renameOrderColumn(syntax, c.Schema, c.From.Name, c.Property.Column), rename}
}

// RenameColumn is the same on every engine.
func RenameColumn(table catalog.TableName, from, to string) string {
	return "ALTER TABLE " + Table(table) + " RENAME COLUMN " + Name(from) + " TO " + Name(to)
}
