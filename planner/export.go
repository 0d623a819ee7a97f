package planner

import (
	"cmp"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/partition"
)

func (r resolver) export(a *Action) (err error) {
	if err := cmp.Or(r.schemaSource(a), r.exportFolder(a)); err != nil {
		return err
	}
	if err := a.resolveCursor(); err != nil {
		return err
	}
	input := exportInput(*a)
	a.keys, err = partition.KeysOf(a.ExportOptions.PartitionColumns, input.Columns(), a.LocationURI)
	return err
}

func planExport(a Action, facts Facts) (*Export, error) {
	export := &Export{Input: exportInput(a), URI: a.LocationURI, Format: a.Format, Options: a.ExportOptions, Keys: a.keys}
	return export, export.Input.read(a, a.relation.Schema.Dataset, facts)
}

func exportInput(a Action) (input Input) {
	source := a.relation.Schema
	properties := source.Content()
	for _, p := range source.HistoryColumns() {
		if a.Cursor != "" && (p.Name == catalog.Version || p.Name == catalog.Deleted) {
			properties = append(properties, p)
		}
	}
	for _, property := range properties {
		input.Fields = append(input.Fields, Field{Name: property.Name, Source: property.Name, Type: property.Type})
	}
	return input
}
