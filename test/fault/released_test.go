//go:build unix

package fault

import (
	"flag"
	"os/exec"
	"path/filepath"
	"testing"
)

var releasedCommit = flag.String("released", "", "the commit whose binary TestUpgrade starts from")

// releasedProgram builds that commit. It fails the test if neither the clone nor its origin has it.
func releasedProgram(t *testing.T) string {
	t.Helper()
	if *releasedCommit == "" {
		t.Skip("this needs git and the released commit: run make test-upgrade")
	}
	const script = `git cat-file -e "$1^{commit}" || git fetch --no-tags origin "$1"
		git archive --output "$2/source.tar" "$1"
		cd "$2"
		tar -xf source.tar
		go build -buildvcs=false -ldflags=-s -o released ./cmd/depot`
	dir := t.TempDir()
	command := exec.CommandContext(t.Context(), "sh", "-ec", script, "sh", *releasedCommit, dir)
	command.Dir = "../.."
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("building the released commit: %v\n%s", err, output)
	}
	return filepath.Join(dir, "released")
}
