package scenario_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/depot/depot/cmd/depot/scenario"
	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/postgres"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/yamldoc"
	"github.com/depot/depot/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// run gives each scenario's failure by its name, and checks that the database ends as it began.
func run(ctx context.Context, t *testing.T, path string, connected func()) (map[string]string, error) {
	t.Helper()
	dsn := harness.Postgres(t)
	const state = "SELECT (SELECT count(*) FROM pg_namespace WHERE nspname !~ '^pg_'), (SELECT count(*) FROM products)"
	before := harness.Query(t, dsn, "CREATE TABLE products (tenant int, sku text, price numeric, PRIMARY KEY (tenant, sku));"+
		"INSERT INTO products VALUES (9, 'real');"+state)
	defer func() {
		if after := harness.Query(t, dsn, state); fmt.Sprint(after) != fmt.Sprint(before) {
			t.Errorf("the numbers of schemas and of real products went from %v to %v", before, after)
		}
	}()
	target := scenario.Target{
		Executor: &catalog.Executor{Type: catalog.Postgres, DSN: catalog.Secret(dsn)},
		Connect: func(executor *catalog.Executor) (dialect.Engine, error) {
			engine, err := postgres.New(executor, postgres.Options{Concurrency: 1})
			return afterDeploy{engine, connected}, err
		},
	}
	files, err := scenario.Load([]string{path})
	failures := map[string]string{}
	for _, file := range files {
		err = errors.Join(err, file.Run(ctx, target, func(outcome scenario.Outcome) {
			if failures[outcome.Name] = strings.Join(outcome.Failure, "\n"); outcome.Passed != (outcome.Failure == nil) {
				t.Errorf("%+v", outcome)
			}
		}))
	}
	return failures, err
}

type afterDeploy struct {
	dialect.Engine
	then func()
}

func (e afterDeploy) Deploy(ctx context.Context, dataset *catalog.Dataset, options dialect.DeployOptions) (dialect.Deployment, error) {
	defer e.then()
	return e.Engine.Deploy(ctx, dataset, options)
}

func TestScenariosThatPass(t *testing.T) {
	for _, path := range []string{"testdata/passing.yaml", "../../../examples/petstore", "../../../examples/pipeline"} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			failures, err := run(t.Context(), t, path, func() {})
			if err != nil || len(failures) == 0 {
				t.Fatalf("%d scenarios ran, error %v", len(failures), err)
			}
			for name, failure := range failures {
				if failure != "" {
					t.Errorf("%s: %s", name, failure)
				}
			}
		})
	}
}

func TestScenariosThatFail(t *testing.T) {
	t.Parallel()
	failures, err := run(t.Context(), t, "testdata/failing.yaml", func() {})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"differences": `:10: t.Dog differs (- expected, + found)
- {id: "a", age: 2}
+ {id: "a", age: 1}
- {id: "z", name: "Z"}
+ {id: "c", name: "C", age: null}
:11: t.Exact differs (- expected, + found)
- {id: "a", big: 9007199254740992}
+ {id: "a", big: 9007199254740993}
:12: t.Visit differs (- expected, + found)
- {dog: "a"}`,
		"a misspelled field":          `:16: t.Dog has no property "nmae"; did you mean "name"?`,
		"an error that does not come": ":20: expected NULL_ID, but the transaction succeeded",
		"another error":               ":27: expected DUPLICATE_ID, but got NULL_ID",
		"no stand-in for S3":          "give it local files under `files`",
		"bad content":                 ":38: INVALID_VALUE",
		"other counts":                ":47: action 0: expected rejected 1, but got 0",
		"other bad rows":              ":51: error.more differs",
		"other rejects":               ":56: the list of rejects differs",
		"records set twice":           ":43: t.Visit already has records",
	} {
		if got := strings.ReplaceAll(failures[name], "testdata/failing.yaml", ""); !strings.Contains(got, want) {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestAnInterruptLeavesNothing(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if failures, err := run(ctx, t, "testdata/passing.yaml", interrupt); !errors.Is(err, context.Canceled) || len(failures) > 0 {
		t.Errorf("got %v and %v", failures, err)
	}
}

func TestMistakesInAFileHaveTheirLine(t *testing.T) {
	const steps = "scenarios:\n- name: n\n  steps:\n"
	const step = steps + "  - check: {t.Dog: []}\n"
	for text, want := range map[string]string{
		step:                                               "needs a package",
		"package: p\nscenarios: []":                        ":2: the file has no scenarios",
		"package: absent\n" + step:                         ":1: the package cannot be read",
		"package: p\n" + steps + "  - {}":                  ":5: a step has exactly one of",
		"package: p\n" + step + "    dryRun: true":         ":6: dryRun belongs beside a transaction",
		"package: p\n" + step + "    expectCounts: [{}]":   ":6: expectCounts has one entry for each action",
		"package: p\n" + step + "    chek:":                ":6: ",
		"package: p\n" + step + "    expectError: NULL_ID": ":6: expectError belongs beside a transaction",
		"package: p\n" + steps + "  - {transaction: [{}], expectError: OOPS}": `:5: "OOPS" is not one of`,
		"package: p\n" + step + "  files: {s3://b/k: absent}":                 ":6: ",
		"package: p\n" + step + "  files: {s3://../k: .}":                     `:6: "s3://../k" is not an S3 URI`,
	} {
		path := filepath.Join(t.TempDir(), "s.yaml")
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		files, err := scenario.Load([]string{path})
		if err == nil {
			err = files[0].Run(t.Context(), scenario.Target{}, nil)
		}
		if mistake, ok := errors.AsType[*yamldoc.Error](err); !ok || mistake.File != path || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
