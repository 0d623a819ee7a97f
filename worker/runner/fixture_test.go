package runner_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/engines"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

func TestMain(m *testing.M) { harness.Main(m) }

const dogs = `
pet.Dog: {properties: {name: string, price: decimal, born: datetime, extra: any}}
pet.Visit: {type: record, properties: {note: string!}}`

func postgres(t *testing.T) *catalog.Executor {
	return &catalog.Executor{Type: catalog.Postgres, DSN: catalog.Secret(harness.Postgres(t))}
}

// world is two databases, at the locations near and far, and the composite location both.
type world struct {
	*testing.T
	near, far *catalog.Executor
	// name is a dataset's that no other test uses, since a Snowflake may be shared.
	name string
	// timeout is worker.timeout, if it is set.
	timeout time.Duration
	// inPlaceOfApply, if it is set, is for queueUp.
	inPlaceOfApply func(context.Context, []*dialect.Job) ([]dialect.Entry, error)
}

func newWorld(t *testing.T, near, far func(*testing.T) *catalog.Executor) world {
	t.Parallel()
	return world{T: t, near: near(t), far: far(t), name: "t" + strings.ReplaceAll(uuid.NewString(), "-", "")[:12]}
}

// process is one worker's runner.
type process struct {
	*testing.T
	*runner.Runner
	control.Control
	catalog *catalog.Catalog
}

// intercept stands between the runner and an executor's Apply. apply is the real one.
type intercept func(ctx context.Context, executor string, jobs []*dialect.Job, apply func() ([]dialect.Entry, error)) ([]dialect.Entry, error)

type intercepted struct {
	dialect.Engine
	executor string
	around   intercept
}

func (e intercepted) Apply(ctx context.Context, jobs ...*dialect.Job) ([]dialect.Entry, error) {
	return e.around(ctx, e.executor, jobs, func() ([]dialect.Entry, error) { return e.Engine.Apply(ctx, jobs...) })
}

// start deploys the datasets, whose Package is the YAML itself. around may be nil.
func (w world) start(around intercept, datasets ...catalog.DatasetConfig) process {
	w.Helper()
	folder := w.TempDir()
	for i, dataset := range datasets {
		datasets[i].Package = filepath.Join(folder, dataset.Name+".yaml")
		must(w.T, os.WriteFile(datasets[i].Package, []byte(dataset.Package), 0o600))
	}
	loaded, err := catalog.New(catalog.Config{
		Worker:    catalog.Worker{Concurrency: 2, Timeout: catalog.Duration{Duration: w.timeout}},
		Executors: map[string]*catalog.Executor{"near": w.near, "far": w.far, "heavy": w.far},
		Locations: map[string]catalog.LocationConfig{
			"near": {Type: w.near.Type, Executor: "near", DataLocations: []string{"s3://files/"}, ExportLocations: []string{"s3://files/"}},
			"far":  {Type: w.far.Type, Executor: "far"},
			"both": {Type: catalog.Composite, Primary: "near", Secondary: "far"},
		},
		Datasets: datasets,
	}, folder)
	must(w.T, err)
	connect := engines.Connector(2, nil)
	deployer := runner.New(loaded, runner.Options{Connect: connect})
	_, err = control.New(deployer).Deploy(w.Context(), dialect.DeployOptions{})
	must(w.T, err)
	w.Cleanup(func() {
		defer deployer.Close()
		for _, dataset := range loaded.Datasets {
			for _, tier := range dataset.Tiers() {
				engine, _ := deployer.Engines.Get(tier.Location.Executor)
				must(w.T, engine.Drop(context.WithoutCancel(w.Context()), tier))
			}
		}
	})
	r := runner.New(loaded, runner.Options{Store: storage.Local(folder), RetryForever: true, Connect: func(e *catalog.Executor) (dialect.Engine, error) {
		engine, err := connect(e)
		if around != nil {
			engine = intercepted{engine, e.Name, around}
		}
		return engine, err
	}})
	p := process{w.T, r, control.New(r), loaded}
	w.Cleanup(p.Close)
	return p
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p process) message(dataset, actions string) runner.Submission {
	p.Helper()
	id := uuid.NewString()
	request, err := txn.Parse(fmt.Appendf(nil, `{"id": %q, "dataset": %q, "includeActionResults": true, "actions": [%s]}`, id, dataset, actions))
	must(p.T, err)
	return runner.Submission{Request: request, Message: id}
}

func (p process) background(submission runner.Submission) <-chan txn.Result {
	done := make(chan txn.Result, 1)
	go func() {
		result, err := p.Runner.Run(p.Context(), submission)
		if err != nil {
			p.Error(err)
		}
		done <- result
	}()
	return done
}

func (p process) succeed(submission runner.Submission) txn.Result {
	p.Helper()
	result := <-p.background(submission)
	if result.Status != txn.Succeeded {
		p.Fatalf("got %s %v", result.Status, result.Error)
	}
	return result
}

// await polls a transaction's status until it is as wanted.
func (p process) await(submission runner.Submission, wanted func(txn.Result) bool) txn.Result {
	p.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		state, _, err := p.Status(p.Context(), submission.Request.Dataset.ID, submission.Request.ID)
		if must(p.T, err); wanted(state) {
			return state
		} else if time.Now().After(deadline) {
			p.Fatalf("the status is still %+v", state)
		}
	}
}

// dogs is each dog's version and properties, by id.
func (p process) dogs(dataset *catalog.Dataset) map[string]string {
	p.Helper()
	schema, err := dataset.Schema("pet.Dog")
	must(p.T, err)
	engine, err := p.Engines.Get(dataset.Location.Executor)
	must(p.T, err)
	input := &planner.Input{Relation: &planner.Relation{RelationID: planner.RelationID{Schema: schema, Table: schema.Table}}}
	for _, c := range append(schema.System[:2:2], schema.Properties...) {
		input.Fields = append(input.Fields, planner.Field{Name: c.Name, Type: c.Type, From: &planner.Column{Name: c.Column, Type: c.Type, Size: -1}})
	}
	found := map[string]string{}
	must(p.T, engine.Read(p.Context(), input)(func(row *value.Row) error {
		var cells []string
		for i, v := range row.Values[1:] {
			if v.State == value.Present {
				cells = append(cells, string(value.AppendText(nil, input.Fields[i+1].Type, v)))
			}
		}
		found[string(row.Values[0].Bytes)] = strings.Join(cells, " ")
		return nil
	}))
	return found
}

func write(operation txn.Operation, rows string) string {
	return fmt.Sprintf(`{"operation": %q, "target": "pet.Dog", "data": [%s]}`, operation, rows)
}
