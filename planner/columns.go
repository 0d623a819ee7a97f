package planner

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// BindingFields is what decides which column fills each field.
func (in *Input) BindingFields() binding.Fields {
	fields := make(binding.Fields, len(in.Fields))
	for i, f := range in.Fields {
		fields[i] = binding.Field{Name: f.Name, Source: f.Source, Mapped: f.Mapped, Optional: f.Optional, MakesID: f.MakesID, Property: f.Property, MarksDeletions: f.DeletesIf != nil}
	}
	return fields
}

// read points the input at the action's relation, and finds each field's column in it.
func (in *Input) read(a Action, dataset *catalog.Dataset, facts Facts) error {
	relation := *a.relation
	in.Relation, in.Remote = &relation, a.remote
	columns := facts.Columns[relation.RelationID]
	find := func(f Field) *Column { return tableColumn(columns, dataset, f) }
	if relation.Schema != nil {
		if err := relation.findColumns(facts); err != nil {
			return err
		}
		columns, find = nil, relation.schemaColumn
		for _, p := range relation.Schema.Columns() {
			columns = append(columns, Column{Name: p.Name})
		}
	}
	fields, found := in.BindingFields(), make([]bool, len(in.Fields))
	for i := range in.Fields {
		in.Fields[i].From = find(in.Fields[i])
		found[i] = in.Fields[i].From != nil
	}
	if i := fields.FirstMissing(found); i >= 0 {
		wanted := fields[i].Source
		if relation.Schema == nil && !fields[i].Mapped {
			wanted = dataset.Naming.Render(wanted)
		}
		return columnNotFound(relation, "has no column "+txn.Quote(wanted), columns).InColumn(fields[i].Name)
	}
	if !slices.Contains(found, true) || in.NeedsProperty && !fields.FoundProperty(found) {
		return columnNotFound(relation, "has none of the target's properties", columns)
	}
	drift := binding.Drift{Policy: in.ExtraColumns}
	if failure := drift.Ignore(in.unknownColumns(relation, columns)); failure != nil {
		return failure
	}
	in.Ignored = drift.Ignored
	return nil
}

// unknownColumns picks those of the relation that fill no field. A schema's go by the names of its properties.
func (in *Input) unknownColumns(relation Relation, columns []Column) (unknown []string) {
	for _, column := range columns {
		real := cmp.Or(relation.Columns[column.Name].Name, column.Name)
		isRead := slices.ContainsFunc(in.Fields, func(f Field) bool { return f.From != nil && f.From.Name == real })
		if !isRead && !binding.IsSystemColumn(column.Name) && binding.IndexFolded(in.Unread, column.Name) < 0 {
			unknown = append(unknown, column.Name)
		}
	}
	return unknown
}

func columnNotFound(source Relation, lack string, has []Column) *txn.Error {
	return txn.Errorf(txn.ColumnNotFound, "Column not found in source: %s %s. It has %s; use columnMapping if the names differ",
		source, lack, columnNames(has))
}

// tableColumn expects the dataset's naming strategy, and takes a mapped name as written or as the engine folds it.
func tableColumn(columns []Column, dataset *catalog.Dataset, f Field) *Column {
	names, wanted := namesOf(columns), []string{dataset.Naming.Render(f.Source)}
	if f.Mapped {
		wanted = []string{strings.Trim(f.Source, `"`), dataset.Location.Engine.Fold(f.Source), wanted[0]}
	}
	i := binding.IndexExact(names, wanted...)
	if f.Source == catalog.Deleted {
		i = binding.IndexFolded(names, f.Source) // in any case, whatever the naming strategy
	}
	if i < 0 {
		return nil
	}
	return &columns[i]
}

func (r *Relation) schemaColumn(f Field) *Column {
	names := slices.Sorted(maps.Keys(r.Columns))
	i := binding.Index(names, f.Source)
	if i < 0 {
		return nil
	}
	column := r.Columns[names[i]]
	return &column
}

// findColumns fills in the real column of each of the schema's properties.
func (r *Relation) findColumns(facts Facts) error {
	real, described := facts.Columns[r.RelationID]
	properties := r.Schema.Columns()
	if r.Schema.History != nil && r.Table == *r.Schema.History {
		properties = r.Schema.HistoryColumns()
	}
	r.Columns = make(map[string]Column, len(properties))
	names := namesOf(real)
	for _, p := range properties {
		i := binding.IndexExact(names, p.Column)
		if i < 0 && !r.Schema.Bound {
			// Users' SQL seldom quotes the names that it gives its columns.
			i = binding.IndexFolded(names, p.Name)
		}
		switch {
		case described && i < 0:
			return r.lacks(p, real)
		case r.Schema.Owned() && !r.IsQuery():
			r.Columns[p.Name] = Column{Name: p.Column, Type: p.Type, Size: -1}
		default:
			r.Columns[p.Name] = real[i]
		}
	}
	return nil
}

func (r *Relation) lacks(p *catalog.Property, real []Column) error {
	if r.Schema.Owned() && !r.IsQuery() {
		return txn.Errorf(txn.NotDeployed, "The table of %s in dataset %s lags behind its package: run depot deploy", r.Schema.Name, r.Schema.Dataset.Name)
	}
	what := "its SQL"
	if r.Schema.Bound {
		what = r.Table.String()
	}
	return txn.Errorf(txn.ColumnNotFound, "Column not found in source: %s declares %s, but %s has no column %s. It has %s",
		r.Schema.Name, p.Name, what, p.Column, columnNames(real)).InColumn(p.Name)
}

// CheckColumns makes sure that a bound table, a view or a query has a column for each of its schema's properties.
func CheckColumns(id RelationID, real []Column) error {
	relation := Relation{RelationID: id}
	return relation.findColumns(Facts{Columns: map[RelationID][]Column{id: real}})
}

func namesOf(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

func columnNames(columns []Column) string {
	const most = 50
	names := namesOf(columns[:min(len(columns), most)])
	if len(columns) > most {
		names = append(names, "...")
	}
	return strings.Join(names, ", ")
}
