//go:build unix

package fault

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/workertest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "12") // These tests mostly wait. The command line may still say otherwise.
	harness.Main(m)
}

var depotProgram = harness.Shared(func() (string, func() error, error) {
	dir, err := os.MkdirTemp("", "depot-program-")
	if err != nil {
		return "", nil, err
	}
	remove, program := func() error { return os.RemoveAll(dir) }, filepath.Join(dir, "depot")
	if output, err := exec.Command("go", "build", "-ldflags=-s", "-o", program, "../../cmd/depot").CombinedOutput(); err != nil {
		_ = remove()
		return "", nil, fmt.Errorf("building depot: %w\n%s", err, output)
	}
	return program, remove, nil
})

const schemas = workertest.Schemas + `
p.Count: {properties: {count: integer}}
p.Sleep: {type: procedure, arguments: [{name: ms, type: integer}], sql: "SELECT pg_sleep(${ms} / 1000.0)"}
p.Gamble: {type: procedure, sql: "SELECT 1 / (random() < 0.5)::integer"}
p.EndSession: {type: procedure, sql: "SELECT pg_terminate_backend(pg_backend_pid())"}
p.Conflict:
  type: procedure
  using: {item: p.Item}
  sql: DO $$ BEGIN RAISE '% is taken', (SELECT max(name) FROM @{item}) USING ERRCODE = 'serialization_failure'; END $$
`

// stack is a harness whose dataset belongs to a role that is not a superuser, and whose workers are processes.
type stack struct {
	*workertest.Harness
	t *testing.T
	// admin is the superuser's DSN.
	admin string
}

// newStack uses the database of the DSN or, if that is empty, one on the shared server.
func newStack(t *testing.T, admin string, options workertest.Options) *stack {
	t.Helper()
	depotProgram(t)
	s := &stack{Harness: workertest.New(t, options), t: t, admin: admin}
	s.admin = cmp.Or(admin, s.DSN)
	harness.Exec(t, s.admin, "DROP SCHEMA IF EXISTS shop CASCADE")
	s.DSN = harness.PlainRole(t, s.admin)
	s.Config.Executors["main"].DSN = catalog.Secret(s.DSN)
	s.Deploy(schemas)
	return s
}

func (s *stack) number(sql string) int {
	s.t.Helper()
	n, err := strconv.Atoi(harness.Query(s.t, s.admin, sql)[0][0])
	s.must(err)
	return n
}

func (s *stack) logRows() int { return s.number("SELECT count(*) FROM shop.p_log") }

func (s *stack) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// setup is how one worker differs from the plain one.
type setup struct {
	dsn string
	// aws is the address of something in front of the emulator.
	aws string
	// worker is more keys of that section, and sections is more of the config.
	worker, sections string
	// farDSN adds the dataset "far", on an executor of its own.
	farDSN string
}

func (s *stack) behind(hook workertest.Hook) string { return *s.Through(hook).BaseEndpoint }

func (s *stack) config(with setup) string {
	executors := fmt.Sprintf("main: {type: postgres, dsn: %q}", cmp.Or(with.dsn, s.DSN))
	locations := fmt.Sprintf(`db: {type: postgres, executor: main, dataLocations: ["s3://%s/"], exportLocations: ["s3://%[1]s/"]}`, s.Bucket)
	datasets := fmt.Sprintf("{name: shop, location: db, package: %q}", s.Config.Datasets[0].Package)
	if with.farDSN != "" {
		executors += fmt.Sprintf(", far: {type: postgres, dsn: %q}", with.farDSN)
		locations += ", far: {type: postgres, executor: far}"
		datasets += fmt.Sprintf(", {name: far, location: far, package: %q}", s.Config.Datasets[0].Package)
	}
	return fmt.Sprintf("queue: {url: %q, resultsUrl: %q}\nworker: {listen: \"127.0.0.1:0\", %s}\nexecutors: {%s}\nlocations: {%s}\ndatasets: [%s]\n%s",
		s.Requests.URL, s.Results.URL, with.worker, executors, locations, datasets, with.sections)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
