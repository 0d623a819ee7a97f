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
		if source == nil || !writesBound && sharedReads(plan) < 2 {
			continue
		}
		for _, table := range foreignTables(source.RelationID) {
			if _, asked := facts.views[table]; !asked {
				facts.views[table], err = s.isView(ctx, table)
			}
			if isMissing(err) && table != source.Table {
				facts.views[table], err = true, nil // A view can read what the role may not see.
			} else if err != nil {
				return facts, relationError(source.RelationID, err)
			}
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

// foreignTables gives the relation's own table if that is foreign, and otherwise the bound ones that its SQL uses.
func foreignTables(relation planner.RelationID) (tables []catalog.TableName) {
	if isForeign(relation.Schema) {
		return []catalog.TableName{relation.Table}
	}
	for _, fragment := range relation.Schema.SQL {
		if used := fragment.Schema; used != nil {
			tables = append(tables, foreignTables(planner.RelationID{Schema: used, Table: used.Table})...)
		}
	}
	return tables
}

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
	return relation.Table == table || f.views[relation.Table] || dialect.RunsUserSQL(relation) && f.mayRead(relation.Schema, table)
}

// mayRead reports whether a query or a view may read the table. What its SQL names by itself may be a view of anything.
func (f tableFacts) mayRead(schema *catalog.Schema, table catalog.TableName) bool {
	return namesSource(schema.SQL) || slices.ContainsFunc(schema.SQL, func(part catalog.Fragment) bool {
		used := part.Schema
		return mentions(part.Text, table) || used != nil && (f.views[used.Table] || used.Table == table || f.mayRead(used, table))
	})
}

// In these, a NUL stands for a schema of `using`.
var (
	namedSource  = regexp.MustCompile(`(?i)\b(from|join)([\s(]+[^\s(\x00]|")`)
	fromList     = regexp.MustCompile(`(?is)\x00.*?(\b(where|group|order|having|qualify|select)\b|$)`)
	listedSource = regexp.MustCompile(`,\s*[^\s\x00]`)
	brackets     = regexp.MustCompile(`\([^()\x00]*\)`)
)

// namesSource reports whether the SQL may read something that is not in its `using`.
func namesSource(fragments []catalog.Fragment) bool {
	sql := strings.Join(sqlgen.Each(fragments, func(f catalog.Fragment) string {
		if f.Schema != nil {
			return "\x00"
		}
		return f.Text + f.Argument
	}), "")
	return namedSource.MatchString(sql) ||
		slices.ContainsFunc(fromList.FindAllString(brackets.ReplaceAllString(sql, "()"), -1), listedSource.MatchString)
}

var indirectCall = regexp.MustCompile(`(?i)\b(call|execute|identifier)\b`)

// mayWrite reports whether a procedure may write the table.
func mayWrite(procedure *catalog.Schema, table catalog.TableName) bool {
	sql := sqlgen.UserSQL(syntax{}, procedure, nil)
	return indirectCall.MatchString(sql) || mentions(sql, table)
}

func mentions(sql string, table catalog.TableName) bool {
	return strings.Contains(strings.ToUpper(sql), strings.ToUpper(strings.ReplaceAll(table.Name, `"`, `""`)))
}
