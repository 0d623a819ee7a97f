// Package migrate decides what a deployment does, for every engine. An engine inspects its database,
// asks Plan for the changes, and renders them as DDL.
package migrate

import (
	"errors"
	"fmt"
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
}

// Change is one step of a migration.
type Change struct {
	Kind   ChangeKind
	Schema *catalog.Schema
	// Table is the schema's own, or its history.
	Table catalog.TableName
	// Property is the column to add or change. For a column whose property is gone, it has only Column.
	Property *catalog.Property
	// From is the column before it is widened.
	From planner.Column
}

// OnHistory reports whether the change is to the history table, where no property is required.
func (c Change) OnHistory() bool { return c.Table != c.Schema.Table }

// ChangeKind is what a Change does.
type ChangeKind uint8

// None of them drops data.
const (
	CreateTable ChangeKind = iota
	// SeedHistory copies to history the current rows and the deletions that it lacks.
	SeedHistory
	// NoteGap stores a commit which says that history may have rows that are in no other. A cursor that meets it reads everything.
	NoteGap
	// AddColumn gives existing rows the property's Fill. For a required property with none, it fails if there are rows.
	AddColumn
	WidenColumn
	RelaxColumn
	// RequireColumn fails if the column holds a null.
	RequireColumn
	CreateSequence
	SetIncrement
	DropView
	// PutView creates the view or replaces it.
	PutView
)

// Plan lists the changes that bring the database to the dataset's package, or says why it will not.
// With forwardOnly, a package that was deployed and then replaced gives ErrSuperseded.
func Plan(dataset *catalog.Dataset, deployed Deployed, forwardOnly bool) ([]Change, error) {
	if forwardOnly && deployed.PackageNumber > 0 && !deployed.IsCurrent() {
		return nil, ErrSuperseded
	}
	m := migration{Deployed: deployed, wanted: ShapeOf(dataset), reshaped: map[*catalog.Schema]bool{}}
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
		return nil, txn.Errorf(txn.InvalidRequest, "%v", err)
	}
	return m.changes, nil
}

type migration struct {
	Deployed
	wanted Shape
	// reshaped holds the schemas whose columns change type, so that the views on them have to be made again.
	reshaped map[*catalog.Schema]bool
	changes  []Change
	refusals []error
}

func (m *migration) add(c Change) { m.changes = append(m.changes, c) }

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
		m.reshaped[s], exists = true, false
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
	if s.History == nil {
		return
	}
	history, hasHistory := m.Tables[*s.History]
	if hasHistory {
		m.columns(s, *s.History, history)
	} else {
		m.add(Change{Kind: CreateTable, Schema: s, Table: *s.History})
	}
	if exists && (!hasHistory || !last.History) {
		m.add(Change{Kind: SeedHistory, Schema: s, Table: *s.History})
	}
	if exists && (!hasHistory || !last.Commits) {
		m.add(Change{Kind: NoteGap, Schema: s, Table: *s.History})
	}
}

func (m *migration) columns(s *catalog.Schema, name catalog.TableName, existing Table) {
	find := func(column string) (planner.Column, bool) {
		i := slices.IndexFunc(existing.Columns, func(c planner.Column) bool { return c.Name == column })
		if i < 0 {
			return planner.Column{}, false
		}
		return existing.Columns[i], true
	}
	for _, system := range s.System {
		if _, ok := find(system.Column); !ok {
			m.refuse("%s already exists and has no column %s, so Depot did not make it: bind %s to it with table and key", name, system.Column, s.Name)
			return
		}
	}
	for _, p := range s.Properties {
		change := Change{Kind: AddColumn, Schema: s, Table: name, Property: p}
		if column, ok := find(p.Column); ok {
			m.column(change, column)
		} else {
			m.add(change)
		}
	}
	for _, old := range m.Shape[s.Name].Properties {
		declared := slices.ContainsFunc(s.Properties, func(p *catalog.Property) bool { return p.Column == old.Column })
		if column, _ := find(old.Column); !declared && column.NotNull {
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
	// The table cannot tell an enum from a string, or a struct from an array. The last shape can.
	old, stored := typeShape(column.Type), storedAs(p.Type)
	last := m.Shape[s.Name].Properties
	i := slices.IndexFunc(last, func(t TypeShape) bool { return t.Column == p.Column })
	switch {
	case !old.fits(stored), i >= 0 && !last[i].fits(p.Type):
		if !change.OnHistory() {
			m.refuse("%s.%s cannot change from %s to %s, because values could be lost: add a new property instead",
				s.Name, p.Name, describeOld(column, last, i), p.Type)
		}
		return
	case column.Type.String() != stored.String():
		m.reshaped[s] = true
		as(WidenColumn)
	}
	switch required := p.Required && !change.OnHistory(); {
	case column.NotNull && !required:
		as(RelaxColumn)
	case !column.NotNull && required:
		as(RequireColumn)
	}
}

func describeOld(column planner.Column, last []TypeShape, i int) string {
	if i >= 0 && last[i].Kind != column.Type.Kind.String() {
		return "the deployed " + last[i].Kind
	}
	return column.Type.String()
}

// storedAs is the type that describing a property's column gives.
func storedAs(t value.Type) value.Type {
	switch {
	case t.Kind.Textual():
		return value.Of(value.String)
	case t.Kind.Structured():
		return value.Of(value.Any)
	}
	return t
}
