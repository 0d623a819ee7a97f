package snowflake

import (
	"context"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// Describe implements dialect.Inspector.
func (e *Engine) Describe(ctx context.Context, relation planner.RelationID) (columns []planner.Column, err error) {
	var database string
	if relation.Schema != nil {
		database = relation.Schema.Dataset.SQLName
	}
	err = e.borrow(ctx, database, func(ctx context.Context, s *session) error {
		columns, err = s.describe(ctx, relation)
		return err
	})
	if isMissing(err) && relation.IsQuery() {
		if lag := e.Check(ctx, relation.Schema.Dataset); lag != nil {
			return nil, lag
		}
	}
	return columns, relationError(relation, err)
}

// relationError is classify for a statement that reads the relation.
func relationError(relation planner.RelationID, err error) error {
	switch schema := relation.Schema; {
	case !isMissing(err) || relation.IsQuery():
		return classify(err)
	case schema != nil && !schema.Bound:
		return dialect.NotDeployed(schema.Dataset)
	}
	return txn.Errorf(txn.SourceNotFound, "There is no table or view %s that the executor's role may see. "+
		"Names fold to upper case unless they are in double quotes", relation.Table)
}

func (s *session) describe(ctx context.Context, relation planner.RelationID) ([]planner.Column, error) {
	if !relation.IsQuery() {
		return s.describeTable(ctx, relation.Table)
	}
	if err := s.exec(ctx, "SELECT * FROM ("+sqlgen.UserSQL(syntax{}, relation.Schema, nil)+") AS r LIMIT 0"); err != nil {
		return nil, err
	}
	return s.columns(ctx, "DESCRIBE RESULT LAST_QUERY_ID()")
}

// describeTable describes a view too.
func (s *session) describeTable(ctx context.Context, table catalog.TableName) ([]planner.Column, error) {
	return s.columns(ctx, "DESCRIBE TABLE "+sqlgen.Table(table))
}

func (s *session) columns(ctx context.Context, describe string) ([]planner.Column, error) {
	rows, err := s.texts(ctx, describe)
	return sqlgen.Each(rows, describedColumn), err
}

// The places in a row of DESCRIBE.
const describedName, describedType, describedNullable, describedComment = 0, 1, 3, 9

func describedColumn(row []string) planner.Column {
	column := describeType(row[describedType])
	column.Name, column.NotNull = row[describedName], row[describedNullable] == "N"
	return column
}
