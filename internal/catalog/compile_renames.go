package catalog

import "slices"

// renames refuses an earlier name that is in use, since deploy could then not tell whether the rename has been done.
func (c *compiler) renames(s *Schema) error {
	spec, at := c.specs[s.Name], c.places[s.Name]
	const inUse = "the name %s is in use: deploy the rename first, and then take renamedFrom out and use the name again"
	if old := spec.RenamedFrom; old != "" {
		switch {
		case !qualifiedName.MatchString(old):
			return at.Key("renamedFrom").Errorf("%q is not a schema name such as petstore.Dog", old)
		case !s.Owned() && s.Kind != Sequence:
			return at.Key("renamedFrom").Errorf("Depot stores no rows of %s, so it needs no renamedFrom", s.Name)
		}
		oldTable, _ := s.Dataset.TableNames(old)
		for name, other := range c.specs {
			table, _ := s.Dataset.TableNames(name)
			if name == old || name != s.Name && (other.RenamedFrom == old || table == oldTable) {
				return at.Key("renamedFrom").Errorf(inUse, old)
			}
		}
		s.RenamedFrom = old
	}
	for i, p := range s.Properties {
		named := spec.Properties[i]
		old, at := formerColumn(s.Dataset, named.Spec), at.Key("properties").Key(p.Name).Key("renamedFrom")
		switch {
		case old == "" || old == p.Column:
			continue
		case !s.Owned():
			return at.Errorf("Depot does not make the columns of %s, so it cannot rename them", s.Name)
		case old[0] == '_' || slices.ContainsFunc(s.Columns(), func(other *Property) bool { return other.Column == old || other.RenamedFrom == old }):
			return at.Errorf(inUse, named.Spec.RenamedFrom)
		}
		p.RenamedFrom = old
	}
	return nil
}

func formerColumn(d *Dataset, spec PropertySpec) string {
	if spec.RenamedFrom == "" {
		return ""
	}
	return d.Naming.Render(spec.RenamedFrom)
}
