package snowflake

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner/migrate"
)

// What is replaced loses its policies and tags, and they cannot be copied: a masking policy is for one type, and
// the copy would read masked values and miss hidden rows. GET_DDL shows them even to a role that has no rights on them.

const (
	columnProtection = `\b(?:(?:MASKING|PROJECTION) POLICY|PRIVACY DOMAIN)\b|\bWITH TAG \(`
	tableProtection  = `\b(?:ROW ACCESS|AGGREGATION|JOIN|PRIVACY|STORAGE LIFECYCLE) POLICY\b`
)

var (
	protectedTable = regexp.MustCompile(tableProtection)
	protectedView  = regexp.MustCompile(columnProtection + "|" + tableProtection + `|^(?i:create or replace secure\b)`)
)

// checkGovernance refuses a change that would expose what someone has protected.
func (s *session) checkGovernance(ctx context.Context, c migrate.Change, found inspection) error {
	switch {
	case c.Kind == migrate.PutView && found.Tables[c.Table].IsView:
		definition, err := s.definition(ctx, c.Table)
		if err == nil && protectedView.MatchString(definition) {
			return txn.Errorf(txn.InvalidRequest, "The view %s has to be replaced, but it is secure or has a policy or a tag, which would be lost: "+
				"drop it, deploy, and protect the new one", c.Table)
		}
		return err
	case replacesColumn(c):
		protected, err := s.isProtected(ctx, c.FromTable, c.From.Name)
		if err == nil && protected {
			return txn.Errorf(txn.InvalidRequest, "%s.%s can become %s only in a new column, but in %s a policy or a tag covers the old one: "+
				"add a new property instead, or replace the column yourself and deploy again", c.Schema.Name, c.Property.Name, c.Property.Type, c.Table)
		}
		return err
	}
	return nil
}

func (s *session) definition(ctx context.Context, table catalog.TableName) (string, error) {
	return s.text(ctx, "SELECT GET_DDL('TABLE', "+quote(sqlgen.Table(table))+")")
}

func (s *session) isProtected(ctx context.Context, table catalog.TableName, column string) (bool, error) {
	definition, err := s.definition(ctx, table)
	if err != nil {
		return false, err
	}
	// Each column has a line. The column may also be an argument of another's policy.
	name := `(?:^|[\s"(])` + regexp.QuoteMeta(column) + `[\s",)]`
	onColumn := regexp.MustCompile(fmt.Sprintf(`(?m)%s.*(?:%s)|\bUSING ?\(.*%[1]s`, name, columnProtection))
	if protectedTable.MatchString(definition) || onColumn.MatchString(definition) {
		return true, nil
	}
	// A tag that the column inherits can mask it too.
	tagged, err := s.texts(ctx, fmt.Sprintf("SELECT COLUMN_NAME FROM TABLE(%s.INFORMATION_SCHEMA.TAG_REFERENCES_ALL_COLUMNS(%s, 'TABLE'))",
		sqlgen.Name(table.Database), quote(sqlgen.Table(table))))
	return slices.ContainsFunc(tagged, func(row []string) bool { return row[0] == column }), err
}
