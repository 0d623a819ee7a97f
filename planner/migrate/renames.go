package migrate

import (
	"slices"

	"github.com/depot/depot/internal/catalog"
)

// TablesToInspect is those of a schema that Plan needs in Tables, as far as they exist. Shape and the numbers must be set.
func (d Deployed) TablesToInspect(s *catalog.Schema) []catalog.TableName {
	tables := storedTables(s, s.Name)
	if old := d.nameBefore(s); old != "" && storedTables(s, old)[0] != tables[0] {
		tables = append(tables, storedTables(s, old)...)
	}
	return tables
}

// storedTables is what the schema has, or may have had, in the database under the name. History outlasts being switched off.
func storedTables(s *catalog.Schema, name string) []catalog.TableName {
	table, history := s.Dataset.TableNames(name)
	switch {
	case s.Versioned():
		return []catalog.TableName{table, history}
	case len(s.MadeTables()) > 0:
		return []catalog.TableName{table}
	}
	return nil
}

// goesBack is true for a package that was deployed earlier. The renames since then are undone.
func (d Deployed) goesBack() bool { return d.PackageNumber > 0 && !d.IsCurrent() }

// nameBefore is another name under which the database may have the schema, or "".
func (d Deployed) nameBefore(s *catalog.Schema) string {
	if _, known := d.Shape[s.Name]; !known && d.goesBack() && (s.Owned() || s.Kind == catalog.Sequence) {
		for name, shape := range d.Shape {
			if slices.Contains(shape.Former, s.Name) {
				return name
			}
		}
	}
	return s.RenamedFrom
}

// LastShape is the last deployment's record of the schema, under either of its names.
func (d Deployed) LastShape(s *catalog.Schema) (SchemaShape, bool) {
	shape, known := d.Shape[s.Name]
	if !known {
		shape, known = d.Shape[d.nameBefore(s)]
	}
	return shape, known
}

// ColumnBefore is another name under which the database may have the property's column, or "".
func (d Deployed) ColumnBefore(s *catalog.Schema, p *catalog.Property) string {
	last, _ := d.LastShape(s)
	if _, known := last.Property(p.Column); !known && d.goesBack() {
		for _, other := range last.Properties {
			if slices.Contains(other.Former, p.Column) {
				return other.Column
			}
		}
	}
	return p.RenamedFrom
}

// rename adds the schema's renames, and makes Shape and Tables as those leave them. Each table is judged by itself,
// since a deploy may have stopped between two.
func (m *migration) rename(s *catalog.Schema) {
	if old := m.nameBefore(s); old != "" {
		m.renameSchema(s, old)
	}
	for _, p := range s.Properties {
		if old := m.ColumnBefore(s, p); old != "" && old != p.Column {
			m.renameProperty(s, p, old)
		}
	}
}

func (m *migration) renameSchema(s *catalog.Schema, old string) {
	shape, isDeployed := m.Shape[old]
	_, isDone := m.Shape[s.Name]
	for i, from := range storedTables(s, old) {
		to := storedTables(s, s.Name)[i]
		table, exists := m.Tables[from]
		_, isTaken := m.Tables[to]
		switch {
		case !exists || from == to:
		case isTaken && isDeployed:
			m.refuse("%s cannot be renamed from %s, since both %s and %s exist, and deploy never drops a table: drop the one that you do not need", s.Name, old, from, to)
			return
		case !isTaken:
			delete(m.Tables, from)
			m.Tables[to], m.tablesBefore[to], m.reshaped[s] = table, from, true
			m.add(Change{Kind: RenameTable, Schema: s, Table: to})
		}
	}
	if _, moved := m.tablesBefore[s.Table]; moved || isDeployed && !isDone {
		m.add(Change{Kind: RenameSchema, Schema: s, Table: s.Table, FromName: old})
	}
	if isDeployed && !isDone {
		delete(m.Shape, old)
		shape.Former = withFormer(shape.Former, old, s.Name)
		m.Shape[s.Name] = shape
	}
}

func (m *migration) renameProperty(s *catalog.Schema, p *catalog.Property, old string) {
	shape := m.Shape[s.Name]
	_, isDeployed := shape.Property(old)
	for _, name := range storedTables(s, s.Name) {
		table := m.Tables[name]
		column, exists := table.column(old)
		_, isTaken := table.column(p.Column)
		switch {
		case !exists:
		case isTaken && isDeployed:
			m.refuse("%s.%s cannot be renamed from %s, since %s has both columns, and deploy never drops one: drop the one that you do not need", s.Name, p.Name, old, name)
			return
		case !isTaken:
			m.add(Change{Kind: RenameColumn, Schema: s, Table: name, Property: p, From: column})
			m.Tables[name], m.columnsBefore[tableColumn{name, p.Column}], m.reshaped[s] = table.renamed(old, p.Column), old, true
		}
	}
	if isDeployed {
		shape.Properties = slices.Clone(shape.Properties)
		was := &shape.Properties[slices.IndexFunc(shape.Properties, func(t TypeShape) bool { return t.Column == old })]
		was.Column, was.Former = p.Column, withFormer(was.Former, old, p.Column)
		m.Shape[s.Name] = shape
	}
}

func withFormer(former []string, old, name string) []string {
	return slices.DeleteFunc(append([]string{old}, former...), func(other string) bool { return other == name })
}

func (t Table) renamed(from, to string) Table {
	t.Columns, t.Indexes = slices.Clone(t.Columns), slices.Clone(t.Indexes)
	for i := range t.Columns {
		if t.Columns[i].Name == from {
			t.Columns[i].Name = to
		}
	}
	for i, index := range t.Indexes {
		if at := slices.Index(index.Columns, from); at >= 0 {
			t.Indexes[i].Columns = slices.Replace(slices.Clone(index.Columns), at, at+1, to)
		}
	}
	return t
}
