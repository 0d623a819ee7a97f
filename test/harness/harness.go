// Package harness gives tests a real Postgres, and keeps them on loopback. Package awstest adds AWS.
package harness

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/depot/depot/test/loopback"
)

var shared struct {
	sync.Mutex
	inMain bool
	stops  []func() error
}

// Main is the body of a TestMain. It runs the tests with a dummy AWS environment, stops the servers
// that they shared, and fails if a goroutine is left over that the options do not excuse.
func Main(m *testing.M, excused ...goleak.Option) {
	shared.inMain = true
	excused = append(excused,
		goleak.IgnoreCurrent(),
		// Idle keep-alive connections.
		goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"),
		// Started by the fuzzer and by signal.Notify, and never ended.
		goleak.IgnoreAnyFunction("os/signal.NotifyContext.func1"),
	)
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	if err := goleak.Find(excused...); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	noAWS := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "this test has not called awstest.AWS", http.StatusBadRequest)
	}))
	defer noAWS.Close()
	if err := loopback.Confine(noAWS.URL); err != nil {
		return err
	}
	status := m.Run()
	if status != 0 {
		err = fmt.Errorf("the tests ended with status %d", status)
	}
	for _, stop := range slices.Backward(shared.stops) {
		if stopErr := stop(); err == nil {
			err = stopErr
		}
	}
	return err
}

// Shared returns a function that gives every test the same server. The first call starts it, and Main stops it.
func Shared[Server any](start func() (server Server, stop func() error, err error)) func(testing.TB) Server {
	once := sync.OnceValues(func() (Server, error) {
		server, stop, err := start()
		if err == nil {
			shared.Lock()
			defer shared.Unlock()
			shared.stops = append(shared.stops, stop)
		}
		return server, err
	})
	return func(t testing.TB) Server {
		t.Helper()
		if !shared.inMain {
			t.Fatal("this package needs: func TestMain(m *testing.M) { harness.Main(m) }")
		}
		server, err := once()
		if err != nil {
			t.Fatal(err)
		}
		return server
	}
}

// Missing skips a test that needs a tool which is not installed. In CI it fails the test.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}
