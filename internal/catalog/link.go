package catalog

import (
	"maps"
	"slices"

	"github.com/depot/depot/internal/yamldoc"
)

// link resolves what each schema says of others, and puts the schemas in the order in which they can be created.
func (c *compiler) link(catalog *Catalog) error {
	for _, s := range c.dataset.Schemas {
		spec, at := c.specs[s.Name], c.places[s.Name]
		if spec.Sequence != "" {
			sequence, err := c.dataset.Schema(spec.Sequence)
			if err != nil {
				return at.Key("sequence").Errorf("%s", message(err))
			} else if sequence.Kind != Sequence {
				return at.Key("sequence").Errorf("%s is not a sequence", sequence.Name)
			}
			s.Sequence, s.Uses = sequence, []*Schema{sequence}
		}
		if s.Kind == Query || s.Kind == View || s.Kind == Procedure {
			if err := linkSQL(catalog, s, spec, at); err != nil {
				return err
			}
		}
	}
	ordered, cycle := topologicalSort(c.dataset.Schemas, func(s *Schema) []*Schema {
		return slices.DeleteFunc(slices.Clone(s.Uses), func(used *Schema) bool { return used.Dataset != c.dataset })
	})
	if cycle != nil {
		return c.places[cycle[0].Name].Errorf("schemas use each other in a cycle: %s", chain(cycle, func(s *Schema) string { return s.Name }))
	}
	c.dataset.Schemas = ordered
	return nil
}

func linkSQL(catalog *Catalog, s *Schema, spec SchemaSpec, at yamldoc.Place) error {
	using := map[string]*Schema{}
	for _, alias := range slices.Sorted(maps.Keys(spec.Using)) {
		used, err := findUsed(catalog, s.Dataset, spec.Using[alias], at.Key("using").Key(alias))
		if err != nil {
			return err
		}
		using[alias] = used
		s.Uses = append(s.Uses, used)
	}
	engine, text := s.Dataset.Location.Engine, spec.SQL.Postgres
	if engine == Snowflake {
		text = spec.SQL.Snowflake
	}
	if text == "" {
		return at.Key("sql").Errorf("%s has no sql for %s", s.Name, engine)
	}
	var err error
	s.SQL, err = parseTemplate(text, engine, using, s.Arguments)
	if err != nil {
		return at.Key("sql").Errorf("the sql of %s: %v", s.Name, err)
	}
	return nil
}

func findUsed(catalog *Catalog, user *Dataset, spec UsingSpec, at yamldoc.Place) (*Schema, error) {
	dataset := user
	if spec.Dataset != "" {
		var err error
		dataset, err = catalog.Dataset(spec.Dataset)
		if err != nil {
			return nil, at.Errorf("%s", message(err))
		}
	}
	used, err := dataset.Schema(spec.Schema)
	switch {
	case err != nil:
		return nil, at.Errorf("%s", message(err))
	case dataset.Location != user.Location:
		return nil, at.Errorf("dataset %s is on another location, which SQL cannot reach: copy its rows with sourceDatasetId", dataset.Name)
	case !used.HasRows() && used.Kind != Sequence || len(used.Arguments) > 0:
		return nil, at.Errorf("SQL can use an object, a record, a view, a sequence or a query without arguments, and %s is none of them", used.Name)
	}
	return used, nil
}
