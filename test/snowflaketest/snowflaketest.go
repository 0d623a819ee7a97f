// Package snowflaketest gives tests a Snowflake to run on.
//
// Server speaks the wire protocol to the real driver, and needs only Go. Behind it, the emulator executes the SQL with
// sqlglot and DuckDB, which `make -C dialect/snowflake tools` installs. A package that uses the emulator needs
//
//	func TestMain(m *testing.M) { harness.Main(m) }
package snowflaketest

import (
	"os"
	"testing"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/test/harness"
)

const (
	// pythonVariable names a Python that has the emulator's libraries.
	pythonVariable = "DEPOT_SNOWFLAKE_PYTHON"
	// dsnVariable names a real account, on which tests create and drop databases.
	dsnVariable = "DEPOT_SNOWFLAKE_DSN"
)

var shared = harness.Shared(func() (*Server, func() error, error) {
	backend, err := startEmulator(os.Getenv(pythonVariable))
	if err != nil {
		return nil, nil, err
	}
	server := Serve(backend)
	return server, func() error {
		server.Close()
		return backend.stop()
	}, nil
})

// OnAccount reports whether Executor reaches a real account.
func OnAccount() bool { return os.Getenv(dsnVariable) != "" }

// Executor reaches the account in DEPOT_SNOWFLAKE_DSN or, without one, the emulator. Tests share either, so each
// needs databases of its own.
func Executor(t testing.TB) *catalog.Executor {
	t.Helper()
	if OnAccount() {
		return &catalog.Executor{Name: "flake", Type: catalog.Snowflake, DSN: catalog.Secret(os.Getenv(dsnVariable))}
	}
	return Emulator(t).Executor()
}

// Emulator is the server that this test binary shares. Without its Python the test is skipped or, in CI, fails.
func Emulator(t testing.TB) *Server {
	t.Helper()
	if os.Getenv(pythonVariable) == "" {
		harness.Missing(t, "the Snowflake emulator needs "+pythonVariable+": run make test-snowflake")
	}
	return shared(t)
}
