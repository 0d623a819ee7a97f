package scaffold

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/depot/depot/dialect/postgres"
	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// fromTable drafts an object that is bound to a table. With a sample, which may be nil, it declares
// only the columns that the sample has, so that a load leaves the others alone.
// An error is a reason that can follow "because".
func (p *Project) fromTable(outline postgres.Outline, sample *Sample) (*draft, error) {
	switch {
	case outline.IsView:
		return nil, errors.New("it is a view")
	case len(outline.Key) == 0:
		return nil, errors.New("it has no primary key or unique index, so nothing identifies its rows: add one first")
	}
	d := &draft{kind: catalog.Object, table: qualified(outline.Name), action: txn.Action{Operation: txn.Upsert, Data: []byte("[]")}}
	if sample != nil {
		d.action = sample.action()
	}
	columns, err := p.chooseColumns(outline, sample)
	if err != nil {
		return nil, err
	}
	var selected []string
	for _, column := range columns {
		property := p.propertyOf(column.Name)
		d.properties = append(d.properties, value.Field{Name: property, Type: declarable(column.Type), Required: column.NotNull})
		selected = append(selected, quoted(column.Name))
		if sample != nil {
			sample.mapColumn(&d.action, property, sample.columns[sample.find(column.Name)].Name)
		}
	}
	for _, column := range outline.Key {
		d.key = append(d.key, p.propertyOf(column))
	}
	from := " FROM ONLY " // a table that inherits from this one has its own file
	if outline.IsPartitioned {
		from = " FROM "
	}
	d.query = "SELECT " + strings.Join(selected, ", ") + from + quoted(outline.Name.Schema) + "." + quoted(outline.Name.Name)
	return d, nil
}

func (p *Project) chooseColumns(outline postgres.Outline, sample *Sample) (chosen []planner.Column, err error) {
	// The key's names are taken first, so that a near namesake gives way to it.
	owners := map[string]string{}
	for _, column := range outline.Key {
		owners[binding.Fold(column)] = column
	}
	var decided []decision
	for _, column := range outline.Columns {
		isKey, owner := slices.Contains(outline.Key, column.Name), owners[binding.Fold(column.Name)]
		var reason string
		switch {
		case slices.Contains(outline.Generated, column.Name) && !isKey:
			reason = "the table generates it"
		case !canBeProperty(column.Name):
			reason = "a property cannot have such a name"
		case p.propertyOf(column.Name) == "":
			return nil, fmt.Errorf("the dataset's naming, %s, cannot give its column %s: draft it as a project of its own, without --add and with --config FOLDER/depot.yaml --dataset NAME",
				p.naming, txn.Quote(column.Name))
		case owner != "" && owner != column.Name:
			reason = "another has nearly the same name"
		case sample != nil && sample.find(column.Name) < 0:
			reason = "the sample lacks it"
		case !isKey && !p.options.AllColumns:
			reason = maintenanceOf(outline, column, sample != nil)
		}
		switch {
		case reason == "":
			chosen, owners[binding.Fold(column.Name)] = append(chosen, column), column.Name
			if !isKey && outline.Defaults[column.Name] != "" {
				decided = append(decided, decision{column.Name, "is loaded, not left to its default, because its values are data"})
			}
		case isKey:
			return nil, fmt.Errorf("the column %s is in its key, but %s", txn.Quote(column.Name), reason)
		case column.NotNull && !fills(outline, column.Name):
			decided = append(decided, decision{column.Name, "is left out, because " + reason + ". It is NOT NULL with no default, so new rows may be refused"})
		default:
			decided = append(decided, decision{column.Name, "is left to the table, because " + reason})
		}
	}
	for _, d := range decided {
		p.decide(outline.Name, d)
	}
	if sample != nil {
		for i, column := range sample.columns {
			if !slices.ContainsFunc(chosen, func(c planner.Column) bool { return sample.find(c.Name) == i }) {
				p.note("The sample's column %s is not loaded.", txn.Quote(column.Name))
			}
		}
	}
	return chosen, nil
}

func canBeProperty(column string) bool {
	return !strings.HasPrefix(column, "_") && binding.Fold(column) != "" && !strings.ContainsFunc(column, unicode.IsControl)
}

func needsExactNames(outline postgres.Outline) bool {
	return !outline.IsView && len(outline.Key) > 0 && slices.ContainsFunc(outline.Columns, func(c planner.Column) bool {
		return canBeProperty(c.Name) && catalog.LowerSnake.Render(c.Name) != c.Name
	})
}

// propertyOf is in camel case wherever the naming strategy gives the column back. It is empty if no name does.
func (p *Project) propertyOf(column string) string {
	for _, name := range []string{camelCase(words(column)), column} {
		if p.naming.Render(name) == column {
			return name
		}
	}
	return ""
}

func qualified(table catalog.TableName) string {
	return identifier(table.Schema) + "." + identifier(table.Name)
}

var bareIdentifier = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

func identifier(name string) string {
	if bareIdentifier.MatchString(name) {
		return name
	}
	return quoted(name)
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
