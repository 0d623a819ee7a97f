// Package scaffold drafts a config, schemas and a request from sample files or existing tables.
package scaffold

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/depot/depot/dialect/postgres"
	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// DSNVariable is where the config looks for its connection string, so that no password is written down.
const DSNVariable = "DATABASE_URL"

// Options say what to draft. They need a config, and a sample or tables.
type Options struct {
	Config string
	// Add says that the config exists.
	Add             bool
	Dataset, Schema string
	Sample          string
	SampleOptions
	// Tables are names, or schema.* for all of a Postgres schema.
	Tables []string
	// AllColumns declares the columns that the database maintains too.
	AllColumns bool
}

// Project is what init is to write.
type Project struct {
	// SuggestedKey is a unique column of the sample that may be a better key.
	SuggestedKey string
	// Created is the files that Write made, if removing them takes back all that it did.
	Created []string

	options                          Options
	configPath, packagePath, dataset string
	naming                           catalog.Naming
	// existing is the dataset to add to, or nil.
	existing *catalog.Dataset
	drafts   []*draft
	// bulk is true if the request loads a folder for each table.
	bulk bool
	// named is the tables that a flag names one by one.
	named []catalog.TableName

	notes
	decisions []decision
	tablesOf  map[decision][]string
}

// Draft reads the sample and the tables. It writes nothing.
func Draft(ctx context.Context, store *storage.Store, options Options) (*Project, error) {
	p := &Project{
		options: options, configPath: options.Config, packagePath: filepath.Join(filepath.Dir(options.Config), packageFolder),
		dataset: cmp.Or(options.Dataset, "depot"), naming: catalog.LowerSnake, tablesOf: map[decision][]string{},
	}
	p.bulk = len(options.Tables) > 1 || slices.ContainsFunc(options.Tables, isWildcard)
	if p.bulk && (options.Sample != "" || options.Schema != "") {
		return nil, refuse("A sample or --schema goes with one --table, not several")
	}
	if options.Add {
		if err := p.open(); err != nil {
			return nil, err
		}
	}
	if options.Sample != "" {
		return p, p.draftSample(ctx, store)
	}
	return p, p.draftTables(ctx)
}

func refuse(format string, args ...any) error { return txn.Errorf(txn.InvalidRequest, format, args...) }

// draftSample drafts a new schema, or more of one that the package has. Either may be bound to a table.
func (p *Project) draftSample(ctx context.Context, store *storage.Store) error {
	name, tables, given := cmp.Or(p.options.Schema, sampleSchemaName(p.options.Sample)), p.options.Tables, p.options.SampleOptions
	var schema *catalog.Schema
	if len(tables) == 0 {
		schema = p.schemaNamed(name)
		if schema != nil && schema.Bound {
			tables = []string{qualified(schema.Table)}
		}
	}
	outlines, err := p.outlines(ctx, tables)
	if err != nil {
		return err
	}
	for _, outline := range outlines {
		schema = cmp.Or(schema, p.schemaOf(outline.Name))
		for _, column := range outline.Columns {
			given.whole = append(given.whole, column.Name)
		}
	}
	if schema != nil {
		if schema.Kind != catalog.Object && schema.Kind != catalog.Record || len(given.Key) > 0 || len(outlines) > 0 && !schema.Bound {
			return refuse("The package has %s, and --add changes neither its kind nor its key: name a new schema with --schema", schema.Name)
		}
		given.whole = append(given.whole, propertyNames(schema)...)
	}
	sample, err := readSample(ctx, store, p.options.Sample, given)
	if err != nil {
		return err
	}
	p.notes = slices.Concat(p.notes, sample.notes, sample.columnNotes())
	p.checkReadable(sample.uri)
	var d *draft
	switch {
	case len(outlines) > 0:
		if d, err = p.fromTable(outlines[0], sample); err != nil {
			return refuse("%s cannot be bound, because %v", outlines[0].Name, err)
		}
		if schema == nil {
			name = p.nameFor(outlines[0].Name)
		}
		p.note("The request writes the sample's rows to %s.", outlines[0].Name)
	case schema != nil:
		d = p.extendFromSample(schema, sample)
	default:
		d = p.fromSample(sample)
	}
	d.name = name
	if schema == nil || p.keepNew(d, schema) {
		p.drafts = append(p.drafts, d)
	}
	return nil
}

// keepNew cuts a draft down to the properties that the schema lacks, and reports whether there are any.
func (p *Project) keepNew(d *draft, schema *catalog.Schema) bool {
	d.name, d.extends = schema.Name, schema
	var drafted, added, lacking []string
	for _, property := range d.properties {
		drafted = append(drafted, property.Name)
	}
	for _, property := range schema.Properties {
		if binding.Index(drafted, property.Name) < 0 && property.Expression == nil {
			lacking = append(lacking, property.Name)
		}
	}
	d.properties = slices.DeleteFunc(d.properties, func(f value.Field) bool { return binding.Index(propertyNames(schema), f.Name) >= 0 })
	for _, property := range d.properties {
		added = append(added, property.Name)
	}
	if len(added) == 0 {
		p.note("%s already has every column of the sample.", schema.Name)
		return false
	}
	p.note("%s gains %s.", schema.Name, binding.List(added))
	if len(lacking) > 0 && d.action.Operation == txn.Upsert {
		d.action.Operation = txn.Patch
		p.note("The sample lacks %s, so the request is a PATCH, which leaves those alone.", binding.List(lacking))
	} else if len(lacking) > 0 {
		p.note("The sample lacks %s. Unless it is JSON, the request needs a columnMapping for those.", binding.List(lacking))
	}
	return true
}

// checkReadable says so if the config, which --add leaves alone, keeps actions from the sample.
func (p *Project) checkReadable(uri string) {
	if p.existing == nil || !strings.HasPrefix(uri, "s3://") {
		return
	}
	if !slices.ContainsFunc(p.existing.Location.DataLocations, func(folder string) bool { return catalog.Under(folder, uri) }) {
		p.note("Add %s to dataLocations in %s, so that the request may read it.", uri[:strings.LastIndexByte(uri, '/')+1], p.configPath)
	}
}

// DSNAdvice is for a user whose DSNVariable is unset or wrong.
const DSNAdvice = "Set " + DSNVariable + " to a connection string such as postgres://user:password@host:5432/database."

// connect reaches the database of the dataset to add to or, for a new project, the one in DSNVariable.
func (p *Project) connect() (*postgres.Engine, error) {
	if p.existing != nil {
		if p.existing.Location.Engine != catalog.Postgres {
			return nil, refuse("init reads tables only on Postgres, and %s is not there", p.existing.Name)
		}
		executor, err := p.existing.AnyExecutor()
		if err != nil {
			return nil, err
		}
		return postgres.New(executor, postgres.Options{})
	}
	dsn := catalog.Secret(os.Getenv(DSNVariable))
	if dsn == "" {
		return nil, refuse("%s", DSNAdvice)
	}
	engine, err := postgres.New(&catalog.Executor{DSN: dsn}, postgres.Options{})
	if err != nil {
		return nil, refuse("%s", DSNAdvice)
	}
	return engine, nil
}
