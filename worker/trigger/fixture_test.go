package trigger_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/goccy/go-yaml"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/engines"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/snowflaketest"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
	"github.com/depot/depot/worker/trigger"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	schemas = "Item: {properties: {name: string, size: integer}}\nLog: {type: record, properties: {name: string}}\n" +
		"Event: {orderBy: [size], properties: {name: string, size: integer}}"

	upserts = `actions: [{operation: UPSERT, target: Item, format: JSON}]`
	appends = `actions: [{operation: INSERT_RECORD, target: Log, format: JSON}]`
)

// world is a dataset, and its trigger's folder s3://in/files/ on this machine.
type world struct {
	*testing.T
	executor *catalog.Executor
	catalog  *catalog.Catalog
	root     string

	mutex sync.Mutex
	// clock is the time of the last upload. It starts well after the trigger does.
	clock time.Time
}

func postgres(t *testing.T) *catalog.Executor {
	return &catalog.Executor{Type: catalog.Postgres, DSN: catalog.Secret(harness.Postgres(t))}
}

// onEachEngine deploys a trigger with the settings, which are YAML.
func onEachEngine(t *testing.T, settings string, test func(*world)) {
	t.Parallel()
	t.Run("Postgres", func(t *testing.T) { test(newWorld(t, postgres(t), settings)) })
	t.Run("Snowflake", func(t *testing.T) { test(newWorld(t, snowflaketest.Executor(t), settings)) })
}

func newWorld(t *testing.T, executor *catalog.Executor, settings string) *world {
	w := &world{T: t, executor: executor, root: t.TempDir(), clock: time.Now().Add(time.Hour).Truncate(time.Second)}
	name := "t" + strings.ToLower(rand.Text()[:12])
	config := catalog.Trigger{Name: "files", Bucket: "in", Prefix: "files/", Dataset: name}
	text, err := yaml.YAMLToJSON([]byte("{" + settings + "}"))
	w.must(errors.Join(err, json.Unmarshal(text, &config), os.MkdirAll(w.path(""), 0o700)))
	p := w.redeploy(schemas, config)
	t.Cleanup(func() { w.must(p.engine().Drop(context.WithoutCancel(t.Context()), w.catalog.Datasets[0])) })
	return w
}

// redeploy gives the dataset a package and triggers. A process delivers to the first.
func (w *world) redeploy(schemas string, triggers ...catalog.Trigger) *process {
	err := os.WriteFile(filepath.Join(w.root, "package.yaml"), []byte(schemas), 0o600)
	w.must(err)
	w.catalog, err = catalog.New(catalog.Config{
		Executors: map[string]*catalog.Executor{"main": w.executor},
		Locations: map[string]catalog.LocationConfig{"db": {
			Type: w.executor.Type, Executor: "main", DataLocations: []string{"s3://in/"}, ExportLocations: []string{"s3://out/"},
		}},
		Datasets: []catalog.DatasetConfig{{Name: triggers[0].Dataset, Location: "db", Package: "package.yaml"}},
		Triggers: triggers,
	}, w.root)
	w.must(err)
	p := w.process(nil)
	_, err = control.New(p.runner).Deploy(w.Context(), dialect.DeployOptions{})
	w.must(err)
	return p
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func equal[T any](w *world, what string, got, want T) {
	w.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) path(name string) string { return filepath.Join(w.root, "in", "files", name) }

// upload writes a file a second after the last, and gives its event.
func (w *world) upload(name, content string) trigger.Event {
	w.Helper()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.clock = w.clock.Add(time.Second)
	draft := filepath.Join(w.root, "draft")
	w.must(errors.Join(os.MkdirAll(filepath.Dir(w.path(name)), 0o700), os.WriteFile(draft, []byte(content), 0o600),
		os.Chtimes(draft, w.clock, w.clock), os.Rename(draft, w.path(name))))
	object, _, err := storage.Local(w.root).Stat(w.Context(), "s3://in/files/"+name, "")
	w.must(err)
	return trigger.Event{Kind: trigger.Created, Bucket: "in", Key: "files/" + name, ETag: object.ETag, Sequencer: fmt.Sprintf("%X", w.clock.Unix()), Time: w.clock}
}

func (w *world) remove(names ...string) {
	for _, name := range names {
		w.must(os.Remove(w.path(name)))
	}
}

// rows selects the columns of a table, with | between a row's values, sorted.
func (w *world) rows(columns, table string) (lines []string) {
	w.Helper()
	var rows [][]string
	if name := w.catalog.Datasets[0].SQLName; w.executor.Type == catalog.Postgres {
		rows = harness.Query(w, string(w.executor.DSN), "SELECT "+columns+" FROM "+name+"."+table)
	} else {
		rows = snowflaketest.Query(w, w.executor, "SELECT "+columns+" FROM "+name+".PUBLIC."+table)
	}
	for _, row := range rows {
		lines = append(lines, strings.Join(row, "|"))
	}
	return slices.Sorted(slices.Values(lines))
}

func (w *world) wantItems(want ...string) {
	w.Helper()
	equal(w, "the items", w.rows("id, name", "item"), want)
}

func (w *world) wantLog(want ...string) {
	w.Helper()
	equal(w, "the log", w.rows("name", "log"), want)
}

// process is one worker, without its queue.
type process struct {
	*world
	runner  *runner.Runner
	trigger *trigger.Trigger
	// reported is the results of the uploads that its listings found.
	reported []txn.Result
}

// process starts one. wrap, if it is not nil, stands between it and the database.
func (w *world) process(wrap func(dialect.Engine) dialect.Engine) *process {
	p := &process{world: w}
	p.runner = runner.New(w.catalog, runner.Options{Store: storage.Local(w.root), Connect: func(executor *catalog.Executor) (dialect.Engine, error) {
		engine, err := engines.Connector(4, nil)(executor)
		if wrap != nil {
			engine = wrap(engine)
		}
		return engine, err
	}})
	w.Cleanup(p.runner.Close)
	p.trigger = trigger.NewSet(p.runner, p.report)[0]
	return p
}

func (p *process) report(_ context.Context, _ string, result txn.Result) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.reported = append(p.reported, result)
	return nil
}

func (p *process) engine() dialect.Engine {
	engine, err := p.runner.Engines.Any(p.catalog.Datasets[0])
	p.must(err)
	return engine
}

// try delivers an event in a new message.
func (p *process) try(ctx context.Context, event trigger.Event) (txn.Result, error) {
	submission := p.trigger.Submission(event)
	submission.Message = rand.Text()
	return p.runner.Run(ctx, submission)
}

func (p *process) deliver(event trigger.Event, want txn.Status) txn.Result {
	p.Helper()
	result, err := p.try(p.Context(), event)
	p.must(err)
	if result.Status != want {
		p.Fatalf("the event for %s gave %s %v %s, want %s", event.Key, result.Status, result.Error, result.Reason, want)
	}
	return result
}

// refuses delivers an event, which must fail with a message that has the text.
func (p *process) refuses(event trigger.Event, text string) {
	p.Helper()
	if failure := p.deliver(event, txn.Failed).Error; failure.Code != txn.InvalidFile || !strings.Contains(failure.Message, text) {
		p.Errorf("got %v, want INVALID_FILE with %q", failure, text)
	}
}

// statuses takes what has been reported.
func (p *process) statuses() (statuses []txn.Status) {
	for _, result := range p.reported {
		statuses = append(statuses, result.Status)
	}
	p.reported = nil
	return statuses
}

func (p *process) reconcile(want ...txn.Status) {
	p.Helper()
	p.must(p.trigger.ReconcileNow(p.Context(), p.Context()))
	equal(p.world, "what reconciliation ran", p.statuses(), want)
}

func (p *process) backfill(options trigger.BackfillOptions) []txn.Status {
	p.Helper()
	backfill, err := p.trigger.PlanBackfill(p.Context(), options)
	p.must(err)
	p.must(backfill.Run(p.Context(), p.report))
	return p.statuses()
}

func item(id, name string) string { return fmt.Sprintf(`{"id": %q, "name": %q}`+"\n", id, name) }

// spy counts what a process asks of its database, and may stand in the way of Apply.
type spy struct {
	dialect.Engine
	queries, files *atomic.Int64
	around         func(apply func() error) error
}

func (s spy) wrap(engine dialect.Engine) dialect.Engine {
	s.Engine = engine
	return s
}

func newSpy(around func(apply func() error) error) spy {
	return spy{queries: &atomic.Int64{}, files: &atomic.Int64{}, around: around}
}

func (s spy) Uploads(ctx context.Context, dataset *catalog.Dataset, query dialect.UploadQuery) ([]dialect.Upload, error) {
	s.queries.Add(1)
	return s.Engine.Uploads(ctx, dataset, query)
}

func (s spy) Cursor(ctx context.Context, dataset *catalog.Dataset, name string) (string, error) {
	if !strings.HasPrefix(name, "uploads/overlapping/") { // That one is read by the clock.
		s.queries.Add(1)
	}
	return s.Engine.Cursor(ctx, dataset, name)
}

func (s spy) Apply(ctx context.Context, jobs ...*dialect.Job) (entries []dialect.Entry, err error) {
	s.files.Add(int64(len(jobs[0].Plan.Steps[0].Input().Files)))
	apply := func() error {
		entries, err = s.Engine.Apply(ctx, jobs...)
		return err
	}
	if s.around == nil {
		err = apply()
	} else {
		err = s.around(apply)
	}
	return entries, err
}

// BufferedRows lets Snowflake export through the spy.
func (s spy) BufferedRows(ctx context.Context, dataset *catalog.Dataset, entry dialect.Entry, action int, columns []value.Column, orderBy ...int) value.Rows {
	return s.Engine.(dialect.ExportBuffer).BufferedRows(ctx, dataset, entry, action, columns, orderBy...)
}
