package harness

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// PlainRole makes a role that may do no more than create schemas and temporary tables in the superuser's database,
// and returns its DSN.
func PlainRole(t testing.TB, dsn string) string {
	t.Helper()
	address := parseDSN(t, dsn)
	role, password := fmt.Sprintf("plain_%d", databases.Add(1)), rand.Text()
	Exec(t, dsn, fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'; GRANT CREATE ON DATABASE %s TO %[1]s", role, password, address.Path[1:]))
	address.User = url.UserPassword(role, password)
	return address.String()
}

const bouncerSettings = `[databases]
* = host=%s port=%s
[pgbouncer]
pool_mode = transaction
default_pool_size = %d
max_client_conn = 500
server_login_retry = 1
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = plain
auth_file = %s
log_connections = 0
log_disconnections = 0
`

// PgBouncer starts one in transaction mode, with that many server connections, and returns a DSN that leads through it.
func PgBouncer(t testing.TB, dsn string, poolSize int) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
		if err != nil {
			Missing(t, "pgbouncer is not installed")
		}
	}
	address, dir := parseDSN(t, dsn), t.TempDir()
	users, settings := filepath.Join(dir, "users"), filepath.Join(dir, "pgbouncer.ini")
	password, _ := address.User.Password()
	listen := unusedAddress(t)
	for path, text := range map[string]string{
		users:    fmt.Sprintf("%q %q\n", address.User.Username(), password),
		settings: fmt.Sprintf(bouncerSettings, address.Hostname(), address.Port(), poolSize, listen.Port, users),
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	bouncer := exec.CommandContext(t.Context(), program, settings)
	if os.Geteuid() == 0 {
		bouncer.Args = append(bouncer.Args, "--user=nobody") // It refuses root, and changes once it has read its files.
	}
	var log strings.Builder
	bouncer.Stderr = &log
	if err := bouncer.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = bouncer.Wait()
		if t.Failed() {
			t.Logf("PgBouncer's log ends:\n%s", log.String()[max(0, log.Len()-2000):])
		}
	})

	address.Host = listen.String()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if conn, err := pgconn.Connect(t.Context(), address.String()); err == nil {
			_ = conn.Close(t.Context())
			return address.String()
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func unusedAddress(t testing.TB) *net.TCPAddr {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr)
}

func parseDSN(t testing.TB, dsn string) *url.URL {
	t.Helper()
	address, err := url.Parse(dsn)
	if err != nil {
		t.Fatal(err)
	}
	return address
}
