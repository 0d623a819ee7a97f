package sqlgen

import (
	"fmt"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// UserSQL is a query's, a view's or a procedure's SQL with its placeholders filled. An argument that is not
// given is null, which is enough to describe a query.
func UserSQL(syntax Syntax, schema *catalog.Schema, arguments map[string]*expr.Node) string {
	var sql strings.Builder
	for _, fragment := range schema.SQL {
		sql.WriteString(fragment.Text)
		if used := fragment.Schema; used != nil && used.Kind == catalog.Query {
			sql.WriteString("(" + UserSQL(syntax, used, nil) + ")")
		} else if used != nil {
			sql.WriteString(Table(used.Table))
		}
		for _, declared := range schema.Arguments {
			if declared.Name != fragment.Argument {
				continue
			}
			v := value.Value{State: value.Null}
			if given := arguments[declared.Name]; given != nil {
				v = given.Value
			}
			// The spaces keep the literal from joining what the user wrote next to it.
			sql.WriteString(" " + syntax.Literal(declared.Type, v) + " ")
		}
	}
	return sql.String()
}

// From is the relation as an item of a FROM clause, without an alias.
func From(syntax Syntax, relation *planner.Relation) string {
	if relation.FromHistory != nil {
		return "(" + newHistoryRead(syntax, relation).sql() + ")"
	}
	if relation.IsQuery() {
		return "(" + UserSQL(syntax, relation.Schema, relation.Arguments) + ")"
	}
	return Table(relation.Table)
}

// filter renders a condition on a relation's rows, which have the alias.
func filter(syntax Syntax, relation *planner.Relation, alias string, condition *expr.Node) string {
	return expressions{syntax: syntax, property: func(n *expr.Node) string {
		column := relation.Columns[n.Name]
		sql := alias + "." + Name(column.Name)
		if column.Native != "" {
			sql, _ = syntax.Convert(syntax.Read(sql, column), column.Type, n.Type)
		}
		return sql
	}}.sql(condition)
}

// reading is how one field comes out of a relation that has the alias r.
type reading struct {
	value string
	// had is true where the relation has a value. It is empty if every value fits the field.
	had string
	// text is the relation's value as text, whether or not it fits.
	text string
}

func read(syntax Syntax, field planner.Field) reading {
	if field.From == nil {
		return reading{value: syntax.Literal(field.Type, value.Value{State: value.Null}), text: "CAST(NULL AS VARCHAR)"}
	}
	raw := syntax.Read("r."+Name(field.From.Name), *field.From)
	converted, canFail := syntax.Convert(raw, field.From.Type, field.Type)
	r := reading{value: converted, text: AsText(syntax, raw, field.From.Type)}
	if canFail {
		r.had = raw + " IS NOT NULL"
	}
	return r
}

// Source is what follows FROM in a query of the relation's rows, which have the alias r.
func Source(syntax Syntax, relation *planner.Relation) string {
	return Filtered(syntax, relation, From(syntax, relation))
}

// Filtered is Source for an item of a FROM clause that stands for the relation.
func Filtered(syntax Syntax, relation *planner.Relation, item string) string {
	if relation.Filter == nil {
		return item + " AS r"
	}
	return item + " AS r\n  WHERE " + filter(syntax, relation, "r", relation.Filter)
}

// Select reads an input's relation: a column for each field, and then _cast_failure, which is the index of a field whose value
// does not fit, or null. If the input yields faults, _bad_row follows, with such a row as value.Fault has it.
func Select(syntax Syntax, input *planner.Input) string {
	return SelectFrom(syntax, input, Source(syntax, input.Relation))
}

// SelectFrom is Select from something that stands for the relation's Source.
func SelectFrom(syntax Syntax, input *planner.Input, source string) string {
	var columns []string
	var members []member
	var identifying, others cases
	marked := isMarked(syntax, input, false, func(field planner.Field) string { return read(syntax, field).value })
	for i, field := range input.Fields {
		r := read(syntax, field)
		columns = append(columns, r.value+" AS "+Name(field.Name))
		if !field.IsImpliedMarker() {
			members = append(members, member{field.Source, r.text})
		}
		switch {
		case r.had == "":
		case field.Identifies:
			identifying.add(r.had+" AND "+r.value+" IS NULL", fmt.Sprint(i))
		case field.IsReadInDeletions():
			others.add(r.had+" AND "+r.value+" IS NULL", fmt.Sprint(i))
		default:
			others.add(r.had+" AND "+r.value+" IS NULL"+" AND NOT "+marked, fmt.Sprint(i))
		}
	}
	castFailure := append(identifying, others...).number()
	columns = append(columns, castFailure+" AS _cast_failure")
	if input.YieldsFaults {
		columns = append(columns, "CASE WHEN "+castFailure+" IS NOT NULL THEN "+jsonObject(syntax, members)+" END AS _bad_row")
	}
	return selectList(columns) + "\n  FROM " + source
}

// isMarked is true of a row that deletes. valueOf renders one of its fields. normalized is as in Options.
func isMarked(syntax Syntax, input *planner.Input, normalized bool, valueOf func(planner.Field) string) string {
	var conditions []string
	for _, field := range input.Fields {
		switch {
		case field.IsImpliedMarker() && field.Identifies && normalized:
			conditions = append(conditions, valueOf(field))
		case field.IsMarker() && field.Identifies:
			conditions = append(conditions, "COALESCE("+valueOf(field)+", FALSE)")
		case len(field.DeletesIf) > 0:
			texts := Each(field.DeletesIf, func(text string) string { return textLiteral(syntax, text) })
			conditions = append(conditions, "COALESCE("+valueOf(field)+" IN ("+strings.Join(texts, ", ")+"), FALSE)")
		case field.DeletesIf != nil:
			conditions = append(conditions, "COALESCE(TRIM("+valueOf(field)+") <> '', FALSE)")
		}
	}
	if len(conditions) == 1 {
		return conditions[0]
	}
	return anyOf(conditions)
}

// Sorted is Select with equal values of the fields at the given positions together.
func Sorted(syntax Syntax, input *planner.Input, orderBy []int) string {
	if len(orderBy) == 0 {
		return Select(syntax, input)
	}
	return "  SELECT * FROM (\n" + Select(syntax, input) + "\n  ) AS s" + OrderBy(syntax, input, orderBy)
}

// OrderBy is the clause that sorts a Select with the alias s, or nothing.
func OrderBy(syntax Syntax, input *planner.Input, positions []int) string {
	if len(positions) == 0 {
		return ""
	}
	return "\n  ORDER BY " + strings.Join(Each(positions, func(position int) string {
		field := input.Fields[position]
		if field.Type.Kind.Textual() {
			return syntax.Bytewise("s." + Name(field.Name))
		}
		return "s." + Name(field.Name)
	}), ", ")
}
