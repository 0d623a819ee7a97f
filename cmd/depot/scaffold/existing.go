package scaffold

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/catalog"
)

// open finds the dataset that --add adds to, and its package.
func (p *Project) open() error {
	if _, err := os.Stat(p.configPath); errors.Is(err, fs.ErrNotExist) {
		return refuse("There is no config at %s to add to: leave out --add, or name one with --config", p.configPath)
	}
	loaded, err := catalog.Load(p.configPath)
	if err != nil {
		return err
	}
	var names []string
	for _, dataset := range loaded.Datasets {
		names = append(names, dataset.Name)
	}
	if p.options.Dataset == "" && len(names) > 1 {
		return refuse("Choose the dataset with --dataset: %s", binding.List(names))
	}
	if p.existing, err = loaded.Dataset(cmp.Or(p.options.Dataset, names[0])); err != nil {
		return err
	}
	p.dataset, p.naming, p.packagePath = p.existing.ID, p.existing.Naming, p.existing.PackagePath
	return nil
}

// schemaNamed also finds shop.Orders as Orders, if no other namespace has one. It is nil if there is none.
func (p *Project) schemaNamed(name string) *catalog.Schema {
	if p.existing == nil {
		return nil
	}
	var alike []*catalog.Schema
	for _, schema := range p.existing.Schemas {
		if schema.Name == name {
			return schema
		}
		if catalog.SameName(schema.Name[strings.LastIndexByte(schema.Name, '.')+1:], name) {
			alike = append(alike, schema)
		}
	}
	if len(alike) != 1 {
		return nil
	}
	return alike[0]
}

// schemaOf is the schema that made a table or is bound to it, or nil.
func (p *Project) schemaOf(table catalog.TableName) *catalog.Schema {
	if p.existing == nil {
		return nil
	}
	for _, schema := range p.existing.Schemas {
		onSearchPath := schema.Table.Schema == "" && table.Schema == "public" && schema.Table.Name == table.Name
		if schema.Table == table || onSearchPath || slices.Contains(schema.MadeTables(), table) {
			return schema
		}
	}
	return nil
}

func propertyNames(schema *catalog.Schema) (names []string) {
	for _, property := range schema.Properties {
		names = append(names, property.Name)
	}
	return names
}
