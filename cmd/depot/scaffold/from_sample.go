package scaffold

import (
	"path"
	"slices"
	"strings"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

func (s *Sample) action() txn.Action {
	return txn.Action{
		Operation: txn.Upsert, LocationURI: s.uri, Format: s.format, FormatOptions: s.options,
		InputSuffix: s.given.InputSuffix, ColumnMapping: map[string]string{},
	}
}

// mapColumn makes the action read a property from a column, if their names alone would not.
func (s *Sample) mapColumn(action *txn.Action, property, column string) {
	rivalled := func(g *guess) bool { return g.Name != column && catalog.SameName(g.Name, column) }
	if !catalog.SameName(property, column) || slices.ContainsFunc(s.columns, rivalled) || strings.Contains(column, ".") {
		action.ColumnMapping[property] = column
	}
}

// sampleSchemaName is from the file's name, or that of the folder above any name=value ones.
func sampleSchemaName(uri string) string {
	uri = strings.TrimSuffix(strings.ReplaceAll(uri, `\`, "/"), "/")
	for strings.Contains(path.Base(uri), "=") {
		uri = path.Dir(uri)
	}
	base, _, _ := strings.Cut(path.Base(uri), ".")
	return schemaName(base)
}

// fromSample drafts an object or, if nothing identifies the sample's rows, a record.
func (p *Project) fromSample(s *Sample) *draft {
	d := &draft{kind: catalog.Object, action: s.action()}
	key := s.key
	if s.keyProblem != "" {
		d.kind, d.action.Operation, key = catalog.Record, txn.InsertRecord, nil
		p.note("The rows are records, which each run appends, because %s.", s.keyProblem)
	} else {
		p.note("Rows are identified by %s.", s.keyNames())
	}
	if len(s.given.Key) == 0 {
		p.suggestKey(s)
	}
	names := namer{taken: map[string]bool{}}
	properties := make([]string, len(s.columns))
	for i, column := range s.columns {
		switch {
		case len(key) == 1 && key[0] == i && catalog.SameName(column.Name, catalog.ID):
			s.mapColumn(&d.action, catalog.ID, column.Name)
			key = nil
		case d.kind == catalog.Object && strings.EqualFold(column.Name, catalog.Deleted):
			d.action.Operation = txn.Merge
		default:
			properties[i] = names.name(s.shortName(column.Name))
			d.properties = append(d.properties, value.Field{Name: properties[i], Type: p.typeOf(s, column), Required: slices.Contains(key, i)})
			s.mapColumn(&d.action, properties[i], column.Name)
		}
	}
	for _, position := range key {
		d.key = append(d.key, properties[position])
	}
	return d
}

func (p *Project) suggestKey(s *Sample) {
	unique := s.uniqueColumns()
	switch {
	case len(unique) > 0 && (s.keyProblem != "" || isIdentifier(unique[0])):
		p.note("Unique in the sample, and so possible keys: %s.", binding.List(unique))
		p.SuggestedKey = unique[0]
	case s.keyProblem != "":
		p.note("No single column looks like a key. --key can name several, as in --key a,b.")
	}
}

// typeOf also says why a column that is nearly something else is a string.
func (p *Project) typeOf(s *Sample, column *guess) value.Type {
	t, ambiguous := column.result(s.options)
	name := txn.Quote(column.Name)
	switch {
	case ambiguous && column.readings[0].Kind.Numeric():
		p.note("%s is a string, because its numbers have two readings. --decimal-separator . or --decimal-separator , chooses one.", name)
	case ambiguous:
		p.note("%s is a string, because its dates have two readings. --date-order DMY or --date-order MDY chooses one.", name)
	case t.Kind != value.String || column.others == 0 || column.numbers < 2*column.others:
	case column.values == codec.TextValues:
		p.note("%s is a string, though most of its values are numbers, because of %s. If that stands for no value, name it with --null.", name, txn.Quote(column.firstOther))
	default:
		p.note("%s is a string, though most of its values are numbers, because of %s.", name, txn.Quote(column.firstOther))
	}
	return t
}

// extendFromSample drafts the sample's columns that a schema of Depot's own lacks. None is required, since stored rows have no value.
func (p *Project) extendFromSample(schema *catalog.Schema, s *Sample) *draft {
	d := &draft{kind: schema.Kind, action: s.action()}
	if schema.Kind == catalog.Record {
		d.action.Operation = txn.InsertRecord
	}
	declared, names := propertyNames(schema), namer{taken: map[string]bool{}}
	for _, column := range s.columns {
		name := names.name(s.shortName(column.Name))
		i := binding.Index(declared, name)
		if i < 0 {
			i = binding.Index(declared, column.Name)
		}
		switch {
		case i >= 0:
			name = declared[i]
		case schema.Kind == catalog.Object && catalog.SameName(column.Name, catalog.ID):
			continue
		case schema.Kind == catalog.Object && strings.EqualFold(column.Name, catalog.Deleted):
			d.action.Operation = txn.Merge
			continue
		}
		field := value.Field{Name: name}
		if i < 0 {
			field.Type = p.typeOf(s, column)
		}
		d.properties = append(d.properties, field)
		s.mapColumn(&d.action, name, column.Name)
	}
	return d
}
