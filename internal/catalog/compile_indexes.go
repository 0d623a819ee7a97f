package catalog

import "slices"

func (c *compiler) indexes(s *Schema) error {
	section, columns := c.places[s.Name].Key("indexes"), s.Columns()
	for i, spec := range c.specs[s.Name].Indexes {
		at, index := section.Index(i), Index{Unique: spec.Unique}
		if !s.Owned() {
			return at.Errorf("Depot makes no table for %s, so it makes no index either", s.Name)
		}
		for _, name := range spec.Properties {
			found := slices.IndexFunc(columns, func(p *Property) bool { return p.Name == name })
			if found < 0 {
				return at.Errorf("the index names %q, which is not one of the properties%s", name, suggestKey(name, typesOf(columns)))
			} else if slices.Contains(index.Properties, columns[found]) {
				return at.Errorf("the index names %s twice", name)
			}
			index.Properties = append(index.Properties, columns[found])
		}
		switch {
		case len(index.Properties) == 0:
			return at.Errorf("an index needs properties, as in [status] or {properties: [email], unique: true}")
		case index.Unique && s.Dataset.Location.Engine == Snowflake:
			return at.Errorf("Snowflake does not enforce a unique index: take it out, and check for repeats with ASSERT")
		case slices.ContainsFunc(s.Indexes, func(other Index) bool { return slices.Equal(other.Properties, index.Properties) }):
			return at.Errorf("two indexes have the same properties")
		}
		if s.Dataset.Location.Engine == Postgres { // Snowflake has no use for them.
			s.Indexes = append(s.Indexes, index)
		}
	}
	return nil
}
