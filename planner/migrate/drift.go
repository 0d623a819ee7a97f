package migrate

import (
	"fmt"
	"slices"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// Drift is one way in which a table differs from what its deployment left.
type Drift struct {
	Detail string
	// Harmless is true if loads work all the same.
	Harmless bool
}

// FindDrift is for a database whose last deployment is of the dataset's package. isOwnType says whether a column has
// exactly the native type that Depot gives the property.
func FindDrift(dataset *catalog.Dataset, deployed Deployed, isOwnType func(planner.Column, *catalog.Property) bool) (drifts []Drift) {
	add := func(harmless bool, format string, args ...any) {
		drifts = append(drifts, Drift{fmt.Sprintf(format, args...), harmless})
	}
	for _, s := range dataset.Schemas {
		for _, name := range s.MadeTables() {
			table, exists := deployed.Tables[name]
			if !exists {
				add(false, "%s is gone", name)
			} else if s.Owned() {
				drifts = append(drifts, columnDrift(s, name, table, deployed.Shape[s.Name], isOwnType)...)
			}
		}
		m := migration{}
		m.indexes(s, deployed.Tables[s.Table])
		for _, c := range m.changes {
			if c.Kind == CreateIndex {
				add(!c.Index.Unique, "%s lacks %s", s.Table, c.Index)
			}
		}
	}
	return drifts
}

func columnDrift(s *catalog.Schema, name catalog.TableName, table Table, last SchemaShape, isOwnType func(planner.Column, *catalog.Property) bool) (drifts []Drift) {
	add := func(harmless bool, format string, args ...any) {
		drifts = append(drifts, Drift{name.String() + " " + fmt.Sprintf(format, args...), harmless})
	}
	wanted := s.Columns()
	if name != s.Table {
		wanted = s.HistoryColumns()
	}
	for _, p := range wanted {
		column, exists := table.column(p.Column)
		required := p.Required && (name == s.Table || !slices.Contains(s.Properties, p))
		switch {
		case !exists:
			add(false, "has no column %s", p.Column)
		case !isOwnType(column, p):
			add(false, "has the column %s as %s, and the package has %s", p.Column, column.Describe(), p.Type)
		case column.NotNull && !required:
			add(false, "refuses nulls in the column %s, and the package does not", p.Column)
		case !column.NotNull && required && !p.Type.Kind.Structured():
			add(true, "allows nulls in the column %s, which the package requires", p.Column)
		}
	}
	for _, column := range table.Columns {
		if !slices.Contains(last.Undeclared, column.Name) && !slices.ContainsFunc(wanted, func(p *catalog.Property) bool { return p.Column == column.Name }) {
			add(true, "has a column %s, which is not in the package", column.Name)
		}
	}
	return drifts
}
