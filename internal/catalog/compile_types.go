package catalog

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/internal/yamldoc"
)

var (
	builtInTypes = map[string]value.Type{
		"string": value.Of(value.String), "integer": value.Of(value.Integer), "number": value.Of(value.Number),
		"boolean": value.Of(value.Boolean), "date": value.Of(value.Date), "datetime": value.Of(value.Datetime),
		"binary": value.Of(value.Binary), "any": value.Of(value.Any),
		"decimal": {Kind: value.Decimal, Precision: 30, Scale: 6},
	}
	// foreignTypes gives Depot's name for what other languages call a type.
	foreignTypes = map[string]string{
		"text": "string", "varchar": "string", "uuid": "string", "int": "integer", "bigint": "integer", "long": "integer",
		"float": "number", "double": "number", "bool": "boolean", "timestamp": "datetime", "timestamptz": "datetime",
		"bytes": "binary", "json": "any", "jsonb": "any", "object": "any", "array": "{array: string}", "list": "{array: string}",
		"map": "{map: string}", "numeric": "{decimal: {precision: 10, scale: 2}}", "decimal": "{decimal: {precision: 10, scale: 2}}",
	}
	argumentName = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
)

// Snowflake's limits, held on both engines so that a package runs on either.
const (
	maxPrecision = 38
	maxScale     = 37
)

// fields compiles the properties of a schema or, when within names the structs around them, of a struct.
func (c *compiler) fields(specs PropertySpecs, section yamldoc.Place, within []string) ([]value.Field, error) {
	var fields []value.Field
	taken := map[string]string{}
	for _, named := range specs {
		spec, at := named.Spec, section.Key(named.Name)
		if other, twice := taken[nameKey(named.Name)]; twice {
			return nil, at.Errorf("the properties %s and %s collide: files would match both to one column", other, named.Name)
		}
		taken[nameKey(named.Name)] = named.Name
		if spec.CompoundSpec != (CompoundSpec{}) {
			if spec.Type != (TypeSpec{}) {
				return nil, at.Errorf("%s has two types", named.Name)
			}
			spec.Type.Compound = spec.CompoundSpec
		}
		if spec.Expression != "" && len(within) > 0 {
			return nil, at.Key("expression").Errorf("a struct's property cannot have an expression")
		}
		if spec.RenamedFrom != "" && len(within) > 0 {
			return nil, at.Key("renamedFrom").Errorf("a struct's property cannot be renamed, since its name is in every stored value")
		}
		field := value.Field{Name: named.Name}
		spec.Type.Name, field.Required = strings.CutSuffix(spec.Type.Name, "!")
		field.Required = field.Required || spec.Required
		var err error
		field.Type, err = c.typeOf(spec.Type, at.Key("type"), within)
		if err != nil {
			return nil, err
		}
		if spec.Rest && (len(within) > 0 || field.Type.Kind != value.Map || field.Type.Element.Kind != value.Any) {
			return nil, at.Key("rest").Errorf("rest is for a schema's own property of type {map: any}")
		}
		if spec.Default != nil {
			field.Default, err = value.FromJSON(field.Type, spec.Default)
			if err != nil {
				return nil, at.Key("default").Errorf("the default of %s: %v", field.Name, err)
			}
		}
		fields = append(fields, field)
	}
	return fields, nil
}

func (c *compiler) arguments(specs []ArgumentSpec, section yamldoc.Place) ([]value.Column, error) {
	var arguments []value.Column
	taken := map[string]bool{}
	for i, spec := range specs {
		at := section.Index(i)
		if !argumentName.MatchString(spec.Name) || taken[spec.Name] {
			return nil, at.Errorf("each argument needs a name of its own, of letters, digits and _")
		}
		taken[spec.Name] = true
		spec.Type.Name = strings.TrimSuffix(spec.Type.Name, "!") // every argument has to be given
		t, err := c.typeOf(spec.Type, at.Key("type"), nil)
		if err != nil {
			return nil, err
		}
		arguments = append(arguments, value.Column{Name: spec.Name, Type: t})
	}
	return arguments, nil
}

func (c *compiler) typeOf(spec TypeSpec, at yamldoc.Place, within []string) (value.Type, error) {
	if t, ok := builtInTypes[spec.Name]; ok {
		return t, nil
	}
	container := func(kind value.Kind, of *TypeSpec) (value.Type, error) {
		element, err := c.typeOf(*of, at, within)
		return value.Type{Kind: kind, Element: &element}, err
	}
	compound := spec.Compound
	switch {
	case spec.Name != "":
		return c.namedType(spec.Name, at, within)
	case compound.Array != nil && compound == CompoundSpec{Array: compound.Array}:
		return container(value.Array, compound.Array)
	case compound.Map != nil && compound == CompoundSpec{Map: compound.Map}:
		return container(value.Map, compound.Map)
	case compound.Decimal != nil && compound == CompoundSpec{Decimal: compound.Decimal}:
		precision, scale := compound.Decimal.Precision, compound.Decimal.Scale
		if precision < 1 || precision > maxPrecision || scale < 0 || scale > min(precision, maxScale) {
			return value.Type{}, at.Errorf("a decimal has a precision from 1 to %d, and a scale from 0 to the precision (%d at most)", maxPrecision, maxScale)
		}
		return value.Type{Kind: value.Decimal, Precision: precision, Scale: scale}, nil
	}
	return value.Type{}, at.Errorf("give one type, such as string, {array: string} or {decimal: {precision: 10, scale: 2}}")
}

// namedType is the enum or the struct that the package declares under the name.
func (c *compiler) namedType(name string, usedAt yamldoc.Place, within []string) (value.Type, error) {
	spec := c.specs[name]
	switch spec.Type {
	case Enum:
		return value.Type{Kind: value.Enum, Name: name, Values: spec.Values}, nil
	case Struct:
		return c.structType(name, usedAt, within)
	case Object, Record, Sequence, Query, View, Procedure: // These are not types.
	}
	known := slices.Collect(maps.Keys(builtInTypes))
	for other, spec := range c.specs {
		if spec.Type == Enum || spec.Type == Struct {
			known = append(known, other)
		}
	}
	slices.Sort(known)
	hint := txn.Suggest(name, known)
	base, _, _ := strings.Cut(strings.ToLower(name), "(")
	if foreignTypes[base] != "" {
		hint = "; did you mean " + foreignTypes[base] + "?"
	}
	return value.Type{}, usedAt.Errorf("%q is not a built-in type, an enum or a struct%s", name, hint)
}

func checkEnum(name string, values []string, at yamldoc.Place) error {
	switch {
	case len(values) == 0 || len(slices.Compact(slices.Sorted(slices.Values(values)))) < len(values):
		return at.Errorf("%s needs values, each once", name)
	case slices.ContainsFunc(values, func(v string) bool { return strings.ContainsRune(v, 0) }):
		return at.Errorf("a value of %s holds a NUL", name)
	}
	return nil
}

// maxMembers bounds a struct with the structs in it written out, which can double at each level.
const maxMembers = 10_000

// structure is a compiled struct.
type structure struct {
	value.Type
	members int
}

func (c *compiler) structType(name string, usedAt yamldoc.Place, within []string) (value.Type, error) {
	if known, ok := c.structs[name]; ok {
		return known.Type, nil
	}
	specs, at := c.specs[name].Properties, c.places[name]
	switch {
	case len(specs) == 0:
		return value.Type{}, at.Errorf("%s needs properties", name)
	case slices.Contains(within, name):
		return value.Type{}, usedAt.Errorf("the struct %s holds itself; use any for data that nests without end", name)
	case len(within) >= txn.MaxDepth:
		return value.Type{}, usedAt.Errorf("structs nest more than %d levels deep", txn.MaxDepth)
	}
	fields, err := c.fields(specs, at.Key("properties"), append(slices.Clip(within), name))
	if err != nil {
		return value.Type{}, err
	}
	compiled := structure{value.Type{Kind: value.Struct, Name: name, Fields: fields}, len(fields)}
	for _, field := range fields {
		inner := field.Type
		for inner.Element != nil {
			inner = *inner.Element
		}
		compiled.members += c.structs[inner.Name].members
	}
	if compiled.members > maxMembers {
		return value.Type{}, at.Errorf("%s has more than %d members, with those of its structs: use any", name, maxMembers)
	}
	c.structs[name] = compiled
	return compiled.Type, nil
}
