package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/depot/depot/test/awstest"
	"github.com/depot/depot/test/harness"
)

// harnessed lets testscript, which makes the test binary act as depot, run the tests through the harness.
type harnessed struct{ *testing.M }

func (m harnessed) Run() int {
	harness.Main(m.M)
	return 0
}

func TestMain(m *testing.M) { testscript.Main(harnessed{m}, map[string]func(){"depot": main}) }

type testKey struct{}

// TestScripts runs each script with an empty database at $DATABASE_URL, an empty bucket, $BUCKET,
// and empty queues at $QUEUE_URL and $DLQ_URL.
func TestScripts(t *testing.T) {
	cloud := awstest.AWS(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			for _, variable := range os.Environ() {
				if strings.HasPrefix(variable, "AWS_") || strings.HasPrefix(variable, "SNOWFLAKE_DISABLE_") || strings.HasPrefix(variable, "SF_DISABLE_") {
					env.Vars = append(env.Vars, variable)
				}
			}
			script := env.T().(testing.TB)
			env.Values[testKey{}] = script
			env.Setenv("DATABASE_URL", harness.Postgres(script))
			env.Setenv("BUCKET", cloud.Bucket())
			env.Setenv("QUEUE_URL", cloud.Queue(nil).URL)
			env.Setenv("DLQ_URL", cloud.Queue(nil).URL)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":  exits,
			"follow": follow,
			"sql":    sql,
			// upload FILE KEY
			"upload": func(ts *testscript.TestScript, _ bool, args []string) {
				cloud.Put(ts.Getenv("BUCKET"), args[1], ts.ReadFile(args[0]))
			},
		},
	})
}

// exits STATUS PROGRAM ARGUMENTS... expects exactly that exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want the exit status %s", err, args[0])
	}
}

// follow [rekey] gives a shell the commands that init has just printed.
func follow(ts *testscript.TestScript, _ bool, args []string) {
	var report initReport
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &report))
	if len(args) > 0 {
		report.Next = []string{report.Rekey}
	}
	ts.Check(ts.Exec("sh", "-ec", strings.Join(report.Next, "\n")))
}

// sql STATEMENTS prints the last one's rows.
func sql(ts *testscript.TestScript, _ bool, args []string) {
	out := ts.Stdout()
	for _, row := range harness.Query(ts.Value(testKey{}).(testing.TB), ts.Getenv("DATABASE_URL"), args[0]) {
		_, err := fmt.Fprintln(out, strings.Join(row, "|"))
		ts.Check(err)
	}
}
