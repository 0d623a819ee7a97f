//go:build unix

package fault

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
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
	*workertest.Rig
	t *testing.T
	// admin is the superuser's DSN.
	admin string
}

// newStack uses the database of the DSN or, if that is empty, one on the shared server.
func newStack(t *testing.T, admin string, options workertest.Options) *stack {
	t.Helper()
	depotProgram(t)
	s := &stack{Rig: workertest.New(t, options), t: t, admin: admin}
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

// process is a running `depot worker`. It is killed with the test.
type process struct {
	stack   *stack
	command *exec.Cmd
	logPath string
	exited  chan struct{}
	address string
}

var listening = regexp.MustCompile(`"for":"worker","address":"([^"]+)"`)

func (s *stack) spawn(with setup) *process {
	s.t.Helper()
	dir := s.t.TempDir()
	p := &process{stack: s, logPath: filepath.Join(dir, "log"), exited: make(chan struct{})}
	s.must(os.WriteFile(filepath.Join(dir, "depot.yaml"), []byte(s.config(with)), 0o600))
	log, err := os.Create(p.logPath)
	s.must(err)
	defer log.Close()
	p.command = exec.CommandContext(s.t.Context(), depotProgram(s.t), "worker", "--verbose")
	p.command.Dir, p.command.Stdout, p.command.Stderr = dir, log, log
	p.command.Env = append(os.Environ(), "DEPOT_CONFIG=depot.yaml", "AWS_ENDPOINT_URL="+cmp.Or(with.aws, s.URL))
	s.must(p.command.Start())
	go func() {
		_ = p.command.Wait() // ProcessState keeps the outcome.
		close(p.exited)
	}()
	s.t.Cleanup(func() {
		<-p.exited
		if p.command.ProcessState.ExitCode() > 0 {
			s.t.Errorf("a worker ended by itself, with %v", p.command.ProcessState)
		}
		if text := p.logged(); s.t.Failed() {
			s.t.Logf("the log of a worker ends:\n%s", text[max(0, len(text)-1500):])
		}
	})
	s.Await("the worker's start", func() bool {
		if match := listening.FindStringSubmatch(p.logged()); match != nil {
			p.address = match[1]
		}
		return p.address != ""
	})
	return p
}

func (p *process) signal(signal syscall.Signal) { p.stack.must(p.command.Process.Signal(signal)) }

// end sends the signal, and waits for the process to exit.
func (p *process) end(signal syscall.Signal) {
	p.signal(signal)
	<-p.exited
}

func (p *process) logged() string {
	text, err := os.ReadFile(p.logPath)
	p.stack.must(err)
	return string(text)
}

func (p *process) get(path string) string {
	reply, err := http.Get("http://" + p.address + path)
	p.stack.must(err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	p.stack.must(err)
	return string(text)
}

func (p *process) metric(series string) float64 {
	p.stack.t.Helper()
	_, rest, _ := strings.Cut(p.get("/metrics"), "\n"+series+" ")
	sample, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(sample, 64)
	p.stack.must(err)
	return value
}

func (p *process) awaitRetry(reason string) {
	p.stack.t.Helper()
	p.stack.Await("a retry for "+reason, func() bool { return p.metric(`depot_retries_total{reason="`+reason+`"}`) > 0 })
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
