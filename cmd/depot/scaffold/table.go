package scaffold

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/depot/depot/dialect/postgres"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// FromTable drafts an object that is bound to a table. With a sample, which may be nil, it declares
// only the columns that the sample has, so that a load leaves the others alone.
func FromTable(ctx context.Context, engine *postgres.Engine, table string, sample *Sample) (*Project, error) {
	name, err := (&catalog.Dataset{Location: &catalog.Location{Engine: catalog.Postgres}}).ParseTable(table)
	if err != nil {
		return nil, txn.Errorf(txn.InvalidRequest, "--table is not a table name: %v", err)
	}
	outline, err := engine.Outline(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(outline.Key) == 0 {
		return nil, txn.Errorf(txn.InvalidRequest, "%s has no primary key or unique index, so nothing identifies its rows: add one", outline.Name)
	}
	p := &Project{Schema: schemaName(name.Name), kind: catalog.Object, table: identifier(outline.Name.Schema) + "." + identifier(name.Name)}
	if sample != nil {
		p.action = sample.action()
		p.note("The request writes the sample's rows to %s.", outline.Name)
	} else {
		p.action = txn.Action{Operation: txn.Upsert, Data: []byte("[]")}
		p.note("The request has no rows yet, so it changes nothing. Add some to data, or put locationUri and format in its place.")
	}
	columns, err := p.chooseColumns(outline, sample)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(columns, func(c planner.Column) bool { return catalog.LowerSnake.Render(c.Name) != c.Name }) {
		p.naming = catalog.AsSpecified
	}
	for _, column := range columns {
		property := p.propertyOf(column.Name)
		p.properties = append(p.properties, value.Field{Name: property, Type: declarable(column.Type), Required: column.NotNull})
		if sample != nil {
			sample.mapColumn(&p.action, property, sample.columns[sample.find(column.Name)].Name)
		}
	}
	for _, column := range outline.Key {
		p.key = append(p.key, p.propertyOf(column))
	}
	return p, nil
}

func (p *Project) chooseColumns(outline postgres.Outline, sample *Sample) (chosen []planner.Column, err error) {
	taken := map[string]bool{}
	for _, column := range outline.Columns {
		isKey := slices.Contains(outline.Key, column.Name)
		var reason string
		switch {
		case slices.Contains(outline.Generated, column.Name) && !isKey:
			reason = "the table generates it"
		case strings.HasPrefix(column.Name, "_") || folded(column.Name) == "":
			reason = "a property cannot have such a name"
		case taken[folded(column.Name)]:
			reason = "another has nearly the same name"
		case sample != nil && sample.find(column.Name) < 0:
			reason = "the sample lacks it"
		default:
			chosen, taken[folded(column.Name)] = append(chosen, column), true
			continue
		}
		if isKey {
			return nil, txn.Errorf(txn.InvalidRequest, "The column %s is in the key of %s, but %s", txn.Quote(column.Name), outline.Name, reason)
		}
		p.note("The column %s is left to the table, because %s.", txn.Quote(column.Name), reason)
	}
	if sample != nil {
		for _, column := range sample.columns {
			if !taken[folded(column.Name)] {
				p.note("The sample's column %s is not loaded.", txn.Quote(column.Name))
			}
		}
	}
	return chosen, nil
}

// propertyOf is in camel case wherever the naming strategy gives the column back.
func (p *Project) propertyOf(column string) string {
	if camel := camelCase(words(column)); p.naming != catalog.AsSpecified && catalog.LowerSnake.Render(camel) == column {
		return camel
	}
	return column
}

var bareIdentifier = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

func identifier(name string) string {
	if bareIdentifier.MatchString(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
