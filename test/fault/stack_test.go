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

// schemas is what both engines have. Each adds its procedures.
const schemas = workertest.Schemas + `
p.Count: {properties: {count: integer}}
`

// stack is a harness whose workers are processes.
type stack struct {
	*workertest.Harness
	t  *testing.T
	db database
	// admin is the superuser's DSN, on Postgres.
	admin string
}

func (s *stack) number(sql string) int {
	s.t.Helper()
	n, err := strconv.Atoi(s.db.query(sql)[0][0])
	s.must(err)
	return n
}

// texts gives the second column by the first.
func (s *stack) texts(sql string) map[string]string {
	s.t.Helper()
	texts := map[string]string{}
	for _, row := range s.db.query(sql) {
		texts[row[0]] = row[1]
	}
	return texts
}

func (s *stack) numbers(sql string) map[string]int {
	s.t.Helper()
	numbers := map[string]int{}
	for key, text := range s.texts(sql) {
		n, err := strconv.Atoi(text)
		s.must(err)
		numbers[key] = n
	}
	return numbers
}

func (s *stack) logRows() int { return s.number("SELECT count(*) FROM {log}") }

func (s *stack) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// setup is how one worker differs from the plain one.
type setup struct {
	// program is another binary than this commit's.
	program string
	dsn     string
	// aws is the address of something in front of the emulator.
	aws string
	// worker is more keys of that section, and sections is more of the config.
	worker, sections string
	// farDSN adds the dataset "far", on an executor of its own.
	farDSN string
	// secondaryDSN puts the dataset on a composite location, with that Postgres as its secondary.
	secondaryDSN string
}

func (s *stack) behind(hook workertest.Hook) string { return *s.Through(hook).BaseEndpoint }

func (s *stack) config(with setup) string {
	kind := s.Config.Executors["main"].Type
	executors := fmt.Sprintf("main: {type: %s, dsn: %q}", kind, cmp.Or(with.dsn, s.DSN))
	locations := fmt.Sprintf(`db: {type: %s, executor: main, dataLocations: ["s3://%s/"], exportLocations: ["s3://%[2]s/"]}`, kind, s.Bucket)
	location := "db"
	if with.secondaryDSN != "" {
		location = "both"
		executors += fmt.Sprintf(", secondary: {type: postgres, dsn: %q}", with.secondaryDSN)
		locations += ", secondary: {type: postgres, executor: secondary}, both: {type: composite, primary: db, secondary: secondary}"
	}
	datasets := fmt.Sprintf("{name: shop, sqlName: %q, location: %s, package: %q}", s.SQLName, location, s.Config.Datasets[0].Package)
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
