package scaffold

import (
	"path"
	"slices"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

func (s *Sample) action() txn.Action {
	return txn.Action{Operation: txn.Upsert, LocationURI: s.uri, Format: s.format, FormatOptions: s.options, ColumnMapping: map[string]string{}}
}

// mapColumn makes the action read a property from a column, if their names alone would not.
func (s *Sample) mapColumn(action *txn.Action, property, column string) {
	rivalled := func(g *guess) bool { return g.Name != column && catalog.SameName(g.Name, column) }
	if !catalog.SameName(property, column) || slices.ContainsFunc(s.columns, rivalled) {
		action.ColumnMapping[property] = column
	}
}

// FromSample drafts an object or, if nothing identifies the sample's rows, a record.
func FromSample(s *Sample) *Project {
	base, _, _ := strings.Cut(path.Base(strings.ReplaceAll(s.uri, `\`, "/")), ".")
	p := &Project{Schema: schemaName(base), kind: catalog.Object, action: s.action()}
	key := s.key
	if s.keyProblem != "" {
		p.kind, p.action.Operation, key = catalog.Record, txn.InsertRecord, nil
		p.note("The rows are records, which each run appends, because %s. To update rows in place, start again with --key.", s.keyProblem)
	} else {
		p.note("Rows are identified by %s. If that is wrong, start again with --key.", s.keyNames())
	}
	names := namer{taken: map[string]bool{}}
	properties := make([]string, len(s.columns))
	for i, column := range s.columns {
		switch {
		case len(key) == 1 && key[0] == i && catalog.SameName(column.Name, catalog.ID):
			s.mapColumn(&p.action, catalog.ID, column.Name)
			key = nil
		case p.kind == catalog.Object && catalog.SameName(column.Name, catalog.Deleted):
			p.action.Operation = txn.Merge
		default:
			properties[i] = names.name(column.Name)
			t, ambiguous := column.result(s.options)
			if ambiguous {
				p.note("%s is a string, because its values have two readings. To change that, give it a type, and set dateOrder or decimalSeparator in formatOptions.", properties[i])
			}
			p.properties = append(p.properties, value.Field{Name: properties[i], Type: t, Required: slices.Contains(key, i)})
			s.mapColumn(&p.action, properties[i], column.Name)
		}
	}
	for _, position := range key {
		p.key = append(p.key, properties[position])
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.unusable))) {
		p.note("The column %s is left out, because it has no name of its own.", txn.Quote(name))
	}
	return p
}
