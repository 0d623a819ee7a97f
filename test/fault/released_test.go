//go:build unix

package fault

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/depot/depot/test/harness"
)

var releasedCommit = flag.String("released", "", "the commit whose binary the upgrade tests and the soak start from")

// releasedProgram builds that commit. It fails the test if neither the clone nor its origin has it.
func releasedProgram(t *testing.T) string {
	t.Helper()
	if *releasedCommit == "" {
		t.Skip("this needs git and the released commit: run make test-upgrade, or make soak")
	}
	return buildReleased(t)
}

var buildReleased = harness.Shared(func() (string, func() error, error) {
	const script = `git cat-file -e "$1^{commit}" || git fetch --no-tags origin "$1"
		git archive --output "$2/source.tar" "$1"
		cd "$2"
		tar -xf source.tar
		go build -buildvcs=false -ldflags=-s -o released ./cmd/depot`
	dir, err := os.MkdirTemp("", "depot-released-")
	if err != nil {
		return "", nil, err
	}
	remove := func() error { return os.RemoveAll(dir) }
	command := exec.Command("sh", "-ec", script, "sh", *releasedCommit, dir)
	command.Dir = "../.."
	if output, err := command.CombinedOutput(); err != nil {
		_ = remove()
		return "", nil, fmt.Errorf("building the released commit: %w\n%s", err, output)
	}
	return filepath.Join(dir, "released"), remove, nil
})
