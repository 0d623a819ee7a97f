package builtin

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/cmd/depot/scenario"
	"github.com/depot/depot/dialect/engines"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/test/awstest"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/snowflaketest"
)

func TestMain(m *testing.M) { harness.Main(m) }

func on(executor *catalog.Executor) Options {
	return Options{Target: scenario.Target{Executor: executor, Connect: engines.Connector(1, nil)}, Version: "v1.2.3", Progress: io.Discard}
}

// onPostgres also checks that the test leaves no schema behind.
func onPostgres(t *testing.T) (options Options, dsn string) {
	dsn = harness.Postgres(t)
	t.Cleanup(func() {
		if left := harness.Query(t, dsn, "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'depot%'"); len(left) > 0 {
			t.Errorf("schemas are left: %v", left)
		}
	})
	return on(&catalog.Executor{Type: catalog.Postgres, DSN: catalog.Secret(dsn)}), dsn
}

// printed runs the features whose names start with prefix.
func printed(t *testing.T, options Options, prefix string) (Report, string) {
	t.Helper()
	var out strings.Builder
	options.Progress = &out
	report, err := run(t.Context(), options, func(name string) bool { return strings.HasPrefix(name, prefix) })
	if err != nil {
		t.Fatal(err)
	}
	return report, out.String()
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestEveryOperationAndTypeHasAScenario(t *testing.T) {
	features, err := load(t.TempDir(), on(&catalog.Executor{Type: catalog.Postgres}))
	if err != nil {
		t.Fatal(err)
	}
	steps := map[string]string{}
	for _, f := range features {
		for _, step := range f.file.Scenarios[f.index].Steps {
			steps[f.name] += fmt.Sprintf("%s", step.Transaction)
		}
	}
	for _, operation := range txn.Operations {
		if !strings.Contains(steps["operation: "+string(operation)], `"`+string(operation)+`"`) {
			t.Errorf("no scenario runs %s: add one to scenarios/operations.yaml", operation)
		}
	}
	for _, kind := range value.Kinds() {
		if steps["type: "+kind.String()] == "" {
			t.Errorf("no scenario has the type %s: add a sample to types.go", kind)
		}
	}
}

func TestPostgresPasses(t *testing.T) {
	options, _ := onPostgres(t)
	report, text := printed(t, options, "")
	wantText(t, text, "Depot:    v1.2.3", "Database: PostgreSQL 1", "ok    staging: COPY", fmt.Sprintf("%d passed, 0 failed, 0 skipped", len(report.Features)))
}

func TestSnowflakePassesAndSkipsWhatIsNotConfigured(t *testing.T) {
	_, text := printed(t, on(snowflaketest.Executor(t)), "")
	wantText(t, text, "Database: Snowflake ", "ok    staging: internal stage", " 0 failed, 2 skipped",
		"skip  staging: external stage, JSON\n      no location of this executor has `stages`")
}

func TestAFailureShowsTheStatementAndTheMessage(t *testing.T) {
	options, dsn := onPostgres(t)
	config, err := pgx.ParseConfig(dsn)
	if err != nil {
		t.Fatal(err)
	}
	// The load fails when it makes its temporary table, with a message that quotes the password.
	harness.Exec(t, dsn, `CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
		IF current_query() LIKE 'CREATE TEMPORARY TABLE depot_input%' THEN RAISE 'no room for `+config.Password+`'; END IF; END $$;
		CREATE EVENT TRIGGER refuse ON ddl_command_start EXECUTE FUNCTION refuse()`)
	_, text := printed(t, options, "staging")
	wantText(t, text, "ok    staging: inline\nFAIL  staging: COPY\n      large.yaml:", "no room for [secret] (SQLSTATE P0001)",
		"      Statement:\n        CREATE TEMPORARY TABLE depot_input_", "2 passed, 1 failed, 0 skipped")
	if strings.Contains(text, config.Password) || strings.Contains(text, os.TempDir()) {
		t.Errorf("the report has the password or a local path:\n%s", text)
	}
}

func TestARefusedFirstDeployEndsTheRun(t *testing.T) {
	options, dsn := onPostgres(t)
	harness.Exec(t, dsn, `CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no new tables'; END $$;
		CREATE EVENT TRIGGER refuse ON ddl_command_start WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION refuse()`)
	_, text := printed(t, options, "")
	wantText(t, text, "no new tables", "Statement:", "CREATE TABLE", "the other features were not tried", "0 passed, 1 failed")
}

func TestARefusedLaterDeployIsOneFeaturesFailure(t *testing.T) {
	options, dsn := onPostgres(t)
	harness.Exec(t, dsn, `CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
		IF current_query() ILIKE '%numeric(30%' THEN RAISE 'no decimals'; END IF; END $$;
		CREATE EVENT TRIGGER refuse ON ddl_command_start WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION refuse()`)
	_, text := printed(t, options, "type")
	wantText(t, text, "FAIL  type: decimal", "no decimals", "ok    type: any", " 1 failed")
}

// interrupter ends the run once a feature has been reported.
type interrupter context.CancelFunc

func (interrupt interrupter) Write(text []byte) (int, error) {
	if strings.HasPrefix(string(text), "ok") {
		interrupt()
	}
	return len(text), nil
}

func TestAnInterruptIsNoFailureOfAFeature(t *testing.T) {
	options, _ := onPostgres(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	options.Progress = interrupter(interrupt)
	if report, err := Run(ctx, options); err == nil || report.Passed != 1 || report.Failed != 0 {
		t.Errorf("got %+v and %v", report, err)
	}
}

func TestExternalStage(t *testing.T) {
	server, cloud := snowflaketest.Emulator(t), awstest.AWS(t)
	bucket, options := cloud.Bucket(), on(server.Executor())
	root := "s3://" + bucket + "/big/"
	cloud.Put(bucket, "big/theirs.json", "{}")
	options.S3, options.Stages = storage.New(cloud.Load), map[string]string{root: "OPS.PUBLIC.BIG"}

	t.Run("a missing stage fails", func(t *testing.T) {
		var mutex sync.Mutex
		var databases int
		server.Intercept(t, func(sql string) error {
			mutex.Lock()
			defer mutex.Unlock()
			databases += strings.Count(sql, "CREATE DATABASE") - strings.Count(sql, "DROP DATABASE")
			return nil
		})
		_, text := printed(t, options, "staging: external stage, JSON")
		wantText(t, text, "FAIL  staging: external stage, JSON, OPS.PUBLIC.BIG", "does not exist", "Statement:", "COPY INTO")
		if databases != 0 {
			t.Errorf("%d databases are left", databases)
		}
	})
	t.Run("a stage passes", func(t *testing.T) {
		db := openSnowflake(t, server.Executor())
		endpoint := strings.TrimPrefix(*cloud.Config.BaseEndpoint, "http://")
		for _, statement := range []string{"CREATE DATABASE OPS", fmt.Sprintf("CREATE STAGE OPS.PUBLIC.BIG URL = '%s' ENDPOINT = '%s'", root, endpoint)} {
			if _, err := db.ExecContext(t.Context(), statement); err != nil {
				t.Fatal(err)
			}
		}
		_, text := printed(t, options, "staging: external")
		wantText(t, text, "2 passed, 0 failed, 0 skipped")
	})
	t.Run("a folder that cannot be written is skipped", func(t *testing.T) {
		options := options
		options.S3 = storage.New(cloud.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			awstest.RefuseS3(w, http.StatusForbidden, "AccessDenied")
		}))
		_, text := printed(t, options, "staging: external")
		wantText(t, text, "it needs to write files under "+root, "0 passed, 0 failed, 2 skipped")
	})
	if keys := cloud.Keys(bucket); !slices.Equal(keys, []string{"big/theirs.json"}) {
		t.Errorf("the bucket is left with %v", keys)
	}
}

func openSnowflake(t *testing.T, executor *catalog.Executor) *sql.DB {
	db, err := sql.Open("snowflake", string(executor.DSN))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestRedaction(t *testing.T) {
	for _, c := range []struct {
		executor catalog.Executor
		text     string
	}{
		{catalog.Executor{DSN: "postgres://u:p%40ss@h/d"}, "p@ss"},
		{catalog.Executor{DSN: "postgres://u:p%40ss@h/d"}, "postgres://u:p%40ss@h/d"},
		{catalog.Executor{DSN: "host=h password='two words'"}, "two words"},
		{catalog.Executor{DSN: "u@account/?warehouse=W&token=a%2Bb&role=R"}, "a+b"},
		{catalog.Executor{DSN: "u:word@account/"}, "word"},
		{catalog.Executor{Token: "pat"}, "pat"},
		{catalog.Executor{PrivateKey: "BEGIN\nMIIE\nEND\n"}, "MIIE"},
		{catalog.Executor{PrivateKeyPassphrase: "phrase"}, "phrase"},
	} {
		if got := redactor(&c.executor)("<" + c.text + ">"); got != "<[secret]>" {
			t.Errorf("%s became %s", c.text, got)
		}
	}
	got := redactor(&catalog.Executor{})("CREDENTIALS = (AWS_KEY_ID='a' AWS_SECRET_KEY = 'b') https://h/f?X-Amz-Signature=c")
	wantText(t, got, "CREDENTIALS = (AWS_KEY_ID=[secret] AWS_SECRET_KEY = [secret]) https://h/f?[secret]")
}
