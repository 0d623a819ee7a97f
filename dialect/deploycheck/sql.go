package deploycheck

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/planner/migrate"
)

// AsDeployed gives the dataset's views and queries in a form that can be described before anything is deployed: a CTE
// with the package's columns takes the place of each view that they use, and of each table that does not have those yet.
// It leaves out any that needs a missing table or sequence in some other way.
func (k Checker) AsDeployed(ctx context.Context, dataset *catalog.Dataset) (schemas []*catalog.Schema, err error) {
	known := map[*catalog.Schema][]planner.Column{}
	for _, s := range dataset.Schemas {
		if s.Kind != catalog.View && s.Kind != catalog.Query {
			continue
		}
		r := &rewriter{Checker: k, known: known, names: map[*catalog.Schema]string{}}
		rewritten := r.schema(ctx, s)
		if r.err != nil {
			return nil, migrate.About(s, r.err)
		}
		if len(r.ctes) > 0 {
			rewritten.SQL = slices.Concat(catalog.Template{{Text: sqlgen.With(r.ctes...) + "\nSELECT * FROM ("}}, rewritten.SQL, catalog.Template{{Text: ") AS r"}})
		}
		if !r.isBeyondReach {
			schemas = append(schemas, rewritten)
		}
	}
	return schemas, nil
}

// rewriter rewrites the SQL of one schema, and of those that it uses.
type rewriter struct {
	Checker
	known map[*catalog.Schema][]planner.Column
	names map[*catalog.Schema]string
	ctes  []sqlgen.CTE

	isBeyondReach bool
	err           error
}

func (r *rewriter) schema(ctx context.Context, s *catalog.Schema) *catalog.Schema {
	rewritten := new(*s)
	rewritten.SQL = slices.Clone(s.SQL)
	for i, fragment := range s.SQL {
		for _, other := range s.Dataset.Schemas {
			isNamed := other != s && len(other.MadeTables()) > 0 && strings.Contains(strings.ToLower(fragment.Text), strings.ToLower(other.Table.Name))
			r.isBeyondReach = r.isBeyondReach || isNamed && !slices.Contains(s.Uses, other) && !r.isDeployed(ctx, other)
		}
		if fragment.Schema != nil {
			rewritten.SQL[i].Schema = r.use(ctx, fragment.Schema)
		}
	}
	return rewritten
}

func (r *rewriter) use(ctx context.Context, used *catalog.Schema) *catalog.Schema {
	switch {
	case used.Kind == catalog.Query:
		return r.schema(ctx, used)
	case used.Kind == catalog.Sequence:
		r.isBeyondReach = true
		return used
	case used.Bound || r.isDeployed(ctx, used):
		return used
	case r.names[used] != "":
	case used.Owned():
		r.define(used, r.emptyTable(used))
	default:
		r.define(used, sqlgen.UserSQL(r.Syntax, r.schema(ctx, used), nil))
	}
	return &catalog.Schema{Table: catalog.TableName{Name: r.names[used]}}
}

// define keeps the table's name where it can, since the SQL may qualify columns with it.
func (r *rewriter) define(s *catalog.Schema, sql string) {
	name := s.Table.Name
	if slices.ContainsFunc(r.ctes, func(cte sqlgen.CTE) bool { return cte.Name == sqlgen.Name(name) }) {
		name = fmt.Sprint("_table_", len(r.ctes))
	}
	r.names[s], r.ctes = name, append(r.ctes, sqlgen.CTE{Name: sqlgen.Name(name), SQL: sql})
}

// isDeployed reports whether the schema has a table with all of its columns.
func (r *rewriter) isDeployed(ctx context.Context, s *catalog.Schema) bool {
	if !s.Owned() || r.err != nil {
		return false
	}
	if _, asked := r.known[s]; !asked {
		r.known[s], r.err = r.Database.Columns(ctx, s.Table)
	}
	return !slices.ContainsFunc(s.Columns(), func(p *catalog.Property) bool {
		return !slices.ContainsFunc(r.known[s], func(c planner.Column) bool {
			return c.Name == p.Column && (migrate.IsStoredAs(p.Type, c.Type) || p.Type.Kind == value.Integer && c.Type.Kind.Numeric() && c.Type.Precision > 0 && c.Type.Scale == 0)
		})
	})
}

// emptyTable has the columns of removed properties too, since those stay.
func (r *rewriter) emptyTable(s *catalog.Schema) string {
	null := func(t value.Type, column string) string {
		return r.Syntax.Literal(t, value.Value{State: value.Null}) + " AS " + sqlgen.Name(column)
	}
	columns := sqlgen.Each(s.Columns(), func(p *catalog.Property) string { return null(p.Type, p.Column) })
	for _, c := range r.known[s] {
		if !slices.ContainsFunc(s.Columns(), func(p *catalog.Property) bool { return p.Column == c.Name || p.RenamedFrom == c.Name }) {
			columns = append(columns, null(c.Type, c.Name))
		}
	}
	return "SELECT " + strings.Join(columns, ", ")
}
