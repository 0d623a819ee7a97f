package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/schematest"
)

func TestFilesAreCurrent(t *testing.T) {
	for _, d := range documents {
		want, err := d.generate()
		if err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(d.file()); err != nil || !bytes.Equal(bytes.ReplaceAll(got, []byte("\r"), nil), want) {
			t.Errorf("%s is out of date: run go generate ./schema", d.file())
		}
	}
}

func TestExamplesAreValid(t *testing.T) {
	for pattern, kind := range map[string]string{
		"examples/*/depot.yaml": "config", "deploy/compose/depot.yaml": "config", "examples/*/schemas/*.yaml": "package",
		"examples/*/scenarios.yaml": "scenario", "examples/*/requests/*.json": "request",
	} {
		paths, _ := filepath.Glob("../" + pattern)
		if len(paths) == 0 {
			t.Errorf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			if err := schematest.Validate(t, ".", kind, path); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestShorthandsPassAndTyposDoNot(t *testing.T) {
	failure := txn.Errorf(txn.InvalidValue, "No").InColumn("age")
	for kind, c := range map[string]struct {
		valid string
		typos []string // each right spelling, and a wrong one
	}{
		"config": {`
worker: {concurrency: "${N}", timeout: 1h30m}
executors: {main: {type: aurora, dsn: x, password: 1234, iamAuth: "${IAM:-false}"}}
locations: {shop: {type: postgres, dataLocations: [s3://a/]}}
datasets: [{id: 282, name: a, location: shop, package: ., naming: lower_snake, executors: [{purposes: [ROLLUP], executor: main}]}]
triggers: [{name: t, bucket: b, dataset: a, actions: [{operation: upsert}]}]`,
			[]string{"concurrency", "concurency", "${N}", "many", "1h30m", "30d", "aurora", "mysql", "[s3://a/]", "s3://a/", "ROLLUP", "ROLUP", "location: shop, ", "", "upsert", "update"}},
		"package": {`
a.B:
  history: DISABLED
  properties: {a: string!, b: {array: {map: a.Size}}, c: {type: {decimal: {precision: 5}}, required: true, default: 1}}
a.Size: {type: enum, values: [1, L]}
a.V: {type: view, using: {b: a.B, c: {dataset: d, schema: a.C}}, sql: {postgres: SELECT 1}}
a.P: {type: procedure, arguments: [{name: n, type: integer}], sql: SELECT 1}`,
			[]string{"DISABLED", "false", "string!", "varchar(10)", "map:", "mop:", "{map: a.Size}", "{}", "required", "requierd", "precision: 5", "scale: 5", "enum", "enumeration", "postgres", "mysql", "schema: a.C", "table: a.C"}},
		"scenario": {`
package: .
scenarios: [{name: a, steps: [{setContent: {a.B: [{id: 1}]}}, {transaction: [{operation: DELETE, data: [{}]}], expectError: NULL_ID}]}]`,
			[]string{"setContent", "setContents", "DELETE", "REMOVE", "data", "rows", "NULL_ID", "NO_ID"}},
		"request": {`{"dataset": "a", "context": [1], "actions": [{"operation": "Merge", "locationUri": "s3://a", "format": "csv", "deleteMissing": true}]}`,
			[]string{`"a"`, `{"name": "a"}`, "locationUri", "locationURI", "csv", "xls", "true", `"true"`, `"operation": "Merge", `, ""}},
		"result": {txn.Result{
			ID: "a", Status: txn.Failed, StartedAt: txn.Now(), Error: failure, Progress: txn.Progress{Attempt: 1},
			ActionResults: []txn.ActionResult{{Operation: txn.Call}, {Target: new("a.B"), Operation: txn.Upsert, RowsAffected: new(int64(0)), Counts: &txn.Counts{}}},
		}.Encode(1 << 20), []string{"FAILED", "DONE", "notFound", "missing", "INVALID_VALUE", "BAD"}},
	} {
		validate := func(text string) error {
			path := filepath.Join(t.TempDir(), kind)
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			return schematest.Validate(t, ".", kind, path)
		}
		if err := validate(c.valid); err != nil {
			t.Errorf("%s: %v", kind, err)
		}
		for i := 0; i < len(c.typos); i += 2 {
			if validate(strings.Replace(c.valid, c.typos[i], c.typos[i+1], 1)) == nil {
				t.Errorf("a %s passes with %q for %q", kind, c.typos[i+1], c.typos[i])
			}
		}
	}
}
