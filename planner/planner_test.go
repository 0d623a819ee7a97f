package planner_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// What plans do is tested on real databases, in dialecttest. Here is what the planner refuses, or decides alone.

const config = `
executors:
  pg: {type: postgres, dsn: unused}
  sf: {type: snowflake, account: a, user: u, token: t}
locations:
  pg: {type: postgres, executor: pg, dataLocations: ["s3://in/day1/", "s3://in/one.json"], exportLocations: ["s3://out"]}
  sf: {type: snowflake, executor: sf}
  both: {type: composite, primary: pg, secondary: sf}
  bare: {type: postgres}
datasets:
  - {name: d, location: pg, package: p.yaml}
  - {name: flake, location: sf, package: p.yaml}
  - {name: tiered, location: both, package: p.yaml}
  - {name: gap, location: bare, package: p.yaml, executors: [{purposes: [API], executor: pg}]}
`

const schemas = `
p.Dog:
  properties: {name: string}
  queries: {named: {arguments: [{name: wanted, type: string}], expression: name == wanted}}
p.Cat: {history: DISABLED, properties: {name: string}}
p.Log: {type: record, properties: {note: string}}
p.Size: {type: enum, values: [S]}
p.Names: {type: view, using: {dog: p.Dog}, sql: 'SELECT name FROM @{dog}', properties: {name: string}}
p.Tidy: {type: procedure, arguments: [{name: days, type: integer}], using: {log: p.Log, names: p.Names, cat: p.Cat}, sql: 'DELETE FROM @{log}'}
`

func load(t testing.TB) *catalog.Catalog {
	t.Helper()
	folder := t.TempDir()
	for name, text := range map[string]string{"depot.yaml": config, "p.yaml": schemas} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	loaded, err := catalog.Load(filepath.Join(folder, "depot.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func resolve(t *testing.T, dataset string, access planner.FileAccess, actions string) (*planner.Intent, error) {
	t.Helper()
	body, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{dataset: %s, actions: [%s]}", dataset, actions))
	if err != nil {
		t.Fatal(err)
	}
	request, err := txn.Parse(body)
	if err != nil {
		t.Fatal(err)
	}
	return planner.Resolve(load(t), request, access)
}

func wantFailure(t *testing.T, what string, err error, code txn.Code, says string) {
	t.Helper()
	if failure, ok := errors.AsType[*txn.Error](err); !ok || failure.Code != code || !strings.Contains(failure.Message, says) {
		t.Errorf("%s\ngave %v\nwant %s: ...%s...", what, err, code, says)
	}
}

func TestRefusedActions(t *testing.T) {
	const dog, export = "operation: UPSERT, target: p.Dog, ", "operation: EXPORT, source: p.Dog, format: CSV, "
	for _, c := range []struct {
		dataset, action string
		code            txn.Code
		says            string
	}{
		{"flaky", dog + "data: []", txn.DatasetNotFound, `"flake"`},
		{"d", "operation: UPSERT, target: p.Dgo, data: []", txn.SchemaNotFound, `"p.Dog"`},
		{"gap", "operation: ROLLUP, target: p.Dog, data: []", txn.ExecutorNotFound, "Executor could not be located"},
		{"d", "operation: ROLLUP, target: p.Dog, source: p.Dog, sourceDatasetId: gap", txn.ExecutorNotFound, "gap"},

		{"d", "target: p.Dog, data: []", txn.InvalidRequest, "no operation"},
		{"d", "operation: UPSERT, data: []", txn.InvalidRequest, "needs a target: one of p.Cat, p.Dog"},
		{"d", "operation: CALL", txn.InvalidRequest, "needs a target: only p.Tidy fits"},
		{"d", "operation: REFRESH", txn.InvalidRequest, "needs a target: the dataset has none"},
		{"d", "operation: UPSERT, target: p.Dog", txn.InvalidRequest, "exactly one"},
		{"d", dog + "data: [], source: p.Dog", txn.InvalidRequest, "exactly one"},
		{"d", dog + "data: {id: a}", txn.InvalidRequest, "array"},
		{"d", dog + "data: [], deleteMissing: true", txn.InvalidRequest, "MERGE"},
		{"d", dog + "data: [], columnMapping: {nmae: x}", txn.InvalidRequest, `"name"`},
		{"d", dog + "source: p.Size", txn.InvalidRequest, "none of them"},
		{"d", "operation: UPSERT, target: p.Dog, data: [], scope: {query: named}", txn.InvalidRequest, "goes with MERGE"},
		{"d", "operation: UPSERT, target: p.Log, data: []", txn.InvalidRequest, "needs an object"},
		{"d", "operation: INSERT_RECORD, target: p.Dog, data: []", txn.InvalidRequest, "needs a record"},
		{"d", "operation: ROLLUP, target: p.Cat, data: []", txn.InvalidRequest, "history"},
		{"d", "operation: REFRESH, target: p.Names", txn.InvalidRequest, "materialized"},
		{"d", "operation: CALL, target: p.Dog", txn.InvalidRequest, "procedure"},
		{"d", "operation: PATCH, target: p.Dog, locationUri: 's3://in/day1', format: DMS", txn.InvalidRequest, "UPSERT or MERGE"},

		{"d", dog + "source: p.Dog, query: name", txn.InvalidRequest, `"named"`},
		{"d", dog + "source: p.Dog, query: named", txn.InvalidRequest, "wanted"},
		{"d", dog + "source: p.Dog, arguments: {wanted: x}", txn.InvalidRequest, "no argument"},
		{"d", "operation: CALL, target: p.Tidy, arguments: {days: 1.5}", txn.InvalidRequest, "days"},

		{"d", dog + "locationUri: 's3://in/day1'", txn.InvalidRequest, "Format is required when locationUri is used"},
		{"d", dog + "locationUri: 's3://in/day1', format: CSV, inputPattern: '('", txn.InvalidRequest, "inputPattern"},
		{"d", dog + "locationUri: 's3://in/day10', format: CSV", txn.LocationNotAllowed, "dataLocations"},
		{"d", dog + "locationUri: 's3://in/day1/../x', format: CSV", txn.LocationNotAllowed, ".."},
		{"d", dog + "locationUri: 'dogs.csv', format: CSV", txn.LocationNotAllowed, "Local files"},
		{"d", dog + "locationUri: 'gs://in/day1', format: CSV", txn.InvalidURI, "Expected aurora:// or postgres:// URI"},
		{"d", dog + "locationUri: 'snowflake://A.B'", txn.InvalidURI, "Expected aurora:// or postgres:// URI"},
		{"flake", dog + "locationUri: 'aurora://a.b'", txn.InvalidURI, "Expected snowflake:// URI"},
		{"flake", dog + "locationUri: 'snowflake://T'", txn.InvalidURI, "URI must specify table path"},
		{"flake", dog + "locationUri: 'snowflake://snowflake.account_usage.users'", txn.LocationNotAllowed, "system catalog"},
		{"d", dog + "locationUri: 'aurora://a.b', format: CSV", txn.InvalidRequest, "no format"},

		{"d", export + "locationUri: 's3://out/a', exportOptions: {partitionColumns: [nmae]}", txn.InvalidRequest, `"name"`},
		{"d", export + "locationUri: 's3://out/a', exportOptions: {partitionColumns: [name, id]}", txn.InvalidRequest, "every column"},
		{"d", export + "locationUri: 's3://in/day1'", txn.LocationNotAllowed, "exportLocations"},
		{"d", export + "locationUri: 's3://outside/x'", txn.LocationNotAllowed, "exportLocations"},
		{"d", export + "locationUri: 's3://out/a'}, {" + export + "locationUri: 's3://out/a/'", txn.ExportExists, "earlier action"},

		{"tiered", "operation: UPSERT, target: p.Cat, data: []", txn.InvalidRequest, "replicated"},
		{"tiered", "operation: INSERT_RECORD, target: p.Log, data: []", txn.InvalidRequest, "replicated"},
		{"tiered", "operation: CALL, target: p.Tidy, arguments: {days: 1}", txn.InvalidRequest, "replicated"},
	} {
		_, err := resolve(t, c.dataset, planner.S3Only, "{"+c.action+"}")
		wantFailure(t, c.action, err, c.code, c.says)
	}
}

func TestAPastedConnectionStringIsNotRepeated(t *testing.T) {
	for _, dataset := range []string{"d", "flake"} {
		_, err := resolve(t, dataset, planner.S3Only, "{operation: UPSERT, target: p.Dog, locationUri: 'postgres://me:hunter2@host/db'}")
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestFilesThatWereFoundMustBeAllowedToo(t *testing.T) {
	for _, c := range []struct {
		dataset, uri, schema string
		code                 txn.Code
	}{
		{"d", "s3://in/one.json", "p.Dog", ""},
		{"d", "s3://in/day1/a", "p.Cat", ""},
		{"d", "s3://in/day1", "p.Dog", txn.LocationNotAllowed}, // an object beside the allowed folder
		{"tiered", "s3://in/day1/a", "p.Cat", txn.InvalidRequest},
	} {
		intent, err := resolve(t, c.dataset, planner.S3Only, "{operation: UPSERT, format: JSON, locationUri: '"+c.uri+"'}")
		if err == nil {
			_, err = intent.Plan(planner.Facts{Files: map[int][]planner.FileSet{0: {{Schema: c.schema, URIs: []string{c.uri}}}}})
		}
		if c.code != "" {
			wantFailure(t, c.uri, err, c.code, "")
		} else if err != nil {
			t.Errorf("%s gave %v", c.uri, err)
		}
	}
}

func TestTablesAreLockedInOneOrder(t *testing.T) {
	intent, err := resolve(t, "d", planner.LocalFilesToo, `{operation: UPSERT, target: p.Dog, data: []}, {operation: CALL, target: p.Tidy, arguments: {days: 1}},
		{operation: DELETE, target: p.Dog, data: []}, {operation: EXPORT, source: p.Cat, locationUri: here, format: CSV}`)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := intent.Plan(planner.Facts{})
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, schema := range plan.Written {
		names = append(names, schema.Name)
	}
	if !slices.Equal(names, []string{"p.Cat", "p.Dog", "p.Log"}) {
		t.Errorf("the plan locks %q", names)
	}
}
