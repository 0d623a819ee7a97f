package catalog

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/yamldoc"
)

// aConfig has its datasets last, on line 10, so that a test can add to them.
const aConfig = `executors:
  main: {type: postgres, dsn: x}
  heavy: {type: aurora, dsn: y}
  flake: {type: snowflake, account: a, user: u, privateKeyFile: key.p8}
locations:
  shop: {type: postgres, executor: main, dataLocations: [s3://in/]}
  analytics: {type: snowflake}
  tiered: {type: composite, primary: shop, secondary: analytics}
datasets:
  - {name: sample.source, location: shop, package: schemas}
`

const aPackage = "petstore.Dog: {properties: {name: string}}\n"

// load takes the config, the file schemas/a.yaml, and then names and contents of further files.
func load(t testing.TB, config, pkg string, more ...string) (*Catalog, error) {
	t.Helper()
	folder := t.TempDir()
	files := append([]string{"depot.yaml", config, "schemas/a.yaml", pkg}, more...)
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(folder, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(folder, "depot.yaml"))
}

func mustLoad(t testing.TB, config, pkg string, more ...string) *Catalog {
	t.Helper()
	c, err := load(t, config, pkg, more...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func expectMistake(t *testing.T, err error, file string, line int, want string) {
	t.Helper()
	mistake, ok := errors.AsType[*yamldoc.Error](err)
	if !ok || filepath.Base(mistake.File) != file || mistake.Line != line || !strings.Contains(mistake.Message, want) {
		t.Errorf("got  %v\nwant %s:%d: ...%s...", err, file, line, want)
	}
}

func edited(old, replacement string) string { return strings.Replace(aConfig, old, replacement, 1) }

func TestConfigMistakes(t *testing.T) {
	t.Setenv("DEPOT_TEST_EMPTY", "")
	trigger := func(fields string) string {
		return aConfig + "triggers:\n  - {name: t, dataset: sample.source, " + fields + "}\n"
	}
	const upsert = "actions: [{operation: UPSERT}]"
	for _, c := range []struct {
		config string
		line   int
		want   string
	}{
		{"", 0, "no datasets"},
		{aConfig + "workers: {}", 11, `unknown field "workers"; did you mean "worker"?`},
		{aConfig + "worker:\n  concurrency: 0", 12, "at least 1"},
		{aConfig + "worker:\n  concurrency: ${DEPOT_TEST_EMPTY}", 12, "concurrency must be a whole number"},
		{aConfig + "worker:\n  timeout: 30", 12, `"30" is not a duration such as`},
		{aConfig + "worker:\n  retention: 30d", 12, "720h"},
		{aConfig + "worker:\n  retention: 0s", 12, "retention must be longer than 0s"},
		{aConfig + "worker:\n  timeout: 0s", 12, "timeout must be longer than 0s"},
		{aConfig + "worker:\n  shutdownGrace: 0s", 12, "shutdownGrace must be longer than 0s"},
		{aConfig + "worker:\n  listen: 9464", 12, "host:port"},
		{aConfig + "api:\n  listen: :80", 11, "needs a token"},
		{aConfig + "api:\n  token: ${DEPOT_TEST_EMPTY}", 12, "needs a token"},
		{aConfig + "api:\n  token: ${DEPOT_TEST_UNSET}", 12, "DEPOT_TEST_UNSET is not set"},
		{aConfig + "api:\n  token: ${DEPOT_TEST_UNSET:?needed}", 12, "write ${DEPOT_TEST_UNSET} or"},
		{aConfig + "api:\n  token: ${DEPOT_TEST_UNSET:-${OTHER}}", 12, "no variable in the default"},
		{edited("dsn: x", "dsn: ${URL}"), 2, "needs quotes"},
		{edited("type: postgres, dsn", "type: mysql, dsn"), 2, `"mysql" is not one of`},
		{edited(", dsn: x", ""), 2, "main needs a dsn"},
		{edited(" {type: postgres, dsn: x}", ""), 2, "main needs a type"},
		{edited("dsn: x", "dsn: x, user: u"), 2, "the other keys are Snowflake's"},
		{edited("key.p8", "k, token: t"), 4, "exactly one of"},
		{edited("privateKeyFile", "privateKeyPassphrase: p, token"), 4, "needs privateKeyFile or privateKey"},
		{edited("privateKeyFile", "password"), 4, "takes no password"},
		{edited("executor: main", "executor: mian"), 6, `did you mean "main"?`},
		{edited("executor: main", "executor: flake"), 6, "is for snowflake, and the location is postgres"},
		{edited("s3://in/", "in/"), 6, "not an S3 folder"},
		{edited("s3://in/", "s3://in/*"), 6, "not an S3 folder"},
		{edited("[s3://in/]", "s3://in/"), 6, "must be an array"},
		{edited("dataLocations: [s3://in/]", "stages: {s3://in/: S}"), 6, "only a Snowflake location"},
		{edited("secondary: analytics", "secondary: tiered"), 8, "two different locations"},
		{edited("secondary: analytics", "secondary: analytics, executor: main"), 8, "set them on shop"},
		{edited("location: shop", "location: shpo"), 10, `did you mean "shop"?`},
		{edited("package: schemas", "package: missing"), 10, "cannot be read"},
		{edited("package: schemas", "package: schemas, naming: camel"), 10, "LOWER_SNAKE"},
		{edited("sample.source", strings.Repeat("a", 64)), 10, "shorter sqlName"},
		{edited("package: schemas", "package: schemas, executors: [{executor: heavy}]"), 10, "which purposes"},
		{edited("package: schemas", "package: schemas, executors: [{purposes: [API, api], executor: heavy}]"), 10, "two executors"},
		{aConfig + "  - {id: sample.source, name: b, location: shop, package: schemas}", 11, "share an id or a name"},
		{aConfig + "  - {name: sampleSource, location: tiered, package: schemas}", 11, "both be sample_source"},
		{trigger("bucket: b"), 12, "needs a name, a bucket, a dataset and actions"},
		{trigger("bucket: s3://b, " + upsert), 12, "bare name"},
		{trigger("bucket: b, suffix: '*.csv', " + upsert), 12, "no *"},
		{trigger("bucket: b, prefix: /dogs/, " + upsert), 12, "start of a key"},
		{trigger("bucket: b, prefix: dms/, actions: [{operation: MERGE, format: DMS}]") +
			"  - {name: u, bucket: b, prefix: dms/dogs, dataset: sample.source, actions: [{operation: MERGE, format: DMS}]}", 12, "also load the files of u"},
		{trigger("bucket: b, actions: [{target: petstore.Dog}]"), 12, "no operation"},
		{trigger("bucket: b, actions: [{operation: UPSERT, target: petstore.Dgo}]"), 12, `did you mean "petstore.Dog"?`},
		{trigger("bucket: b, actions: [{operation: MERGE, format: DMS, deleteMissing: true}]"), 12, "every other row"},
		{trigger("bucket: b, " + upsert + ",\n     order: SIZE"), 13, `"SIZE" is not one of`},
		{trigger("bucket: b, " + upsert + ",\n     reconcile: -1m"), 13, `"-1m" is negative`},
		{trigger("bucket: b, " + upsert + ",\n     reconcile: false"), 13, "not a duration"},
		{trigger("bucket: b, " + upsert + ",\n     filesExpireAfter: 168h"), 13, "only for a DMS trigger"},
		{trigger("bucket: b, actions: [{operation: MERGE, format: DMS}],\n     filesExpireAfter: 0s"), 13, "longer than 0s"},
		{trigger("bucket: b, "+upsert) + "  - {name: t, bucket: c, dataset: sample.source, " + upsert + "}", 13, "two triggers"},
	} {
		_, err := load(t, c.config, aPackage)
		expectMistake(t, err, "depot.yaml", c.line, c.want)
		_, err = load(t, strings.ReplaceAll(c.config, "\n", "\r\n"), aPackage)
		expectMistake(t, err, "depot.yaml", c.line, c.want)
	}
}

func TestDefaultsAndVariables(t *testing.T) {
	t.Setenv("DEPOT_TEST_N", "30")
	t.Setenv("DEPOT_TEST_EMPTY", "")
	t.Setenv("DEPOT_TEST_TOKEN", `a: "${b}" #c`)
	if got, want := mustLoad(t, aConfig, aPackage).Worker, (Worker{8, "127.0.0.1:9464", Duration{25 * time.Second}, Duration{6 * time.Hour}, Duration{720 * time.Hour}}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	c := mustLoad(t, aConfig+`worker:
  concurrency: ${DEPOT_TEST_N}
  timeout: ${DEPOT_TEST_N}m
  listen: ${DEPOT_TEST_EMPTY:-:1}
api:
  token: pa$$${DEPOT_TEST_TOKEN}
triggers:
  - name: t
    bucket: b
    dataset: sample.source
    actions:
      - operation: merge
        maxDeletePercent: ${DEPOT_TEST_N}
        formatOptions: {null: NULL}
`, aPackage)
	action := c.Triggers[0].Actions[0]
	got := fmt.Sprintln(c.Worker.Concurrency, c.Worker.Timeout, c.Worker.Listen, string(c.API.Token), *action.MaxDeletePercent, action.FormatOptions.Null)
	if want := "30 30m0s :1 pa$$a: \"${b}\" #c 30 [NULL]\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	if shown := fmt.Sprintf("%v %+v %v", *c.API, c.API, slog.AnyValue(c.API.Token).Resolve()); strings.Contains(shown, "pa$") {
		t.Errorf("the token shows: %s", shown)
	}
	if key := c.Executors[0].PrivateKeyFile; !filepath.IsAbs(key) {
		t.Errorf("%s is not beside the config", key)
	}
}

func TestExecutorChoice(t *testing.T) {
	c := mustLoad(t, aConfig+`  - {id: 282e404, name: b, location: tiered, package: schemas, executors: [{purposes: [rollup], executor: heavy}]}
  - {name: c, location: analytics, package: schemas, executors: [{purposes: [DEPLOYMENT], executor: flake}]}
`, aPackage)
	for ref, want := range map[string]string{
		"sample.source": "main main main ", "282e404": "main heavy main ", "b": "main heavy main ", "c": "EXECUTOR_NOT_FOUND EXECUTOR_NOT_FOUND flake ",
	} {
		dataset, err := c.Dataset(ref)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, purpose := range Purposes {
			executor, err := dataset.Executor(purpose)
			if failure, ok := errors.AsType[*txn.Error](err); ok {
				got += string(failure.Code) + " "
			} else {
				got += executor.Name + " "
			}
		}
		if _, err := dataset.AnyExecutor(); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", ref, got, err, want)
		}
	}
	if _, err := c.Dataset("sample.sorce"); !strings.HasSuffix(fmt.Sprint(err), `did you mean "sample.source"?`) {
		t.Error(err)
	}
}

func TestDatasetsFollowThoseThatTheyUse(t *testing.T) {
	view := func(name, dataset, schema string) string {
		return fmt.Sprintf("%s: {type: view, using: {d: {dataset: %s, schema: %s}}, sql: SELECT 1, properties: {n: integer}}\n", name, dataset, schema)
	}
	config := aConfig + "  - {name: b, location: shop, package: b.yaml}\n"
	c := mustLoad(t, config, view("a.V", "b", "petstore.Dog"), "b.yaml", aPackage)
	if c.Datasets[0].Name != "b" {
		t.Errorf("%s is first", c.Datasets[0].Name)
	}
	_, err := load(t, config, aPackage+view("a.V", "b", "petstore.Dog"), "b.yaml", aPackage+view("b.V", "sample.source", "petstore.Dog"))
	expectMistake(t, err, "depot.yaml", 10, "sample.source -> b -> sample.source")
	_, err = load(t, strings.Replace(config, "b, location: shop", "b, location: analytics", 1), view("a.V", "b", "petstore.Dog"), "b.yaml", aPackage)
	expectMistake(t, err, "a.yaml", 1, "sourceDatasetId")
}

func TestUnder(t *testing.T) {
	for uri, want := range map[string]bool{"s3://a/day1": true, "s3://a/day1/": true, "s3://a/day1/x": true, "s3://a/day10": false, "s3://a": false} {
		if Under("s3://a/day1", uri) != want || Under("s3://a/day1/", uri) != want {
			t.Errorf("%s: want %v", uri, want)
		}
	}
}

// Bytes allocated are a proxy for time, which is too noisy to test.
func TestLoadingGrowsInStepWithSize(t *testing.T) {
	each := func(n int, format string) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, format, i, i+1)
		}
		return text.String()
	}
	for name, files := range map[string]func(n int) (config, pkg string){
		"properties": func(n int) (string, string) {
			return aConfig, "a.B:\n  properties:\n" + each(n, "    p%d: string # %d\n") + "  queries:\n" + each(n, "    q%d: {expression: 'p%[1]d == null'} # %d\n")
		},
		"views on views": func(n int) (string, string) {
			return aConfig, each(n, "a.V%d: {type: view, using: {v: a.V%d}, sql: 'SELECT @{v}', properties: {n: integer}}\n") + fmt.Sprintf("a.V%d: {}", n)
		},
		"SQL": func(n int) (string, string) {
			return aConfig, "a.P:\n  type: procedure\n  sql: |\n" + each(10*n, "    SELECT '%d'; -- %d\n")
		},
		"datasets": func(n int) (string, string) {
			return aConfig + each(n, "  - {name: d%d, id: i%d, location: shop, package: schemas/a.yaml}\n") +
				"triggers:\n" + each(n, "  - {name: t%d, dataset: i%d, bucket: b, actions: [{operation: UPSERT}]}\n"), aPackage
		},
	} {
		cost := func(n int) uint64 {
			var before, after runtime.MemStats
			config, pkg := files(n)
			runtime.ReadMemStats(&before)
			mustLoad(t, config, pkg)
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if small, large := cost(100), cost(1000); large > 18*small {
			t.Errorf("ten times the %s cost %d times as much", name, large/small)
		}
	}
}

func TestTriggerSettingsAndTheirDefaults(t *testing.T) {
	for fields, want := range map[string]string{
		"":                            "TIME 15m0s 0s",
		"order: name, reconcile: 90s": "NAME 1m30s 0s",
		"order: NONE, reconcile: 0s":  "NONE 0s 0s",
		"filesExpireAfter: 168h":      "TIME 15m0s 168h0m0s",
	} {
		config := aConfig + "triggers:\n  - {name: t, dataset: sample.source, bucket: b, actions: [{operation: MERGE, format: DMS}], " + fields + "}"
		trigger := mustLoad(t, config, aPackage).Triggers[0]
		if got := fmt.Sprint(trigger.Order, " ", trigger.Reconcile, trigger.FilesExpireAfter); got != want {
			t.Errorf("%s: got %s, want %s", fields, got, want)
		}
	}
}
