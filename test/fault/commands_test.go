//go:build unix

package fault

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// writePackage replaces the dataset's package, for the processes that start from now on.
func (s *stack) writePackage(schemas string) {
	s.must(os.WriteFile(s.Config.Datasets[0].Package, []byte(schemas), 0o600))
}

func (s *stack) command(with setup, args ...string) *exec.Cmd {
	path := filepath.Join(s.t.TempDir(), "depot.yaml")
	s.must(os.WriteFile(path, []byte(s.config(with)), 0o600))
	command := exec.CommandContext(s.t.Context(), cmp.Or(with.program, depotProgram(s.t)), args...)
	command.Env = append(os.Environ(), "DEPOT_CONFIG="+path, "AWS_ENDPOINT_URL="+s.URL)
	return command
}

// run gives the output of a command that must succeed.
func (s *stack) run(with setup, args ...string) []byte {
	s.t.Helper()
	var errors strings.Builder
	command := s.command(with, args...)
	command.Stderr = &errors
	output, err := command.Output()
	if err != nil {
		s.t.Fatalf("depot %v: %v\n%s%s", args, err, output, &errors)
	}
	return output
}

func (s *stack) transact(with setup, id, action string) {
	s.t.Helper()
	s.run(with, "run", s.requestFile(id, action))
}

func (s *stack) requestFile(id, action string) (path string) {
	path = filepath.Join(s.t.TempDir(), "request.json")
	s.must(os.WriteFile(path, []byte(request(id, action)), 0o600))
	return path
}
