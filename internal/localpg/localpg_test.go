package localpg_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/internal/localpg"
	"github.com/depot/depot/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestLifeOfAServer(t *testing.T) {
	t.Parallel()
	server := harness.OwnPostgres(t)
	dir := filepath.Dir(harness.Query(t, server.DSN(), "CREATE TABLE kept AS SELECT 7 AS n; SHOW data_directory")[0][0])

	if _, err := pgconn.Connect(t.Context(), "postgres://postgres:wrong@"+server.Addr()); err == nil {
		t.Error("a wrong password was let in")
	}
	if err := server.Halt(); err != nil {
		t.Fatal(err)
	}
	if err := server.Resume(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := harness.Query(t, server.DSN(), "TABLE kept")[0][0]; got != "7" {
		t.Errorf("after a crash the table holds %s, want 7", got)
	}
	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("%s is still there: %v", dir, err)
	}
}

func TestAKilledOwnerLeavesNothing(t *testing.T) {
	if os.Getenv("BE_THE_OWNER") != "" {
		fmt.Println(harness.Query(t, harness.OwnPostgres(t).DSN(), "SHOW data_directory")[0][0])
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	t.Parallel()
	owner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env = append(os.Environ(), "BE_THE_OWNER=1")
	stdin, _ := owner.StdinPipe()
	defer stdin.Close()
	stdout, _ := owner.StdoutPipe()
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	dir := filepath.Dir(strings.TrimSpace(line))
	_, running := os.Stat(filepath.Join(dir, "data", "postmaster.pid"))
	_ = owner.Process.Kill()
	_ = owner.Wait()
	if running != nil {
		t.Fatalf("the owner printed %q: %v", line, running)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if _, err := os.Stat(dir); os.IsNotExist(err) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s is still there", dir)
		}
	}
}

func TestAFolderWithoutPostgresIsNamed(t *testing.T) {
	empty := t.TempDir()
	if _, err := localpg.StartWith(t.Context(), localpg.Options{Bin: empty}); err == nil || !strings.Contains(err.Error(), empty) {
		t.Errorf("got %v", err)
	}
}

func TestSharedDatabasesAreApartAndNotInUTC(t *testing.T) {
	t.Parallel()
	for range 2 {
		got := harness.Query(t, harness.Postgres(t), "CREATE TABLE mine (); SELECT extract(timezone FROM now()) <> 0, 'a' < 'B', lower('É')")
		if fmt.Sprint(got) != "[[t t é]]" {
			t.Errorf("got %v", got)
		}
	}
}
