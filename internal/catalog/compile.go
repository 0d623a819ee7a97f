package catalog

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/internal/yamldoc"
)

// compiler turns a package's specs into one dataset's schemas.
type compiler struct {
	source
	dataset *Dataset
	// structs holds those that have been compiled, by name.
	structs map[string]structure
}

var (
	qualifiedName = regexp.MustCompile(`^\pL[\pL\pN_]*(\.\pL[\pL\pN_]*)*$`)

	keysOfKind = map[Kind][]string{
		Object:    {"properties", "queries", "id", "sequence", "history", "orderBy", "table", "key", "indexes", "renamedFrom"},
		Record:    {"properties", "queries", "indexes", "renamedFrom"},
		Enum:      {"values"},
		Struct:    {"properties"},
		Sequence:  {"start", "increment", "renamedFrom"},
		Query:     {"properties", "queries", "arguments", "using", "sql"},
		View:      {"properties", "queries", "using", "sql", "materialized", "indexes", "renamedFrom"},
		Procedure: {"arguments", "using", "sql"},
	}
)

// declare makes each schema, apart from what it says of other schemas' tables.
func (c *compiler) declare() error {
	for _, name := range slices.Sorted(maps.Keys(c.specs)) {
		schema, err := c.schema(name, c.specs[name], c.places[name])
		if err != nil {
			return err
		}
		if err := cmp.Or(c.renames(schema), c.indexes(schema)); err != nil {
			return err
		}
		c.dataset.add(schema)
	}
	err := c.checkNames(c.dataset)
	if err != nil || c.dataset.Secondary == nil {
		return err
	}
	c.dataset.mirror(c.specs)
	return c.checkNames(c.dataset.Secondary)
}

func (c *compiler) schema(name string, spec SchemaSpec, at yamldoc.Place) (*Schema, error) {
	s := &Schema{Name: name, Kind: cmp.Or(spec.Type, Object), Dataset: c.dataset, File: at.File(), Materialized: spec.Materialized}
	if !qualifiedName.MatchString(name) {
		return nil, at.Errorf("%q is not a schema name such as petstore.Dog", name)
	}
	if err := checkKeys(s.Kind, spec, at); err != nil {
		return nil, err
	}
	s.Table, _ = c.dataset.TableNames(name)
	var err error
	switch s.Kind {
	case Enum:
		return s, checkEnum(name, spec.Values, at.Key("values"))
	case Struct:
		_, err = c.structType(name, at, nil)
		return s, err
	case Sequence:
		s.Start, s.Increment = *cmp.Or(spec.Start, new(int64(1))), *cmp.Or(spec.Increment, new(int64(1)))
		if s.Increment == 0 {
			err = at.Key("increment").Errorf("increment cannot be 0")
		}
		return s, err
	case Object, Record, Query, View, Procedure: // These have arguments or properties.
	}
	s.Arguments, err = c.arguments(spec.Arguments, at.Key("arguments"))
	if err != nil || s.Kind == Procedure {
		return s, err
	}
	if err := c.properties(s, spec, at); err != nil {
		return nil, err
	}
	switch {
	case s.Kind == Record:
		s.System = []*Property{s.systemColumn(Created, value.Datetime)}
	case s.Kind == Object && (spec.Table != "" || len(spec.Key) > 0):
		err = bind(s, spec, at)
	case s.Kind == Object:
		err = own(s, spec, at)
	}
	if err != nil {
		return nil, err
	}
	return s, cmp.Or(orderBy(s, spec.OrderBy, at.Key("orderBy")), c.expressions(s, spec, at))
}

func orderBy(s *Schema, names []string, at yamldoc.Place) error {
	for i, name := range names {
		found := slices.IndexFunc(s.Properties, func(p *Property) bool { return p.Name == name })
		if found < 0 {
			return at.Index(i).Errorf("orderBy names %q, which is not one of the properties%s", name, suggestKey(name, typesOf(s.Properties)))
		}
		p := s.Properties[found]
		if slices.Contains(s.OrderBy, p) || slices.Contains(s.Key, p) || p.Type.Kind.Structured() || p.Type.Kind == value.Binary {
			return at.Index(i).Errorf("orderBy names each property once, and none that is binary, structured or part of the key")
		}
		s.OrderBy = append(s.OrderBy, p)
	}
	return nil
}

func checkKeys(kind Kind, spec SchemaSpec, at yamldoc.Place) error {
	var set map[string]jsontext.Value
	text, err := json.Marshal(spec)
	if err := cmp.Or(err, json.Unmarshal(text, &set)); err != nil {
		return at.Errorf("%v", err)
	}
	for _, key := range slices.Sorted(maps.Keys(set)) {
		if key != "type" && key != "description" && !slices.Contains(keysOfKind[kind], key) {
			return at.Key(key).Errorf("a schema of type %s has no %s; it takes %s", kind, key, strings.Join(keysOfKind[kind], ", "))
		}
	}
	return nil
}

func (c *compiler) properties(s *Schema, spec SchemaSpec, at yamldoc.Place) error {
	if len(spec.Properties) == 0 && s.Kind != Object {
		return at.Errorf("%s needs properties", s.Name)
	}
	fields, err := c.fields(spec.Properties, at.Key("properties"), nil)
	for i, field := range fields {
		property := &Property{Field: field, Column: c.dataset.Naming.Render(field.Name), Rest: spec.Properties[i].Spec.Rest}
		if property.Rest && slices.ContainsFunc(s.Properties, func(p *Property) bool { return p.Rest }) {
			return at.Key("properties").Key(field.Name).Errorf("only one property can have rest")
		}
		if field.Required {
			property.Fill = field.Default
		}
		s.Properties = append(s.Properties, property)
	}
	return err
}

// own gives an object the system columns and history of a table that Depot makes.
func own(s *Schema, spec SchemaSpec, at yamldoc.Place) error {
	history := "ENABLED"
	if err := txn.OneOf(&history, cmp.Or(spec.History.Word, history), []string{"ENABLED", "DISABLED"}); err != nil {
		return at.Key("history").Errorf("history: %v", err)
	}
	s.addSystem(history == "ENABLED")
	s.Retain = spec.History.Retain.Duration
	return nil
}

func (s *Schema) addSystem(withHistory bool) {
	s.System = []*Property{
		s.systemColumn(ID, value.String), s.systemColumn(Version, value.Integer),
		s.systemColumn(Created, value.Datetime), s.systemColumn(Updated, value.Datetime),
	}
	s.Key = s.System[:1:1]
	table, history := s.Dataset.TableNames(s.Name)
	s.Table = table
	if withHistory {
		s.History = &history
	}
}

// bind ties an object to a table that someone else made.
func bind(s *Schema, spec SchemaSpec, at yamldoc.Place) (err error) {
	switch {
	case spec.Table == "" || len(spec.Key) == 0:
		return at.Errorf("table and key go together: the table that already exists, and the properties that identify its rows")
	case spec.ID != nil || spec.Sequence != "" || spec.History != (HistorySpec{}) && !strings.EqualFold(spec.History.Word, "DISABLED"):
		return at.Errorf("an object with a table has no id, sequence or history: its key takes the place of the id")
	}
	s.Bound = true
	s.Table, err = s.Dataset.ParseTable(spec.Table)
	if err != nil {
		return at.Key("table").Errorf("%q is not a table name: %v", spec.Table, err)
	}
	for i, name := range spec.Key {
		found := slices.IndexFunc(s.Properties, func(p *Property) bool { return p.Name == name })
		switch {
		case found < 0:
			return at.Key("key").Index(i).Errorf("the key %q is not one of the properties%s", name, suggestKey(name, typesOf(s.Properties)))
		case slices.Contains(s.Key, s.Properties[found]) || s.Properties[found].Type.Kind.Structured():
			return at.Key("key").Index(i).Errorf("a key names each property once, and none that is structured")
		}
		s.Key = append(s.Key, s.Properties[found])
	}
	return nil
}

func (c *compiler) expressions(s *Schema, spec SchemaSpec, at yamldoc.Place) (err error) {
	row := expr.Scope{Properties: typesOf(s.Content())}
	if spec.ID != nil {
		s.IDExpression, err = expr.Parse(spec.ID.Expression, row, value.Of(value.String))
		if err != nil {
			return at.Key("id").Key("expression").Errorf("the id expression of %s: %v", s.Name, err)
		}
	}
	for i, property := range s.Properties {
		source := spec.Properties[i].Spec.Expression
		if source != "" {
			property.Expression, err = expr.Parse(source, row, property.Type)
			if err != nil {
				return at.Key("properties").Key(property.Name).Key("expression").Errorf("the expression of %s.%s: %v", s.Name, property.Name, err)
			}
		}
	}
	s.Filters = map[string]Filter{}
	columns := typesOf(s.Columns())
	for _, name := range slices.Sorted(maps.Keys(spec.Queries)) {
		s.Filters[name], err = c.filter(s, columns, name, spec.Queries[name], at.Key("queries").Key(name))
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *compiler) filter(s *Schema, columns map[string]value.Type, name string, spec FilterSpec, at yamldoc.Place) (filter Filter, err error) {
	filter.Arguments, err = c.arguments(spec.Arguments, at.Key("arguments"))
	if err != nil {
		return filter, err
	}
	scope := expr.Scope{Properties: columns, Arguments: map[string]value.Type{}}
	for _, argument := range filter.Arguments {
		scope.Arguments[argument.Name] = argument.Type
	}
	filter.Condition, err = expr.Parse(spec.Expression, scope, value.Of(value.Boolean))
	if err != nil {
		return filter, at.Key("expression").Errorf("the query %s of %s: %v", name, s.Name, err)
	}
	// Left alone, `lower(status) == status` would match every row or none.
	for _, argument := range filter.Arguments {
		_, hides := columns[argument.Name]
		if hides && !filter.Condition.ReadsRow() {
			return filter, at.Key("expression").Errorf("the argument %[1]s hides the property: write this.%[1]s for the property", argument.Name)
		}
	}
	return filter, nil
}

func typesOf(properties []*Property) map[string]value.Type {
	types := make(map[string]value.Type, len(properties))
	for _, property := range properties {
		types[property.Name] = property.Type
	}
	return types
}

// mirror gives the secondary a copy of each object that has history. The copies take rows as the primary
// stored them, old versions included, so they have no expressions and require nothing.
func (d *Dataset) mirror(specs Package) {
	d.Secondary.Fingerprint = d.Fingerprint
	for _, original := range d.Schemas {
		if original.History == nil {
			continue
		}
		s := &Schema{Name: original.Name, Kind: Object, Dataset: d.Secondary, Retain: original.Retain, RenamedFrom: original.RenamedFrom}
		s.addSystem(true)
		for i, p := range original.Properties {
			s.Properties = append(s.Properties, &Property{
				Field: value.Field{Name: p.Name, Type: p.Type}, Column: d.Secondary.Naming.Render(p.Name), Fill: p.Fill,
				RenamedFrom: formerColumn(d.Secondary, specs[s.Name].Properties[i].Spec),
			})
		}
		d.Secondary.add(s)
	}
}
