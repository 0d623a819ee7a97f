// Package deploycheck finds out, by reading alone, whether a migration would be refused.
package deploycheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/planner/migrate"
)

// Database is one session of an engine's.
type Database interface {
	// Texts streams a query of one column of text. It stops at yield's first error, and gives it.
	Texts(ctx context.Context, sql string, yield func(text string) error) error
	// Columns is none for a table that does not exist.
	Columns(ctx context.Context, table catalog.TableName) ([]planner.Column, error)
}

// Checker looks at a database as it is before a migration.
type Checker struct {
	Database Database
	Syntax   sqlgen.Syntax
}

// Values makes sure that the stored rows allow the changes. It gives all that do not, in one failure.
func (k Checker) Values(ctx context.Context, changes []migrate.Change) error {
	var refusals, refused []string
	for _, c := range changes {
		subject := fmt.Sprint(c.Kind, c.Schema.Name, c.From.Name, c.Index)
		if c.OnHistory() && slices.Contains(refused, subject) {
			continue
		}
		err := k.check(ctx, c, changes)
		if failure, ok := errors.AsType[*txn.Error](err); ok && failure.Code == txn.InvalidRequest {
			refusals, refused = append(refusals, failure.Message), append(refused, subject)
		} else if err != nil {
			return migrate.About(c.Schema, err)
		}
	}
	if len(refusals) > 0 {
		return txn.Errorf(txn.InvalidRequest, "%s", strings.Join(refusals, "\n"))
	}
	return nil
}

func (k Checker) check(ctx context.Context, c migrate.Change, all []migrate.Change) error {
	table := sqlgen.Table(c.FromTable)
	lacksValues := func(string) error { return migrate.LacksValues(c) }
	switch {
	case c.NeedsCheck:
		if err := k.conversion(ctx, c); err != nil {
			return err
		}
		if err := k.deletions(ctx, c, all); err != nil {
			return err
		}
		return k.merges(ctx, c)
	case c.Kind == migrate.RequireColumn:
		return k.Database.Texts(ctx, "SELECT '' FROM "+table+" WHERE "+sqlgen.Name(c.From.Name)+" IS NULL LIMIT 1", lacksValues)
	case c.Kind == migrate.AddColumn && c.Property.Required && c.Property.Fill.State != value.Present && !c.OnHistory():
		return k.Database.Texts(ctx, "SELECT '' FROM "+table+" LIMIT 1", lacksValues)
	case c.Kind == migrate.CreateIndex && c.Index.Unique:
		return k.repeats(ctx, c)
	}
	return nil
}

// repeats leaves out a column that is being added, since all rows get one value in it, or else null, which repeats nothing.
func (k Checker) repeats(ctx context.Context, c migrate.Change) error {
	stored, err := k.Database.Columns(ctx, c.FromTable)
	filled := slices.DeleteFunc(c.Schema.Columns(), func(p *catalog.Property) bool {
		isStored := slices.Contains(c.Stored, p.Column) || slices.Contains(c.Stored, p.RenamedFrom)
		return isStored || p.Fill.State != value.Present || !slices.Contains(c.Index.Columns, p.Column)
	})
	if err != nil || len(stored) == 0 || len(c.Stored)+len(filled) < len(c.Index.Columns) {
		return err
	}
	texts, present, groups := []string{"''"}, []string{"TRUE"}, ""
	if columns := sqlgen.Each(c.Stored, sqlgen.Name); len(columns) > 0 {
		texts = sqlgen.Each(columns, func(column string) string { return "CAST(" + column + " AS VARCHAR)" })
		present = sqlgen.Each(columns, func(column string) string { return column + " IS NOT NULL" })
		groups = " GROUP BY " + strings.Join(columns, ", ")
	}
	sql := fmt.Sprintf("SELECT %s FROM %s WHERE %s%s HAVING COUNT(*) > 1 LIMIT 1", strings.Join(texts, " || ', ' || "), sqlgen.Table(c.FromTable), strings.Join(present, " AND "), groups)
	return k.Database.Texts(ctx, sql, func(repeated string) error {
		return txn.Errorf(txn.InvalidRequest, "%s cannot have %s, since several stored rows have %s: change or delete all but one", c.Schema.Name, c.Index, txn.Quote(repeated))
	})
}
