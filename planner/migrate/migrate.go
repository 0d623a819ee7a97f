// Package migrate decides what a deployment does, for every engine. An engine inspects its database,
// asks Plan for the changes, and renders them as DDL.
package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// Deployed is what a database holds of a dataset.
type Deployed struct {
	// Shape is the last deployment's. It is nil before the first.
	Shape  Shape
	Tables map[catalog.TableName]Table
	// LastNumber is the number of the last deployment, and PackageNumber of the last that had this package. Either may be 0.
	LastNumber, PackageNumber int64
	// IsForeignType, unless it is nil, is true of a column with a native type that Depot never gives one, such as varchar(5).
	IsForeignType func(planner.Column) bool
}

// IsCurrent reports whether the last deployment was of this package.
func (d Deployed) IsCurrent() bool { return d.LastNumber > 0 && d.PackageNumber == d.LastNumber }

// Number is the number that this package's deployment has, or is to get.
func (d Deployed) Number() int64 {
	if d.IsCurrent() {
		return d.LastNumber
	}
	return d.LastNumber + 1
}

// ErrSuperseded means that a later deployment has replaced the package.
var ErrSuperseded = errors.New("a newer package has been deployed since this one")

// Table is a table, a view or a sequence that exists.
type Table struct {
	IsView  bool
	Columns []planner.Column
	Indexes []Index
}

func (t Table) column(name string) (planner.Column, bool) {
	i := slices.IndexFunc(t.Columns, func(c planner.Column) bool { return c.Name == name })
	if i < 0 {
		return planner.Column{}, false
	}
	return t.Columns[i], true
}

// Migration is what brings a database to a package.
type Migration struct {
	Changes []Change
	// Shape is what to record with the deployment.
	Shape Shape
	// Renamed is what was deployed, as the renames among the changes leave it.
	Renamed Deployed
}

// Plan lists the changes that bring the database to the dataset's package, or says why it will not.
// With forwardOnly, a package that was deployed and then replaced gives ErrSuperseded.
func Plan(dataset *catalog.Dataset, deployed Deployed, forwardOnly bool) (Migration, error) {
	if forwardOnly && deployed.PackageNumber > 0 && !deployed.IsCurrent() {
		return Migration{}, ErrSuperseded
	}
	m := migration{Deployed: deployed, wanted: ShapeOf(dataset), reshaped: map[*catalog.Schema]bool{}, tablesBefore: map[catalog.TableName]catalog.TableName{}, columnsBefore: map[tableColumn]string{}}
	m.Shape, m.Tables = maps.Clone(m.Shape), maps.Clone(m.Tables)
	for _, s := range dataset.Schemas {
		if s.Owned() || s.Kind == catalog.Sequence {
			m.rename(s)
		}
	}
	for _, s := range dataset.Schemas {
		switch {
		case s.Owned():
			m.tables(s)
		case s.Kind == catalog.Sequence:
			m.sequence(s)
		case s.Kind == catalog.View:
			m.view(s)
		case s.Kind == catalog.Query:
			m.reshaped[s] = m.usesReshaped(s)
		}
	}
	if err := errors.Join(m.refusals...); err != nil {
		return Migration{}, txn.Errorf(txn.InvalidRequest, "%v", err)
	}
	return Migration{m.changes, m.nextShape(dataset), m.Deployed}, nil
}

type migration struct {
	Deployed
	wanted Shape
	// reshaped holds the schemas whose columns change type, so that the views on them have to be made again.
	reshaped map[*catalog.Schema]bool
	// These give the present name of each table and column that is to be renamed.
	tablesBefore  map[catalog.TableName]catalog.TableName
	columnsBefore map[tableColumn]string
	changes       []Change
	refusals      []error
}

type tableColumn struct {
	table  catalog.TableName
	column string
}

func (m *migration) add(c Change) {
	c.FromTable, c.From.Name = cmp.Or(m.tablesBefore[c.Table], c.Table), m.columnBefore(c.Table, c.From.Name)
	m.changes = append(m.changes, c)
}

func (m *migration) columnBefore(table catalog.TableName, column string) string {
	return cmp.Or(m.columnsBefore[tableColumn{table, column}], column)
}

// nextShape keeps the earlier names, by which an earlier package can be deployed again.
func (m *migration) nextShape(dataset *catalog.Dataset) Shape {
	next := ShapeOf(dataset)
	for _, s := range dataset.Schemas {
		shape, recorded := next[s.Name]
		if !recorded {
			continue
		}
		last := m.Shape[s.Name]
		shape.Former = last.Former
		for i, p := range shape.Properties {
			was, _ := last.Property(p.Column)
			shape.Properties[i].Former = was.Former
		}
		if s.Owned() {
			shape.Undeclared = m.undeclared(s)
		}
		next[s.Name] = shape
	}
	return next
}

// undeclared is the columns of the schema's tables that the package does not account for.
func (d Deployed) undeclared(s *catalog.Schema) (names []string) {
	for _, table := range storedTables(s, s.Name) {
		for _, column := range d.Tables[table].Columns {
			if !slices.ContainsFunc(s.HistoryColumns(), func(p *catalog.Property) bool { return p.Column == column.Name }) {
				names = append(names, column.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (m *migration) refuse(format string, args ...any) {
	m.refusals = append(m.refusals, fmt.Errorf(format, args...))
}

func (m *migration) usesReshaped(s *catalog.Schema) bool {
	return slices.ContainsFunc(s.Uses, func(used *catalog.Schema) bool { return m.reshaped[used] })
}

func (m *migration) sequence(s *catalog.Schema) {
	if _, exists := m.Tables[s.Table]; !exists {
		m.add(Change{Kind: CreateSequence, Schema: s, Table: s.Table})
	} else if m.Shape[s.Name].Increment != s.Increment {
		m.add(Change{Kind: SetIncrement, Schema: s, Table: s.Table})
	}
}

func (m *migration) view(s *catalog.Schema) {
	existing, exists := m.Tables[s.Table]
	switch {
	case exists && !existing.IsView:
		m.refuse("%s is now a view, but %s is a table, and deploy never drops one: drop it yourself, or rename the view", s.Name, s.Table)
	case !exists || m.usesReshaped(s) || !reflect.DeepEqual(m.Shape[s.Name], m.wanted[s.Name]):
		m.reshaped[s] = true
		m.add(Change{Kind: PutView, Schema: s, Table: s.Table})
	}
}

func (m *migration) tables(s *catalog.Schema) {
	existing, exists := m.Tables[s.Table]
	last, known := m.Shape[s.Name]
	if exists && existing.IsView {
		m.add(Change{Kind: DropView, Schema: s, Table: s.Table})
		delete(m.Tables, s.Table)
		m.reshaped[s], exists, existing = true, false, Table{}
	}
	if known && last.Naming != s.Dataset.Naming {
		m.refuse("%s was deployed with the naming %s, and %s would leave its rows behind under their old names: keep the naming, or make a new dataset",
			s.Name, last.Naming, s.Dataset.Naming)
		return
	}
	if exists && known && last.Kind != s.Kind {
		m.refuse("%s was deployed with the type %s and cannot become %s: give the new schema another name", s.Name, last.Kind, s.Kind)
		return
	}
	if exists {
		m.columns(s, s.Table, existing)
	} else {
		m.add(Change{Kind: CreateTable, Schema: s, Table: s.Table})
	}
	m.indexes(s, existing)
	if s.History == nil {
		return
	}
	history, hasHistory := m.Tables[*s.History]
	if hasHistory {
		m.columns(s, *s.History, history)
	} else {
		m.add(Change{Kind: CreateTable, Schema: s, Table: *s.History})
	}
	for _, p := range s.Properties {
		_, wasDeclared := last.Property(p.Column)
		if _, wasKept := existing.column(p.Column); hasHistory && wasKept && !wasDeclared {
			m.add(Change{Kind: RestoreHistory, Schema: s, Table: *s.History, Property: p})
		}
	}
	if exists && (!hasHistory || !last.History) {
		m.add(Change{Kind: SeedHistory, Schema: s, Table: *s.History})
	}
	if exists && (!hasHistory || !last.Commits) {
		m.add(Change{Kind: NoteGap, Schema: s, Table: *s.History})
	}
}

func (m *migration) columns(s *catalog.Schema, name catalog.TableName, existing Table) {
	for _, system := range s.System {
		if _, ok := existing.column(system.Column); !ok {
			m.refuse("%s already exists and has no column %s, so Depot did not make it: bind %s to it with table and key", name, system.Column, s.Name)
			return
		}
	}
	for _, p := range s.Properties {
		change := Change{Kind: AddColumn, Schema: s, Table: name, Property: p}
		if column, ok := existing.column(p.Column); ok {
			m.column(change, column)
		} else {
			m.add(change)
		}
	}
	for _, old := range m.Shape[s.Name].Properties {
		declared := slices.ContainsFunc(s.Properties, func(p *catalog.Property) bool { return p.Column == old.Column })
		if column, _ := existing.column(old.Column); !declared && column.NotNull {
			m.add(Change{Kind: RelaxColumn, Schema: s, Table: name, Property: &catalog.Property{Column: old.Column}})
		}
	}
}

func (m *migration) column(change Change, column planner.Column) {
	s, p := change.Schema, change.Property
	as := func(kind ChangeKind) {
		change.Kind, change.From = kind, column
		m.add(change)
	}
	// The table cannot tell an enum from a string, or a struct from an array. The last shape can, unless the column has been altered since.
	old := typeShape(column.Type)
	last, known := m.Shape[s.Name].Property(p.Column)
	if known && last.isStoredAs(column.Type) && (!change.OnHistory() || m.Shape[s.Name].History) {
		old = last
	}
	isForeign := m.IsForeignType != nil && m.IsForeignType(column)
	// A database can hold dates, such as those BC, that Depot has no text for.
	change.NeedsCheck = !old.fits(p.Type) || isForeign || column.Type.Kind == value.Date && p.Type.Kind.Textual()
	if isForeign || !IsStoredAs(p.Type, column.Type) {
		m.reshaped[s] = true
		as(ConvertColumn)
	} else if change.NeedsCheck {
		as(RestrictColumn)
	}
	change.NeedsCheck = false
	switch required := p.Required && !change.OnHistory(); {
	case column.NotNull && !required:
		as(RelaxColumn)
	case !column.NotNull && required:
		as(RequireColumn)
	}
}

// indexes makes those that are declared, and drops Depot's others.
func (m *migration) indexes(s *catalog.Schema, existing Table) {
	unwanted := slices.Clone(existing.Indexes)
	var missing []Change
	for _, declared := range s.Indexes {
		change := Change{Kind: CreateIndex, Schema: s, Table: s.Table, Index: Index{Unique: declared.Unique}}
		for _, p := range declared.Properties {
			change.Index.Columns = append(change.Index.Columns, p.Column)
			if _, exists := existing.column(p.Column); exists {
				change.Stored = append(change.Stored, m.columnBefore(s.Table, p.Column))
			}
		}
		i := slices.IndexFunc(unwanted, func(i Index) bool {
			return !i.Unfinished && i.Unique == declared.Unique && slices.Equal(i.Columns, change.Index.Columns)
		})
		if i >= 0 {
			unwanted = slices.Delete(unwanted, i, i+1)
		} else {
			missing = append(missing, change)
		}
	}
	for _, index := range unwanted {
		m.add(Change{Kind: DropIndex, Schema: s, Table: s.Table, Index: index})
	}
	for _, change := range missing {
		m.add(change)
	}
}
