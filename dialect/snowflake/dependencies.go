package snowflake

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// tableFacts is what isolation needs to know of tables that Depot did not make. The zero value takes them for
// plain tables with only their declared columns.
type tableFacts struct {
	views   map[catalog.TableName]bool
	columns map[catalog.TableName][]planner.Column
}

// inspectTables asks only what can make a difference to the plan.
func (s *session) inspectTables(ctx context.Context, plan *planner.Plan) (facts tableFacts, err error) {
	facts = tableFacts{map[catalog.TableName]bool{}, map[catalog.TableName][]planner.Column{}}
	writesBound := slices.ContainsFunc(plan.Written, func(schema *catalog.Schema) bool { return schema.Bound })
	for _, step := range plan.Steps {
		source := step.LocalSource()
		if source == nil || !isForeign(source.Schema) || !writesBound && sharedReads(plan) < 2 {
			continue
		}
		if _, asked := facts.views[source.Table]; !asked {
			facts.views[source.Table], err = s.isView(ctx, source.Table)
		}
		if err != nil {
			return facts, relationError(source.RelationID, err)
		}
	}
	for _, w := range watchedTables(plan, facts) {
		facts.columns[w.Target.Table], err = s.describeTable(ctx, w.Target.Table)
		if err != nil {
			return facts, relationError(w.Target.RelationID, err)
		}
	}
	return facts, nil
}

func (s *session) isView(ctx context.Context, table catalog.TableName) (bool, error) {
	tables, err := s.text(ctx, fmt.Sprintf("SELECT COUNT(*) FROM %s.INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = %s AND TABLE_NAME = %s AND TABLE_TYPE = 'BASE TABLE'",
		sqlgen.Name(table.Database), quote(table.Schema), quote(table.Name)))
	return tables == "0", err
}

func (f tableFacts) columnsOf(relation *planner.Relation) []planner.Column {
	if columns := f.columns[relation.Table]; len(columns) > 0 {
		return columns
	}
	return sqlgen.Each(relation.Schema.Columns(), func(p *catalog.Property) planner.Column { return relation.Columns[p.Name] })
}

// isForeign is true of a table or view that Depot did not make. It has no schema if a request names it by its address.
func isForeign(schema *catalog.Schema) bool { return schema == nil || schema.Bound }

// isManaged is true of a table that Depot made.
func isManaged(relation *planner.Relation) bool {
	return !isForeign(relation.Schema) && !dialect.RunsUserSQL(relation)
}

// mayShowAny reports whether the steps may change what the relation shows.
func (f tableFacts) mayShowAny(relation *planner.Relation, steps []planner.Step) bool {
	return slices.ContainsFunc(steps, func(step planner.Step) bool {
		if step.Call != nil {
			return dialect.RunsUserSQL(relation) || f.views[relation.Table] || mayWrite(step.Call.Procedure, relation.Table)
		}
		return step.Write != nil && slices.ContainsFunc(tablesOf(step.Write.Target.Schema), func(table catalog.TableName) bool { return f.mayShow(relation, table) })
	})
}

func tablesOf(schema *catalog.Schema) []catalog.TableName {
	if schema.History != nil {
		return []catalog.TableName{schema.Table, *schema.History}
	}
	return []catalog.TableName{schema.Table}
}

// mayShow is false only if the relation certainly does not depend on the table.
func (f tableFacts) mayShow(relation *planner.Relation, table catalog.TableName) bool {
	return relation.Table == table || f.views[relation.Table] || dialect.RunsUserSQL(relation) && mayRead(relation.Schema, table)
}

var (
	namedSource  = regexp.MustCompile(`(?i)\b(from|join)[\s(]+[^\s(]`)
	indirectCall = regexp.MustCompile(`(?i)\b(call|execute|identifier)\b`)
)

// mayRead reports whether a query or a view may read the table. What its SQL names by itself, or binds, may be a view of anything.
func mayRead(schema *catalog.Schema, table catalog.TableName) bool {
	return slices.ContainsFunc(schema.SQL, func(f catalog.Fragment) bool {
		return namedSource.MatchString(f.Text) || mentions(f.Text, table) ||
			f.Schema != nil && (f.Schema.Bound || f.Schema.Table == table || mayRead(f.Schema, table))
	})
}

// mayWrite reports whether a procedure may write the table.
func mayWrite(procedure *catalog.Schema, table catalog.TableName) bool {
	sql := sqlgen.UserSQL(syntax{}, procedure, nil)
	return indirectCall.MatchString(sql) || mentions(sql, table)
}

func mentions(sql string, table catalog.TableName) bool {
	return strings.Contains(strings.ToUpper(sql), strings.ToUpper(strings.ReplaceAll(table.Name, `"`, `""`)))
}
