package scenario

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/yamldoc"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

const (
	// anyName is for the executor, the location, and a dataset that nothing names.
	anyName     = "test"
	dropTimeout = time.Minute
	severalHint = "If a scenario needs other datasets, list them all under `datasets` in place of `package`"
)

// sandbox is one scenario's datasets, and the folder that stands in for S3.
type sandbox struct {
	file    *File
	catalog *catalog.Catalog
	// first is the dataset of a step that names none.
	first  string
	s3Root string
	store  *storage.Store
	runner *runner.Runner
	engine dialect.Engine
	// last is the latest transaction, if there was one.
	last *runner.Submission
}

// newSandbox loads the file's packages. It reaches no database.
func newSandbox(file *File, target Target) (*sandbox, error) {
	datasets, err := file.datasets()
	if err != nil {
		return nil, err
	}
	config := catalog.Config{
		Executors: map[string]*catalog.Executor{anyName: target.Executor},
		Locations: map[string]catalog.LocationConfig{anyName: {Type: target.Executor.Type, Executor: anyName, Stages: target.Stages}},
	}
	for _, dataset := range datasets {
		config.Datasets = append(config.Datasets, catalog.DatasetConfig{
			ID: dataset.ID, Name: dataset.Name, Package: file.resolve(dataset.Package), Naming: dataset.Naming,
			Location: anyName, SQLName: "depot_test_" + strings.ToLower(rand.Text()[:16]),
		})
	}
	s := &sandbox{file: file, first: datasets[0].Name}
	if s.catalog, err = catalog.New(config, "."); err != nil {
		if mistake, ok := errors.AsType[*yamldoc.Error](err); ok && mistake.File == "" {
			return nil, file.place.Key("datasets").Errorf("%s", mistake.Message)
		} else if ok && file.Package != "" && strings.Contains(strings.ToLower(mistake.Message), "dataset") {
			mistake.Message += "\n" + severalHint
		}
		return nil, err
	}
	// Every bucket is emulated, so all are allowed.
	location := s.catalog.Locations[0]
	location.DataLocations, location.ExportLocations = []string{"s3://"}, []string{"s3://"}
	return s, nil
}

// datasets takes a lone package that mentions a dataset to mean itself.
func (f *File) datasets() ([]Dataset, error) {
	if f.Package == "" {
		return f.Datasets, nil
	}
	names, err := catalog.DatasetsMentioned(f.resolve(f.Package), f.place.Key("package"))
	return []Dataset{{Name: append(names, anyName)[0], Package: f.Package}}, err
}

// open creates the tables. Even if it fails, the sandbox must be closed.
func (s *sandbox) open(ctx context.Context, target Target) (err error) {
	if s.s3Root, err = os.MkdirTemp("", "depot-test-"); err != nil {
		return err
	}
	s.store = cmp.Or(target.Store, storage.Local(s.s3Root))
	s.runner = runner.New(s.catalog, runner.Options{Store: s.store, Connect: target.Connect})
	engine, err := s.runner.Engines.Get(s.catalog.Executors[0])
	if err == nil {
		err = engine.Check(ctx, nil)
	}
	if err != nil {
		return err
	}
	s.engine = engine

	// A bound table is someone's real data. Deployed as a record, its schema gets a table in the sandbox
	// with just the declared columns and key, and is then bound to that.
	bound := s.boundSchemas()
	for i, schema := range bound {
		schema.Kind, schema.Bound, schema.Table = catalog.Record, false, substituteTable(schema.Dataset, i+1)
	}
	_, err = control.New(s.runner).Deploy(ctx, dialect.DeployOptions{})
	for _, schema := range bound {
		schema.Kind, schema.Bound = catalog.Object, true
	}
	return err
}

func (s *sandbox) boundSchemas() []*catalog.Schema {
	var schemas []*catalog.Schema
	for _, dataset := range s.catalog.Datasets {
		schemas = append(schemas, dataset.Schemas...)
	}
	return slices.DeleteFunc(schemas, func(schema *catalog.Schema) bool { return !schema.Bound })
}

func substituteTable(dataset *catalog.Dataset, number int) catalog.TableName {
	name := fmt.Sprintf("_depot_stand_in_%d", number)
	if dataset.Location.Engine == catalog.Snowflake {
		return catalog.TableName{Database: dataset.SQLName, Schema: "PUBLIC", Name: name}
	}
	return catalog.TableName{Schema: dataset.SQLName, Name: name}
}

// close removes everything, after an interrupt too.
func (s *sandbox) close(ctx context.Context) error {
	if s.runner == nil {
		return nil
	}
	defer s.runner.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dropTimeout)
	defer cancel()
	err := os.RemoveAll(s.s3Root)
	if s.engine == nil {
		return err
	}
	for _, dataset := range slices.Backward(s.catalog.Datasets) {
		if dropErr := s.engine.Drop(ctx, dataset); dropErr != nil {
			err = errors.Join(err, fmt.Errorf("%s is left in the database: %w", dataset.SQLName, dropErr))
		}
	}
	return err
}
