package snowflake

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/depot/depot/dialect/deploycheck"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/planner/migrate"
)

// checkAhead refuses a package that is sure to fail, while nothing has been changed.
func (s *session) checkAhead(ctx context.Context, dataset *catalog.Dataset, m migration) error {
	var onRows []migrate.Change
	for _, c := range m.changes {
		if err := s.checkGovernance(ctx, c, m.inspection); err != nil {
			return err
		}
		if slices.Contains(m.repairs, renameWider(c.FromTable, c.From.Name)) {
			c.From.Name = widerPrefix + c.From.Name
		}
		if c.Kind != migrate.RequireColumn || !fillsDefault(c.Schema, c.Property, m.Shape) {
			onRows = append(onRows, c)
		}
	}
	checker := deploycheck.Checker{Database: s, Syntax: syntax{}}
	if err := checker.Values(ctx, onRows); err != nil {
		return err
	}
	for _, schema := range dataset.Schemas {
		var err error
		if schema.Bound {
			err = s.checkBound(ctx, schema)
		} else if schema.Kind == catalog.Procedure {
			err = checkProcedure(schema)
		}
		if err != nil {
			return err
		}
	}
	if m.IsCurrent() && len(m.changes) == 0 {
		return nil
	}
	schemas, err := checker.AsDeployed(ctx, dataset)
	if err != nil {
		return err
	}
	return s.checkSQL(ctx, schemas...)
}

// Texts implements deploycheck.Database.
func (s *session) Texts(ctx context.Context, sql string, yield func(string) error) error {
	for row, err := range s.rows(ctx, sql) {
		if err != nil {
			return classify(err)
		}
		if err := yield(textOf(row[0])); err != nil {
			return err
		}
	}
	return nil
}

// Columns implements deploycheck.Database.
func (s *session) Columns(ctx context.Context, table catalog.TableName) ([]planner.Column, error) {
	columns, err := s.describeTable(ctx, table)
	if isMissing(err) {
		return nil, nil
	}
	return columns, classify(err)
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
