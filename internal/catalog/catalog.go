// Package catalog loads the config and the packages, checks them, and answers questions about names:
// which dataset, which schema, which table, which executor.
package catalog

import (
	"slices"
	"strings"

	"github.com/depot/depot/internal/txn"
)

// Catalog is a checked config. Nothing in it changes after loading.
type Catalog struct {
	Queue     Queue
	Worker    Worker
	API       *API
	Executors []*Executor // in name order
	Locations []*Location // in name order, without the composites
	// Datasets come after the ones that they use.
	Datasets []*Dataset
	Triggers []Trigger

	// byName has each dataset under its id and its name.
	byName map[string]*Dataset
}

// Dataset finds a dataset by its id or its name.
func (c *Catalog) Dataset(ref string) (*Dataset, error) {
	dataset := c.byName[ref]
	if dataset != nil {
		return dataset, nil
	}
	var names []string
	for _, dataset := range c.Datasets {
		names = append(names, dataset.Name)
	}
	return nil, txn.Errorf(txn.DatasetNotFound, "No dataset has the id or name %s%s", txn.Quote(ref), txn.Suggest(ref, names))
}

// Location is one database.
type Location struct {
	Name            string
	Engine          Engine
	Executor        *Executor // may be nil
	DataLocations   []string
	ExportLocations []string
	Stages          map[string]string
}

// Under reports whether an S3 URI is the folder, or lies in it. s3://a/day1 does not hold s3://a/day10.
func Under(folder, uri string) bool {
	return strings.HasPrefix(uri+"/", strings.TrimRight(folder, "/")+"/")
}

// Dataset is a package on a location.
type Dataset struct {
	ID, Name string
	// Location is the primary, for a dataset on a composite location.
	Location *Location
	// Secondary is the copy that a composite location keeps: the objects that have history, and nothing else.
	Secondary *Dataset
	Naming    Naming
	// SQLName is the Postgres schema or the Snowflake database.
	SQLName string
	// Schemas come after the ones that they use, and otherwise in name order.
	Schemas []*Schema
	// PackagePath is the file or the folder that the package was read from.
	PackagePath string
	// Fingerprint changes with the package's meaning, and not with its layout or comments.
	Fingerprint string

	executors map[Purpose]*Executor
	byName    map[string]*Schema
}

func (d *Dataset) add(s *Schema) { d.Schemas, d.byName[s.Name] = append(d.Schemas, s), s }

// Names is the dataset as a result names it.
func (d *Dataset) Names() txn.DatasetName { return txn.DatasetName{ID: d.ID, Name: d.Name} }

// Tiers is the dataset and, after it, its secondary if it has one.
func (d *Dataset) Tiers() []*Dataset {
	if d.Secondary == nil {
		return []*Dataset{d}
	}
	return []*Dataset{d, d.Secondary}
}

// Schema finds a schema by its qualified name.
func (d *Dataset) Schema(name string) (*Schema, error) {
	schema := d.byName[name]
	if schema != nil {
		return schema, nil
	}
	return nil, txn.Errorf(txn.SchemaNotFound, "Dataset %s has no schema %s%s", d.Name, txn.Quote(name), txn.Suggest(name, d.SchemaNames()))
}

// SchemaNames lists the dataset's schemas in name order.
func (d *Dataset) SchemaNames() []string {
	names := make([]string, len(d.Schemas))
	for i, schema := range d.Schemas {
		names[i] = schema.Name
	}
	slices.Sort(names)
	return names
}

// Executor is the dataset's executor for the purpose, else its location's.
func (d *Dataset) Executor(purpose Purpose) (*Executor, error) {
	executor := d.executors[purpose]
	if executor != nil {
		return executor, nil
	}
	if d.Location.Executor != nil {
		return d.Location.Executor, nil
	}
	return nil, txn.Errorf(txn.ExecutorNotFound,
		"Executor could not be located for the purpose %s: give dataset %s one for it, or give location %s a default",
		purpose, d.Name, d.Location.Name)
}

// AnyExecutor is an executor with which to reach the dataset's ledger, whatever the purpose.
func (d *Dataset) AnyExecutor() (*Executor, error) {
	for _, purpose := range Purposes {
		if executor, err := d.Executor(purpose); err == nil {
			return executor, nil
		}
	}
	return d.Executor(ForAPI)
}
