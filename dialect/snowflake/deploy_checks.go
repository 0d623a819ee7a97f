package snowflake

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/planner/migrate"
)

// checkAhead refuses a package that is sure to fail, while nothing has been changed.
func (s *session) checkAhead(ctx context.Context, dataset *catalog.Dataset, changes []migrate.Change, found inspection) error {
	changing := map[*catalog.Schema]bool{}
	for _, c := range changes {
		changing[c.Schema] = true
		if err := s.checkValues(ctx, c, found); err != nil {
			return err
		}
		if err := s.checkGovernance(ctx, c, found); err != nil {
			return err
		}
	}
	for _, schema := range dataset.Schemas {
		var err error
		switch {
		case schema.Bound:
			err = s.checkBound(ctx, schema)
		case schema.Kind == catalog.Procedure:
			err = checkProcedure(schema)
		case slices.ContainsFunc(schema.Uses, func(used *catalog.Schema) bool { return changing[used] || used.Dataset != dataset }):
			changing[schema] = true
		case changing[schema] || !found.IsCurrent():
			err = s.checkSQL(ctx, schema)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkValues makes sure that the stored rows have a value for a column that is to be required.
func (s *session) checkValues(ctx context.Context, c migrate.Change, found inspection) error {
	if c.Kind != migrate.AddColumn && c.Kind != migrate.RequireColumn || !c.Property.Required || c.OnHistory() || fillsDefault(c, found.Shape) {
		return nil
	}
	sql := "SELECT COUNT(*) FROM " + sqlgen.Table(c.Table)
	if column := c.Property.Column; c.Kind == migrate.RequireColumn {
		if slices.Contains(found.repairs, renameWider(c.Table, column)) {
			column = widerPrefix + column
		}
		sql += " WHERE " + sqlgen.Name(column) + " IS NULL"
	}
	lacking, err := s.text(ctx, sql)
	if err == nil && lacking != "0" {
		return migrate.LacksValues(c)
	}
	return err
}

// checkBound makes sure that a table which someone else made can take its schema's rows.
func (s *session) checkBound(ctx context.Context, schema *catalog.Schema) error {
	id := planner.RelationID{Schema: schema, Table: schema.Table}
	columns, err := s.describeTable(ctx, schema.Table)
	if err != nil {
		return migrate.About(schema, relationError(id, err))
	}
	return migrate.CheckBound(schema, columns, func(column planner.Column, p *catalog.Property) bool {
		converted, _ := syntax{}.Convert("p", p.Type, column.Type)
		never, _ := impossible(column.Type)
		return converted != never && nativeKinds[column.Native] != 0
	})
}

func (s *session) checkSQL(ctx context.Context, schemas ...*catalog.Schema) error {
	return migrate.CheckSQL(schemas, func(id planner.RelationID) ([]planner.Column, error) {
		columns, err := s.describe(ctx, id)
		return columns, classify(err)
	})
}

var (
	quotedText = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"[^"]*"|\$\$.*?\$\$`)
	// committing finds, at the start of a statement, the words that end a transaction. All DDL does.
	committing = regexp.MustCompile(`(?i)(?:^|;|\b(?:BEGIN|THEN|ELSE|DO|LOOP|REPEAT)\s)\s*(COMMIT|ROLLBACK|CREATE|ALTER|DROP|UNDROP|GRANT|REVOKE|COMMENT\s+ON)\b`)
)

// checkProcedure refuses SQL that would commit part of a transaction.
func checkProcedure(procedure *catalog.Schema) error {
	match := committing.FindStringSubmatch(quotedText.ReplaceAllString(sqlgen.UserSQL(syntax{}, procedure, nil), "''"))
	if match == nil {
		return nil
	}
	return txn.Errorf(txn.SQLError, "The procedure %s has %s in it, which on Snowflake would end the transaction half way: take it out",
		procedure.Name, strings.ToUpper(match[1]))
}
