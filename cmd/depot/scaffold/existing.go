package scaffold

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/catalog"
)

// open finds the dataset that --add adds to, and its package.
func (p *Project) open() error {
	text, err := os.ReadFile(p.configPath)
	if errors.Is(err, fs.ErrNotExist) {
		return refuse("There is no config at %s to add to: leave out --add, or name one with --config", p.configPath)
	} else if err != nil {
		return err
	}
	loaded, err := catalog.Load(p.configPath)
	if err != nil {
		return err
	}
	// A catalog does not keep its packages' paths.
	var config struct {
		Datasets []struct{ Name, Package string }
	}
	if err := yaml.Unmarshal(text, &config); err != nil {
		return err
	}
	var names []string
	for _, dataset := range config.Datasets {
		names = append(names, expanded(dataset.Name))
	}
	if p.options.Dataset == "" && len(names) != 1 {
		return refuse("Choose the dataset with --dataset: %s", binding.List(names))
	}
	if p.existing, err = loaded.Dataset(cmp.Or(p.options.Dataset, strings.Join(names, ""))); err != nil {
		return err
	}
	i := slices.Index(names, p.existing.Name)
	if i < 0 {
		return refuse("%s does not declare %s itself", p.configPath, p.existing.Name)
	}
	p.dataset, p.naming, p.packagePath = p.existing.ID, p.existing.Naming, expanded(config.Datasets[i].Package)
	if !filepath.IsAbs(p.packagePath) {
		p.packagePath = filepath.Join(filepath.Dir(p.configPath), p.packagePath)
	}
	return nil
}

func expanded(text string) string {
	return os.Expand(text, func(reference string) string {
		name, fallback, _ := strings.Cut(reference, ":-")
		return cmp.Or(os.Getenv(name), fallback)
	})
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
