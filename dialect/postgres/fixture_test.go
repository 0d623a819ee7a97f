package postgres_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/enginetest"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

// database is for what only Postgres has. The rest is in dialecttest.
type database struct {
	*testing.T
	dryRun bool
	dsn    string
	runner *runner.Runner
	naming catalog.Naming
	// folder has the buckets.
	folder string
	// expectsUpdates makes each collected batch update early.
	expectsUpdates bool
}

func newDatabase(t *testing.T, setUp string) *database {
	t.Parallel()
	d := &database{T: t, dsn: harness.Postgres(t), folder: t.TempDir()}
	harness.Exec(t, d.dsn, setUp)
	return d
}

// tryDeploy deploys one dataset for each package, named d, e and so on.
func (d *database) tryDeploy(packages ...string) error {
	d.Helper()
	b, folder := backend(d.dsn), d.TempDir()
	config := catalog.Config{
		Executors: map[string]*catalog.Executor{"main": &b.Executor},
		Locations: map[string]catalog.LocationConfig{"db": {Type: catalog.Postgres, Executor: "main", DataLocations: []string{"s3://files/"}, ExportLocations: []string{"s3://files/"}}},
	}
	for i, schemas := range packages {
		name := string(rune('d' + i))
		config.Datasets = append(config.Datasets, catalog.DatasetConfig{Name: name, Location: "db", Package: name, Naming: d.naming})
		d.must(os.WriteFile(filepath.Join(folder, name), []byte(schemas), 0o600))
	}
	loaded, err := catalog.New(config, folder)
	d.must(err)
	d.runner = runner.New(loaded, runner.Options{Connect: b.Connect, Store: storage.Local(d.folder)})
	d.Cleanup(d.runner.Close)
	_, err = control.New(d.runner).Deploy(d.Context(), dialect.DeployOptions{})
	return err
}

func (d *database) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// start runs an action on dataset d in the background.
func (d *database) start(action string) <-chan txn.Result { return d.startOn("d", action) }

func (d *database) startOn(dataset, action string) <-chan txn.Result {
	d.Helper()
	request, err := txn.Parse(fmt.Appendf(nil, `{"id": %q, "dataset": %q, "includeActionResults": true, "actions": [%s]}`, uuid.NewString(), dataset, action))
	d.must(err)
	request.DryRun = d.dryRun
	done := make(chan txn.Result, 1)
	go func() {
		result, err := d.runner.Run(d.Context(), runner.Submission{Request: request, Message: request.ID})
		if err != nil {
			d.Error(err)
		}
		done <- result
	}()
	return done
}

func (d *database) wantCounts(result txn.Result, want txn.Counts) {
	d.Helper()
	if result.Status != txn.Succeeded {
		d.Errorf("got %s %v, want %+v", result.Status, result.Error, want)
	} else if got := *result.ActionResults[0].Counts; got != want {
		d.Errorf("got %+v, want %+v", got, want)
	}
}

func (d *database) wantSuccess(result txn.Result) {
	d.Helper()
	if result.Status != txn.Succeeded {
		d.Fatalf("got %s %v", result.Status, result.Error)
	}
}

func (d *database) wantError(result txn.Result, code txn.Code, says string) {
	d.Helper()
	if e := result.Error; e == nil || e.Code != code || !strings.Contains(e.Message, says) {
		d.Fatalf("got %s %v, want %s with %q", result.Status, e, code, says)
	}
}

func (d *database) exec(sql string) {
	d.Helper()
	harness.Exec(d.T, d.dsn, sql)
}

// begin runs SQL in a transaction that stays open.
func (d *database) begin(sql string) enginetest.Session {
	d.Helper()
	open := session(d.T, d.dsn)
	open("BEGIN; " + sql)
	return open
}

// file writes s3://files/name.
func (d *database) file(name, content string) {
	d.Helper()
	path := filepath.Join(d.folder, "files", name)
	d.must(os.MkdirAll(filepath.Dir(path), 0o700))
	d.must(os.WriteFile(path, []byte(content), 0o600))
}

// query gives rows with ; between them, and | between their columns.
func (d *database) query(sql string) string {
	d.Helper()
	rows := harness.Query(d.T, d.dsn, "SET LOCAL timezone = 'UTC'; "+sql)
	return strings.Join(sqlgen.Each(rows, func(row []string) string { return strings.Join(row, "|") }), ";")
}

func (d *database) want(sql, want string) {
	d.Helper()
	if got := d.query(sql); got != want {
		d.Errorf("%s\ngave %s\nwant %s", sql, got, want)
	}
}

func (d *database) awaitLockWait() {
	d.Helper()
	d.await(lockWaits)
}

// await returns once the query has a row.
func (d *database) await(sql string) {
	d.Helper()
	for deadline := time.Now().Add(time.Minute); d.query("SELECT EXISTS ("+sql+")") != "t"; {
		if time.Sleep(10 * time.Millisecond); time.Now().After(deadline) {
			d.Fatalf("no row came from %s", sql)
		}
	}
}
