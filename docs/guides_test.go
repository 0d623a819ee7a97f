package docs_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/test/harness"
)

// TestGuidesDoAsShown follows each page as a reader would, with the real depot command and `demo --services`.
//
//   - A block after a line that ends with `NAME`: is saved as that file.
//   - Each line of an sh block is run. A comment such as "# inserted 2, rejected 1" is checked.
//   - A text block straight after a psql command is that command's output.
//
// cmd/depot's init_adopt.txtar follows existing-database.md. No emulator here can run step-functions.md.
func TestGuidesDoAsShown(t *testing.T) {
	if _, err := exec.LookPath("psql"); err != nil {
		harness.Missing(t, "the guides use psql")
	}
	bin := buildCommands(t)
	pages := slices.DeleteFunc(append(must(filepath.Glob("guides/*.md")), "getting-started.md"), func(page string) bool {
		return slices.Contains([]string{"existing-database.md", "step-functions.md"}, filepath.Base(page))
	})
	for _, page := range pages {
		t.Run(filepath.Base(page), func(t *testing.T) {
			r := &guideReader{T: t, folder: t.TempDir(), env: map[string]string{"PATH": bin + ":" + os.Getenv("PATH")}}
			r.startServices()
			r.follow(read(page))
		})
	}
}

func buildCommands(t *testing.T) (folder string) {
	// Reading the sources makes `go test` drop its cached result when they change.
	for _, source := range slices.Concat(must(filepath.Glob("../cmd/de*/*.go")), must(filepath.Glob("../cmd/depot/*/*.go"))) {
		read(source)
	}
	folder = t.TempDir()
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", folder, "../cmd/depot", "../cmd/demo").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return folder
}

var (
	fileCaption   = regexp.MustCompile("`(\\S+\\.\\w+)`:\n\n$")
	countsComment = regexp.MustCompile(`^\w+ \d+(, \w+ \d+)*$`)
	lineEnds      = regexp.MustCompile(`(?m)[ \n]+$`)

	// notRun are the commands that the test has done in its own way, or that other tests cover.
	notRun = []string{
		"go install ./cmd/depot", `export PATH="$PATH:$(go env GOPATH)/bin"`, "go run ./cmd/demo --services",
		"depot test --builtin --executor main",
	}
)

// guideReader is one reader's terminal.
type guideReader struct {
	*testing.T
	folder string
	// env overrides the test's environment.
	env        map[string]string
	stopWorker func()
}

func (r *guideReader) shell(ctx context.Context, line string) *exec.Cmd {
	command := exec.CommandContext(ctx, "sh", "-ec", line)
	command.Dir, command.Env = r.folder, os.Environ()
	for name, value := range r.env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// background starts a command that runs until stop is called, or the test ends.
func (r *guideReader) background(line string) (output *bufio.Scanner, stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	command := r.shell(ctx, "exec "+line)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.Stderr, command.WaitDelay = r.Output(), time.Minute
	output = bufio.NewScanner(must(command.StdoutPipe()))
	if err := command.Start(); err != nil {
		r.Fatal(err)
	}
	stop = func() {
		cancel()
		_ = command.Wait() // It reports the cancellation, or that it has been called before.
		if !command.ProcessState.Success() {
			r.Errorf("%s ended with %v", line, command.ProcessState)
		}
	}
	r.Cleanup(stop)
	return output, stop
}

// startServices pastes the exports that the demo prints.
func (r *guideReader) startServices() {
	output, _ := r.background("demo --services")
	for output.Scan() {
		if line := strings.TrimSpace(output.Text()); strings.HasPrefix(line, "export ") {
			r.run(line)
		} else if strings.HasPrefix(line, "Ctrl-C") {
			return
		}
	}
	r.Fatal("the services did not start")
}

func (r *guideReader) follow(page string) {
	blocks, texts := fence.FindAllStringSubmatch(page, -1), fence.Split(page, -1)
	var last string
	for i, block := range blocks {
		language, kind, text := block[1], block[2], block[3]
		switch file := fileCaption.FindStringSubmatch(texts[i]); {
		case language == "sh":
			for line := range strings.Lines(text) {
				last = strings.TrimSpace(line)
				r.run(last)
			}
		case language == "text" && strings.HasPrefix(last, "psql ") && strings.TrimSpace(texts[i]) == "":
			r.awaitOutput(last, text)
		case file != nil:
			if kind == "config" { // Something else may have the default port.
				text += `worker: {listen: "127.0.0.1:0"}` + "\n"
			}
			write(r.T, filepath.Join(r.folder, file[1]), text)
		}
	}
	if last == "" {
		r.Error("the page has no commands")
	}
}

func (r *guideReader) run(line string) {
	line, comment, _ := strings.Cut(line, " # ")
	line = strings.TrimSpace(line)
	words := strings.Fields(line)
	switch {
	case slices.Contains(notRun, line):
	case words[0] == "export":
		for _, word := range words[1:] {
			name, value, _ := strings.Cut(word, "=")
			r.env[name] = os.Expand(strings.Trim(value, `'"`), func(name string) string { return r.env[name] })
		}
	case words[0] == "cd":
		r.folder = filepath.Join(r.folder, words[1])
	case strings.HasSuffix(line, " &"):
		_, r.stopWorker = r.background(strings.TrimSuffix(line, " &"))
	case line == "kill $!":
		r.stopWorker()
	case strings.HasPrefix(line, "aws s3 cp "):
		r.upload(words[3], words[4])
	default:
		r.check(line, comment)
	}
}

// upload does what `aws s3 cp` would, so that the tests do not need the AWS CLI.
func (r *guideReader) upload(file, uri string) {
	url := r.env["AWS_ENDPOINT_URL"] + strings.TrimPrefix(uri, "s3:/")
	request := must(http.NewRequestWithContext(r.Context(), http.MethodPut, url, strings.NewReader(read(filepath.Join(r.folder, file)))))
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		r.Fatal(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		r.Fatalf("uploading %s: %s", uri, reply.Status)
	}
}

func (r *guideReader) output(line string) []byte {
	var stderr bytes.Buffer
	command := r.shell(r.Context(), line)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		r.Fatalf("%s: %v\n%s%s", line, err, stdout, &stderr)
	}
	return stdout
}

// check runs a command, and holds it to what its comment says.
func (r *guideReader) check(line, comment string) {
	stdout := r.output(line)
	if !countsComment.MatchString(comment) {
		return
	}
	got := r.counts(stdout)
	for name, n := range got {
		if n != 0.0 && !slices.Contains(strings.Split(comment, ", "), fmt.Sprint(name, " ", n)) {
			r.Errorf("%s gave %v, and the page says %s", line, got, comment)
		}
	}
	for said := range strings.SplitSeq(comment, ", ") {
		if name, n, _ := strings.Cut(said, " "); fmt.Sprint(got[name]) != n {
			r.Errorf("%s gave %v, and the page says %s", line, got, comment)
		}
	}
}

// counts gives a backfill's report, or the counts of a result's first action.
func (r *guideReader) counts(output []byte) map[string]any {
	var result struct {
		ID            string `json:"id"`
		ActionResults []struct {
			Counts map[string]any `json:"counts"`
		} `json:"actionResults"`
	}
	r.decode(output, &result)
	if result.ID == "" {
		var report map[string]any
		r.decode(output, &report)
		return report
	}
	if len(result.ActionResults) == 0 { // Only a terminal gets them unasked.
		r.decode(r.output("depot status "+result.ID), &result)
	}
	return result.ActionResults[0].Counts
}

func (r *guideReader) decode(output []byte, into any) {
	if err := json.Unmarshal(output, into); err != nil {
		r.Fatalf("%v\n%s", err, output)
	}
}

// awaitOutput repeats a query, because a worker may still be loading the file.
func (r *guideReader) awaitOutput(line, want string) {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		got := string(r.output(line))
		if lineEnds.ReplaceAllString(got, "") == lineEnds.ReplaceAllString(want, "") {
			return
		}
		if time.Now().After(deadline) {
			r.Fatalf("%s printed\n%s\nand the page says\n%s", line, got, want)
		}
	}
}
