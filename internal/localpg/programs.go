package localpg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

// ErrNotInstalled means that the machine has no Postgres server programs.
var ErrNotInstalled = errors.New("found no Postgres server programs: install Postgres 15 or later " +
	"(apt install postgresql, brew install postgresql@18), or set DEPOT_PG_BIN to the folder that holds initdb")

// Package managers keep the server's programs off the PATH. Versions before 15 are too old.
var installations = []string{
	"/usr/lib/postgresql/[2-9][0-9]/bin", "/usr/lib/postgresql/1[5-9]/bin",
	"/usr/pgsql-[2-9][0-9]/bin", "/usr/pgsql-1[5-9]/bin",
	"/opt/homebrew/opt/postgresql@[2-9][0-9]/bin", "/opt/homebrew/opt/postgresql@1[5-9]/bin",
	"/usr/local/opt/postgresql@[2-9][0-9]/bin", "/usr/local/opt/postgresql@1[5-9]/bin",
	"/Applications/Postgres.app/Contents/Versions/latest/bin",
}

// programs is a folder with initdb, postgres and pg_ctl in it.
type programs struct {
	dir      string
	download *embedded.Installation
}

func (p programs) path(name string) string { return filepath.Join(p.dir, name) }

func (p programs) hasServer() bool {
	_, err := exec.LookPath(p.path("postgres"))
	return err == nil
}

func (p programs) release() error {
	if p.download == nil || p.download.Release == nil {
		return nil
	}
	return p.download.Release()
}

func findPrograms(ctx context.Context, options Options, cacheDir string) (programs, error) {
	chosen := cmp.Or(options.Bin, os.Getenv("DEPOT_PG_BIN"))
	if chosen != "" {
		dir, err := filepath.Abs(chosen)
		if err == nil && !(programs{dir: dir}).hasServer() {
			err = fmt.Errorf("there is no postgres program in %s", dir)
		}
		return programs{dir: dir}, err
	}
	for _, dir := range candidates() {
		found := (programs{dir: dir})
		if found.hasServer() {
			return found, nil
		}
	}
	if !options.Download {
		return programs{}, ErrNotInstalled
	}
	download, err := embedded.DownloadProvider{CacheDir: cacheDir}.Acquire(ctx,
		embedded.BinaryRequest{Version: embedded.V18, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return programs{}, fmt.Errorf("%w; downloading them failed too: %w", ErrNotInstalled, err)
	}
	return programs{dir: filepath.Join(download.Dir, "bin"), download: download}, nil
}

// candidates is the folder of the initdb on the PATH, and then each installation, the newest first.
func candidates() []string {
	var dirs []string
	if initdb, err := exec.LookPath("initdb"); err == nil {
		if target, err := filepath.EvalSymlinks(initdb); err == nil {
			dirs = append(dirs, filepath.Dir(target))
		}
	}
	for _, pattern := range installations {
		matches, _ := filepath.Glob(pattern) // fails only for a malformed pattern
		slices.Reverse(matches)
		dirs = append(dirs, matches...)
	}
	return dirs
}
