package enginetest

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/uuid"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

// fixture is one process's view of a throwaway dataset. In its requests, s3://files/ is a folder on this machine.
type fixture struct {
	*testing.T
	backend Backend
	folder  string
	dataset *catalog.Dataset
	runner  *runner.Runner
	engine  dialect.Engine
	// tables counts those that table has made.
	tables int
}

// deployed makes a dataset with the package, which is YAML.
func deployed(t *testing.T, backend Backend, schemas string) *fixture {
	t.Helper()
	return deployedAs(t, backend, "t"+strings.ToLower(rand.Text()[:12]), schemas)
}

func deployedAs(t *testing.T, backend Backend, name, schemas string) *fixture {
	t.Helper()
	first := &fixture{T: t, backend: backend, folder: t.TempDir(), dataset: &catalog.Dataset{Name: name}}
	f := first.with(schemas)
	t.Cleanup(func() { f.must(f.engine.Drop(context.WithoutCancel(t.Context()), f.dataset)) })
	f.deploy()
	return f
}

// besides is a process that also has a second dataset, with the package, on the same location or on another of the same database.
func (f *fixture) besides(own, others string, sameLocation bool) (both, other *fixture) {
	f.Helper()
	name, path := f.dataset.Name+"_other", filepath.Join(f.TempDir(), "other.yaml")
	f.must(os.WriteFile(path, []byte(others), 0o600))
	both = f.with(own, func(config *catalog.Config) {
		location := "db"
		if !sameLocation {
			location, config.Locations["far"] = "far", config.Locations["db"]
		}
		config.Datasets = append(config.Datasets, catalog.DatasetConfig{Name: name, Location: location, Package: path})
	})
	other = new(*both)
	other.dataset = both.runner.Catalog.Datasets[1]
	f.Cleanup(func() { f.must(f.engine.Drop(context.WithoutCancel(f.Context()), other.dataset)) })
	both.deploy()
	return both, other
}

// with is another process, which has the same dataset with the given package. It deploys nothing.
func (f *fixture) with(schemas string, changes ...func(*catalog.Config)) *fixture {
	f.Helper()
	other := *f
	config := catalog.Config{
		Executors: map[string]*catalog.Executor{"main": &f.backend.Executor},
		Locations: map[string]catalog.LocationConfig{"db": {
			Type: f.backend.Executor.Type, Executor: "main", DataLocations: []string{"s3://files/"}, ExportLocations: []string{"s3://files/"},
		}},
		Datasets: []catalog.DatasetConfig{{Name: f.dataset.Name, Location: "db", Package: filepath.Join(f.TempDir(), "package.yaml")}},
	}
	for _, change := range changes {
		change(&config)
	}
	f.must(os.WriteFile(config.Datasets[0].Package, []byte(schemas), 0o600))
	loaded, err := catalog.New(config, f.folder)
	f.must(err)
	other.dataset = loaded.Datasets[0]
	other.runner = runner.New(loaded, runner.Options{Store: storage.Local(f.folder), Connect: f.backend.Connect})
	f.Cleanup(other.runner.Close)
	other.engine, err = other.runner.Engines.Get(loaded.Executors[0])
	f.must(err)
	return &other
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) deploy() {
	f.Helper()
	_, err := control.New(f.runner).Deploy(f.Context(), dialect.DeployOptions{})
	f.must(err)
}

// file writes s3://files/name.
func (f *fixture) file(name, content string) {
	f.Helper()
	path := filepath.Join(f.folder, "files", name)
	f.must(os.MkdirAll(filepath.Dir(path), 0o700))
	f.must(os.WriteFile(path, []byte(content), 0o600))
}

// table makes a table that Depot does not own, beside the dataset's first schema, and gives its name as a URI has it.
// columns and rows are SQL, as in "id VARCHAR, n INTEGER" and "('a', 1)".
func (f *fixture) table(columns string, rows ...string) string {
	f.Helper()
	name := f.dataset.Schemas[0].Table
	f.tables++
	name.Name = f.dataset.Location.Engine.Fold(fmt.Sprintf("raw_%d", f.tables))
	f.backend.Exec(f.T, fmt.Sprintf("CREATE TABLE %s (%s)", sqlgen.Table(name), columns))
	if len(rows) > 0 {
		f.backend.Exec(f.T, fmt.Sprintf("INSERT INTO %s VALUES %s", sqlgen.Table(name), strings.Join(rows, ", ")))
	}
	return name.String()
}

func (f *fixture) tableURI(columns string, rows ...string) string {
	f.Helper()
	return string(f.backend.Executor.Type) + "://" + f.table(columns, rows...)
}

// submission is a new message with the actions, each of which is JSON or YAML.
func (f *fixture) submission(id string, actions ...string) runner.Submission {
	f.Helper()
	actions = slices.Clone(actions)
	for i, action := range actions {
		if !strings.HasPrefix(action, `{"`) {
			asJSON, err := yaml.YAMLToJSON([]byte(action))
			f.must(err)
			actions[i] = string(asJSON)
		}
	}
	request, err := txn.Parse(fmt.Appendf(nil, `{"dataset": %q, "includeActionResults": true, "actions": [%s]}`, f.dataset.Name, strings.Join(actions, ",")))
	f.must(err)
	request.ID = id
	return runner.Submission{Request: request, Message: uuid.NewString()}
}

func (f *fixture) deliver(submission runner.Submission) txn.Result {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), 5*time.Minute)
	defer cancel()
	result, err := f.runner.Run(ctx, submission)
	f.must(err)
	return result
}

func (f *fixture) run(actions ...string) txn.Result {
	f.Helper()
	return f.deliver(f.submission(uuid.NewString(), actions...))
}

// dryRun delivers one, as a command does if local and otherwise as the queue does.
func (f *fixture) dryRun(id string, local bool, actions ...string) txn.Result {
	f.Helper()
	submission := f.submission(id, actions...)
	submission.Request.DryRun, submission.Local = true, local
	result := f.deliver(submission)
	if !result.DryRun || result.Status == txn.Succeeded {
		f.Errorf("a dry run gave %s, with dryRun %t", result.Status, result.DryRun)
	}
	return result
}

func (f *fixture) rejects(id string) (rejects []txn.Reject) {
	f.Helper()
	f.must(f.engine.Rejects(f.Context(), f.dataset, id, func(reject txn.Reject) error {
		rejects = append(rejects, reject)
		return nil
	}))
	return rejects
}

// apply runs a transaction that must succeed.
func (f *fixture) apply(actions ...string) txn.Result {
	f.Helper()
	result := f.run(actions...)
	f.wantStatus(result, txn.Succeeded, false)
	return result
}

// counts runs one action, which must succeed with the counts.
func (f *fixture) counts(action string, want txn.Counts) {
	f.Helper()
	equal(f, "counts of "+action, *f.apply(action).ActionResults[0].Counts, want)
}

// fails runs a transaction that must fail with the code, and the parts of the place that want has.
// want's message must be a part of the error's.
func (f *fixture) fails(want txn.Error, actions ...string) {
	f.Helper()
	result := f.run(actions...)
	got := result.Error
	if got == nil || got.Code != want.Code || !strings.Contains(got.Message, want.Message) ||
		want.Action != nil && !cmp.Equal(got.Action, want.Action) || want.File != "" && got.File != want.File ||
		want.Line != 0 && got.Line != want.Line || want.Column != "" && got.Column != want.Column {
		var place string
		if got != nil {
			place = got.Place()
		}
		f.Errorf("%s\ngave %s %v (%s)\nwant %v (%s)", strings.Join(actions, "\n"), result.Status, got, place, &want, want.Place())
	}
}

func (f *fixture) wantStatus(result txn.Result, status txn.Status, replayed bool) {
	f.Helper()
	if result.Status != status || result.Replayed != replayed {
		f.Fatalf("got %s (replayed: %t, error: %v), want %s (replayed: %t)", result.Status, result.Replayed, result.Error, status, replayed)
	}
}

// rows reads some columns of a schema's table or, if the name ends in " history", of its history.
// Each row is its values' text with | between them and ~ for null. They are sorted.
func (f *fixture) rows(name, columns string) []string {
	f.Helper()
	name, isHistory := strings.CutSuffix(name, " history")
	schema, err := f.dataset.Schema(name)
	f.must(err)
	relation := &planner.Relation{RelationID: planner.RelationID{Schema: schema, Table: schema.Table}}
	properties := schema.Columns()
	if isHistory {
		relation.Table, properties = *schema.History, schema.HistoryColumns()
	}
	input := &planner.Input{Relation: relation}
	for column := range strings.FieldsSeq(columns) {
		p := properties[slices.IndexFunc(properties, func(p *catalog.Property) bool { return p.Name == column })]
		input.Fields = append(input.Fields, planner.Field{Name: p.Name, Type: p.Type, From: &planner.Column{Name: p.Column, Type: p.Type, Size: -1}})
	}
	var rows []string
	f.must(f.engine.Read(f.Context(), input)(func(row *value.Row) error {
		texts := make([]string, len(row.Values))
		for i, v := range row.Values {
			texts[i] = show(input.Fields[i].Type, v)
		}
		rows = append(rows, strings.Join(texts, "|"))
		return nil
	}))
	slices.Sort(rows)
	return rows
}

func show(t value.Type, v value.Value) string {
	if v.State != value.Present {
		return "~"
	}
	if t.Kind == value.Binary {
		return base64.StdEncoding.EncodeToString(v.Bytes)
	}
	text := string(value.AppendText(nil, t, v))
	if t.Kind == value.Decimal && strings.Contains(text, ".") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

func (f *fixture) wantRows(name, columns string, want ...string) {
	f.Helper()
	equal(f, name+": "+columns, f.rows(name, columns), slices.Sorted(slices.Values(want)))
}

func equal[T any](f *fixture, what string, got, want T) {
	f.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
