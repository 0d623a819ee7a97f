// Package localpg runs a private Postgres server on loopback, for `depot test`, the demo and the tests.
package localpg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Options shape a server. The zero value is a fast one that would not survive a power cut.
type Options struct {
	// Bin is the folder of initdb and postgres. It defaults to $DEPOT_PG_BIN, then to the machine's own.
	Bin string
	// Download allows fetching the programs on a machine that has none.
	Download bool
	// Durable leaves fsync on, as a benchmark needs.
	Durable bool
	// Settings are further server parameters.
	Settings map[string]string
}

// Server is a running server. Its methods are for one goroutine at a time, except DSN and Addr.
type Server struct {
	options  Options
	programs programs
	account  account
	dir      string
	port     int
	password string

	watchdog     *exec.Cmd
	watchdogPipe io.Closer
	postgres     *exec.Cmd
	exited       chan struct{}
}

// Start starts a throwaway server, and downloads Postgres first if the machine has none.
func Start(ctx context.Context) (*Server, error) { return StartWith(ctx, Options{Download: true}) }

// StartWith starts a server that lives until Stop, or until this process ends. ctx bounds only the start.
func StartWith(ctx context.Context, options Options) (*Server, error) {
	s := &Server{options: options, password: rand.Text()}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("starting a private Postgres: %w", err), s.Stop())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context) (err error) {
	s.account, err = serverAccount()
	if err != nil {
		return err
	}
	s.dir, err = s.account.tempDir()
	if err != nil {
		return err
	}
	s.programs, err = findPrograms(ctx, s.options, s.account.cacheDir(s.dir))
	if err != nil {
		return err
	}
	if err := s.startWatchdog(); err != nil {
		return err
	}
	if err := s.initdb(ctx); err != nil {
		return err
	}
	// Another process can take the port between our choosing it and Postgres binding it.
	for range 3 {
		s.port, err = freePort()
		if err != nil {
			return err
		}
		err = s.Resume(ctx)
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return err
}

// Addr is the server's host and port.
func (s *Server) Addr() string { return "127.0.0.1:" + strconv.Itoa(s.port) }

// DSN connects to the database "postgres" as the superuser.
func (s *Server) DSN() string { return s.DatabaseDSN("postgres") }

// DatabaseDSN connects to the named database as the superuser.
func (s *Server) DatabaseDSN(database string) string {
	return fmt.Sprintf("postgres://postgres:%s@%s/%s?sslmode=disable", s.password, s.Addr(), database)
}

// Halt ends the server as a crash would: sessions are cut, and what was committed stays.
func (s *Server) Halt() error {
	if s.postgres == nil {
		return nil
	}
	err := s.postgres.Process.Signal(immediateShutdown)
	if err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	<-s.exited
	s.postgres = nil
	return nil
}

// Resume starts a halted server on the same port, and waits until it takes connections.
func (s *Server) Resume(ctx context.Context) error {
	if s.postgres != nil {
		return nil
	}
	log, err := os.Create(s.path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	postgres := s.command(context.WithoutCancel(ctx), s.programs.path("postgres"), s.arguments()...)
	postgres.Stdout, postgres.Stderr = log, log
	if err := postgres.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		_ = postgres.Wait() // the log says more than the status
		close(exited)
	}()
	s.postgres, s.exited = postgres, exited
	if err := s.awaitReady(ctx); err != nil {
		return errors.Join(err, s.Halt())
	}
	return nil
}

// Stop ends the server and removes its files. It is safe to repeat.
func (s *Server) Stop() error {
	err := s.Halt()
	if s.watchdog != nil {
		_ = s.watchdogPipe.Close()
		_ = s.watchdog.Wait() // RemoveAll reports whatever it left
		s.watchdog = nil
	}
	err = errors.Join(err, s.programs.release(), os.RemoveAll(s.dir))
	s.programs = programs{}
	return err
}

// startWatchdog leaves a shell waiting on a pipe that closes when this process ends, however it ends,
// so that not even a panic or SIGKILL leaves a server or a folder behind.
func (s *Server) startWatchdog() (err error) {
	const script = `read -r _; "$1" stop --pgdata "$2/data" --mode immediate; rm -rf "$2"`
	watchdog := s.command(context.Background(), "/bin/sh", "-c", script, "watchdog", s.programs.path("pg_ctl"), s.dir)
	s.watchdogPipe, err = watchdog.StdinPipe()
	if err != nil {
		return err
	}
	if err := watchdog.Start(); err != nil {
		return err
	}
	s.watchdog = watchdog
	return nil
}

func (s *Server) initdb(ctx context.Context) error {
	// Only the server's account can enter the folder.
	if err := os.WriteFile(s.path("password"), []byte(s.password), 0o600); err != nil {
		return err
	}
	if err := s.account.own(s.path("password")); err != nil {
		return err
	}
	locale := "C.UTF-8"
	if runtime.GOOS == "darwin" {
		locale = "en_US.UTF-8"
	}
	output, err := s.command(ctx, s.programs.path("initdb"), "--pgdata", s.path("data"), "--username", "postgres",
		"--auth", "scram-sha-256", "--pwfile", s.path("password"), "--encoding", "UTF8", "--locale", locale, "--no-sync",
	).CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb, run as %s: %w\n%s", s.account.name, err, output)
	}
	return nil
}

func (s *Server) arguments() []string {
	arguments := []string{
		"-D", s.path("data"), "-h", "127.0.0.1", "-p", strconv.Itoa(s.port),
		"--unix_socket_directories=", "--max_connections=200",
	}
	if !s.options.Durable {
		arguments = append(arguments, "--fsync=off", "--full_page_writes=off")
	}
	for name, setting := range s.options.Settings {
		arguments = append(arguments, "--"+name+"="+setting)
	}
	return arguments
}

func (s *Server) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for {
		select {
		case <-s.exited:
			log, _ := s.Log()
			return fmt.Errorf("postgres exited:\n%s", log)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
		// The pid file says "ready" only once the port is ours, so the password goes to no one else.
		status, _ := os.ReadFile(s.path("data/postmaster.pid"))
		if !strings.Contains(string(status), "\nready") {
			continue
		}
		conn, err := pgconn.Connect(ctx, s.DSN())
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	}
}

// command runs as the server's account, out of reach of the terminal's Ctrl-C and of PG* variables.
func (s *Server) command(ctx context.Context, program string, arguments ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, arguments...)
	cmd.Dir = s.dir
	cmd.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	cmd.SysProcAttr = s.account.attributes()
	return cmd
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func freePort() (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// Log is what the server has logged since it last started.
func (s *Server) Log() (string, error) {
	text, err := os.ReadFile(s.path("log"))
	return string(text), err
}
