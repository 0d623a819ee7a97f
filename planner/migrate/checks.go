package migrate

import (
	"errors"
	"slices"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// CheckSQL has the database describe each query and view among the schemas, so that a mistake shows now and not in the night.
func CheckSQL(schemas []*catalog.Schema, describe func(planner.RelationID) ([]planner.Column, error)) error {
	for _, schema := range schemas {
		if schema.Kind != catalog.Query && schema.Kind != catalog.View {
			continue
		}
		id := planner.RelationID{Schema: schema}
		columns, err := describe(id)
		if err != nil {
			return About(schema, err)
		} else if err := planner.CheckColumns(id, columns); err != nil {
			return err
		}
	}
	return nil
}

// CheckBound makes sure that a bound table has, for each property, a column that holds values of its type.
func CheckBound(schema *catalog.Schema, columns []planner.Column, holds func(planner.Column, *catalog.Property) bool) error {
	if err := planner.CheckColumns(planner.RelationID{Schema: schema, Table: schema.Table}, columns); err != nil {
		return err
	}
	for _, p := range schema.Properties {
		column := columns[slices.IndexFunc(columns, func(c planner.Column) bool { return c.Name == p.Column })]
		if !holds(column, p) {
			return txn.Errorf(txn.InvalidRequest, "%s.%s is declared as %s, which the column's type %s cannot hold", schema.Name, p.Name, p.Type, column.Native)
		}
	}
	return nil
}

// About starts a failure's message with the schema that it concerns.
func About(schema *catalog.Schema, err error) error {
	if failure, ok := errors.AsType[*txn.Error](err); ok {
		failure.Message = schema.Name + ": " + failure.Message
	}
	return err
}

// LacksValues is the failure for a change that requires a property of rows that do not have it.
func LacksValues(c Change) error {
	return txn.Errorf(txn.InvalidRequest, "%s.%s is required, and rows that are already stored have no value for it: "+
		"deploy it as optional and fill it first or, if it is new, give it a default", c.Schema.Name, c.Property.Name)
}
