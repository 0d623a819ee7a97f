//go:build unix

package fault

import (
	"cmp"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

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
	p.command = exec.CommandContext(s.t.Context(), cmp.Or(with.program, depotProgram(s.t)), "worker", "--verbose")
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
	_, rest, used := strings.Cut(p.get("/metrics"), "\n"+series+" ")
	if !used {
		return 0
	}
	sample, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(sample, 64)
	p.stack.must(err)
	return value
}

func (p *process) awaitRetry(reason string) {
	p.stack.t.Helper()
	p.stack.Await("a retry for "+reason, func() bool { return p.metric(`depot_retries_total{reason="`+reason+`"}`) > 0 })
}
