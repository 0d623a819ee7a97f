package migrate

import (
	"slices"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/value"
)

// Shape is what a deployment records of each schema, by name: what the next one cannot learn from the tables.
// Its JSON is a stored format.
type Shape map[string]SchemaShape

// SchemaShape is one schema's part of a Shape.
type SchemaShape struct {
	Kind    catalog.Kind   `json:"kind"`
	Naming  catalog.Naming `json:"naming"`
	History bool           `json:"history,omitzero"`
	// Commits is true if writers keep commits beside the history. Those of format 1 did not.
	Commits    bool        `json:"commits,omitzero"`
	Increment  int64       `json:"increment,omitzero"`
	SQL        string      `json:"sql,omitzero"`
	Properties []TypeShape `json:"properties,omitempty"`
	// Former is the names that the schema has had, the latest first.
	Former []string `json:"former,omitempty"`
	// Undeclared is the other columns that its tables had, such as those of removed properties.
	Undeclared []string `json:"undeclared,omitempty"`
}

// TypeShape is a type and, for a property or a struct's member, its name.
type TypeShape struct {
	Name      string      `json:"name,omitzero"`
	Column    string      `json:"column,omitzero"`
	Required  bool        `json:"required,omitzero"`
	Kind      string      `json:"kind"`
	Precision int         `json:"precision,omitzero"`
	Scale     int         `json:"scale,omitzero"`
	Values    []string    `json:"values,omitempty"`
	Element   *TypeShape  `json:"element,omitzero"`
	Fields    []TypeShape `json:"fields,omitempty"`
	// Former is the names that the column has had, the latest first.
	Former []string `json:"former,omitempty"`
}

// ShapeOf is the shape of the package alone. Migration.Shape adds what earlier deployments have left.
func ShapeOf(dataset *catalog.Dataset) Shape {
	shape := Shape{}
	for _, s := range dataset.Schemas {
		if !s.Owned() && s.Kind != catalog.View && s.Kind != catalog.Sequence {
			continue
		}
		var sql strings.Builder
		for _, fragment := range s.SQL {
			sql.WriteString(fragment.Text)
			if fragment.Schema != nil {
				sql.WriteString(fragment.Schema.Table.String())
			}
		}
		entry := SchemaShape{Kind: s.Kind, Naming: dataset.Naming, History: s.History != nil, Commits: s.History != nil, Increment: s.Increment, SQL: sql.String()}
		for _, p := range s.Properties {
			property := fieldShape(p.Field)
			property.Column = p.Column
			entry.Properties = append(entry.Properties, property)
		}
		shape[s.Name] = entry
	}
	return shape
}

func fieldShape(f value.Field) TypeShape {
	shape := typeShape(f.Type)
	shape.Name, shape.Required = f.Name, f.Required
	return shape
}

func typeShape(t value.Type) TypeShape {
	shape := TypeShape{Kind: t.Kind.String(), Precision: t.Precision, Scale: t.Scale, Values: t.Values}
	if t.Element != nil {
		shape.Element = new(typeShape(*t.Element))
	}
	for _, field := range t.Fields {
		shape.Fields = append(shape.Fields, fieldShape(field))
	}
	return shape
}

// Property finds one by its column.
func (s SchemaShape) Property(column string) (TypeShape, bool) {
	i := slices.IndexFunc(s.Properties, func(t TypeShape) bool { return t.Column == column })
	if i < 0 {
		return TypeShape{}, false
	}
	return s.Properties[i], true
}

// IsStoredAs reports whether a column that is described as having the stored type is what Depot makes for t.
func IsStoredAs(t, stored value.Type) bool { return typeShape(t).isStoredAs(stored) }

func (old TypeShape) isStoredAs(stored value.Type) bool {
	switch {
	case stored.Kind.Textual():
		return old.isOneOf(value.String, value.Enum)
	case stored.Kind.Structured():
		return old.isOneOf(value.Any, value.Array, value.Map, value.Struct)
	}
	return old.isOneOf(stored.Kind) && old.Precision == stored.Precision && old.Scale == stored.Scale
}

func (old TypeShape) isOneOf(kinds ...value.Kind) bool {
	return slices.ContainsFunc(kinds, func(k value.Kind) bool { return k.String() == old.Kind })
}

// CanWrite reports whether a writer that has the property as it was deployed can still use a column of the stored type.
func (old TypeShape) CanWrite(stored value.Type) bool {
	return old.isStoredAs(stored) || old.fits(stored)
}

// bigintDigits is how many digits an integer can have.
const bigintDigits = 19

// fits reports whether every value of the old type is a value of the new one, with nothing lost.
func (old TypeShape) fits(t value.Type) bool {
	was := old.isOneOf
	switch t.Kind {
	case value.String:
		return was(value.String, value.Enum, value.Integer, value.Decimal, value.Boolean, value.Date)
	case value.Enum:
		return was(value.Enum) && !slices.ContainsFunc(old.Values, func(v string) bool { return !slices.Contains(t.Values, v) })
	case value.Decimal:
		whole := t.Precision - t.Scale
		return was(value.Integer) && whole >= bigintDigits ||
			was(value.Decimal) && old.Precision > 0 && whole >= old.Precision-old.Scale && t.Scale >= old.Scale
	case value.Datetime:
		return was(value.Datetime, value.Date)
	case value.Array, value.Map:
		return was(t.Kind) && old.Element != nil && old.Element.fits(*t.Element)
	case value.Struct:
		return was(value.Struct) && !slices.ContainsFunc(t.Fields, func(f value.Field) bool {
			i := slices.IndexFunc(old.Fields, func(o TypeShape) bool { return o.Name == f.Name })
			if i < 0 {
				return f.Required && f.Default.State != value.Present
			}
			return !old.Fields[i].fits(f.Type) || f.Required && !old.Fields[i].Required
		})
	case value.Any:
		return was(value.Any, value.Array, value.Map, value.Struct)
	case value.Integer, value.Number, value.Boolean, value.Date, value.Binary:
	}
	return was(t.Kind)
}
