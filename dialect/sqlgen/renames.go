package sqlgen

import (
	"fmt"

	"github.com/depot/depot/internal/catalog"
)

// RenameSchema moves what Depot's own tables hold under a schema's former name.
func RenameSchema(syntax Syntax, schema *catalog.Schema, former string) []string {
	return Each([]OwnTable{Rejects, Commits, Deletions}, func(table OwnTable) string {
		return fmt.Sprintf("UPDATE %s SET target = %s WHERE target = %s", syntax.Own(schema.Dataset, table), textLiteral(syntax, schema.Name), textLiteral(syntax, former))
	})
}

// RenameColumn is the same on every engine.
func RenameColumn(table catalog.TableName, from, to string) string {
	return "ALTER TABLE " + Table(table) + " RENAME COLUMN " + Name(from) + " TO " + Name(to)
}
