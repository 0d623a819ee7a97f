package snowflake_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/snowflake"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/test/snowflaketest"
	"github.com/depot/depot/worker/runner"
)

const dogs = "pet.Dog: {properties: {name: string, age: integer}}\n"

// fixture is one process's view of a dataset. s3://files/ is a folder, and s3://files/big/ has the stage PUBLIC.BIG.
type fixture struct {
	*testing.T
	executor *catalog.Executor
	folder   string
	catalog  *catalog.Catalog
	dataset  *catalog.Dataset
	runner   *runner.Runner
	engine   dialect.Engine
}

func named(t *testing.T, executor *catalog.Executor, name, schemas string) *fixture {
	t.Helper()
	return (&fixture{T: t, executor: executor, folder: t.TempDir(), dataset: &catalog.Dataset{Name: name}}).with(schemas)
}

func deployed(t *testing.T, executor *catalog.Executor, schemas string) *fixture {
	t.Helper()
	f := named(t, executor, "T"+rand.Text()[:12], schemas)
	t.Cleanup(func() { f.must(f.engine.Drop(context.WithoutCancel(t.Context()), f.dataset)) })
	f.deploy()
	return f
}

// with is another process, which has the same dataset with the given package.
func (f fixture) with(schemas string) *fixture {
	f.Helper()
	path := filepath.Join(f.TempDir(), "package.yaml")
	f.must(os.WriteFile(path, []byte(schemas), 0o600))
	var err error
	f.catalog, err = catalog.New(catalog.Config{
		Executors: map[string]*catalog.Executor{"main": f.executor},
		Locations: map[string]catalog.LocationConfig{"db": {
			Type: catalog.Snowflake, Executor: "main", DataLocations: []string{"s3://files/"}, ExportLocations: []string{"s3://files/"},
			Stages: map[string]string{"s3://files/big/": f.dataset.Name + ".PUBLIC.BIG"},
		}},
		Datasets: []catalog.DatasetConfig{{Name: f.dataset.Name, SQLName: f.dataset.Name, Location: "db", Package: path}},
	}, f.folder)
	f.must(err)
	f.dataset = f.catalog.Datasets[0]
	f.runner = runner.New(f.catalog, runner.Options{
		Store:   storage.Local(f.folder),
		Connect: func(executor *catalog.Executor) (dialect.Engine, error) { return snowflake.New(executor) },
	})
	f.Cleanup(f.runner.Close)
	f.engine, err = f.runner.Engines.Get(f.catalog.Executors[0])
	f.must(err)
	return &f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) deploy() {
	f.Helper()
	_, err := f.engine.Deploy(f.Context(), f.dataset, dialect.DeployOptions{})
	f.must(err)
}

func (f fixture) file(name, content string) {
	f.Helper()
	path := filepath.Join(f.folder, "files", name)
	f.must(os.MkdirAll(filepath.Dir(path), 0o700))
	f.must(os.WriteFile(path, []byte(content), 0o600))
}

// submission is a new message with the actions, which are YAML.
func (f fixture) submission(id string, actions ...string) runner.Submission {
	f.Helper()
	list, err := yaml.YAMLToJSON([]byte("[" + strings.Join(actions, ", ") + "]"))
	f.must(err)
	request, err := txn.Parse(fmt.Appendf(nil, `{"id": %q, "dataset": %q, "includeActionResults": true, "actions": %s}`, id, f.dataset.Name, list))
	f.must(err)
	return runner.Submission{Request: request, Message: rand.Text()}
}

// job plans an action without files.
func (f fixture) job(action string) *dialect.Job {
	f.Helper()
	intent, err := planner.Resolve(f.catalog, f.submission("night's run", action).Request, planner.S3Only)
	f.must(err)
	facts := planner.Facts{Files: map[int][]planner.FileSet{}, Columns: map[planner.RelationID][]planner.Column{}}
	if a := intent.Actions[0]; a.Search != nil {
		facts.Files[0] = []planner.FileSet{{Schema: a.Target, URIs: []string{a.LocationURI}}}
	}
	for _, request := range intent.RelationsToDescribe(facts.Files) {
		facts.Columns[request.Relation], err = f.engine.Describe(f.Context(), request.Relation)
		f.must(err)
	}
	plan, err := intent.Plan(facts)
	f.must(err)
	return &dialect.Job{
		Plan:     plan,
		Entry:    dialect.Entry{Message: "m1", Fingerprint: "f1", Result: txn.Result{ID: "night's run", Status: txn.Succeeded, ActionResults: plan.Results()}},
		Progress: onQuery(func() {}), Source: unscheduled{}, Locks: unscheduled{},
	}
}

// onQuery is called when a job's query id is known.
type onQuery func()

func (call onQuery) Reached(_ txn.Phase, query string) {
	if query != "" {
		call()
	}
}

// unscheduled serves a job that no runner has.
type unscheduled struct{}

func (unscheduled) LockTables(context.Context) error { return nil }

func (unscheduled) Rows(_ context.Context, step planner.Step) value.Rows { return rowsOf(step.Input()) }

// rowsOf reads an input's data. In place of files it gives more rows than a block takes.
func rowsOf(input *planner.Input) value.Rows {
	data := input.Data
	if data == nil {
		data = []byte("[" + strings.Repeat(`{"name": "Rex"},`, 4999) + `{"name": "Rex"}]`)
	}
	fields := sqlgen.Each(input.Fields, func(f planner.Field) format.Field { return format.Field{Name: f.Name, Source: f.Source, Type: f.Type} })
	return func(yield func(*value.Row) error) error {
		_, err := format.ReadInline(format.Spec{Format: txn.JSON, Fields: fields}, data, yield)
		return err
	}
}

func (f fixture) run(actions ...string) txn.Result {
	f.Helper()
	result, err := f.runner.Run(f.Context(), f.submission(rand.Text(), actions...))
	f.must(err)
	return result
}

// counts runs an action, which must succeed with the counts.
func (f fixture) counts(action string, want txn.Counts) {
	f.Helper()
	result := f.run(action)
	if result.Status != txn.Succeeded {
		f.Fatalf("%s gave %s %v", action, result.Status, result.Error)
	}
	equal(f.T, "the counts of "+action, *result.ActionResults[0].Counts, want)
}

// fails runs actions, which must fail with want's code and place. want's message must be a part of the error's.
func (f fixture) fails(want txn.Error, actions ...string) {
	f.Helper()
	got := f.run(actions...).Error
	if got == nil || got.Code != want.Code || !strings.Contains(got.Message, want.Message) ||
		got.File != want.File || got.Line != want.Line || got.Column != want.Column {
		f.Errorf("%s\ngave %#v\nwant %#v", actions, got, &want)
	}
}

// sql runs statements in the dataset's database, as someone other than Depot would. Each row has | between its values.
func (f fixture) sql(statements ...string) []string {
	f.Helper()
	rows := snowflaketest.Query(f.T, f.executor, append([]string{"USE DATABASE " + f.dataset.SQLName}, statements...)...)
	return slices.Sorted(slices.Values(sqlgen.Each(rows, func(row []string) string { return strings.Join(row, "|") })))
}

func (f fixture) wantRows(query string, want ...string) {
	f.Helper()
	equal(f.T, query, f.sql(query), want)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// fixedRows is the input of every step.
type fixedRows value.Rows

func (rows fixedRows) Rows(context.Context, planner.Step) value.Rows { return value.Rows(rows) }
