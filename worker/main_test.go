package worker_test

import (
	"context"
	"errors"
	"flag"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/depot/depot/test/harness"
)

func TestMain(m *testing.M) {
	// The emulator's state machines send to a fixed port, through the default transport. Lead them to the emulator.
	transport := http.DefaultTransport.(*http.Transport)
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address == "localhost:4566" {
			address = strings.TrimPrefix(os.Getenv("AWS_ENDPOINT_URL"), "http://")
		}
		if !strings.HasPrefix(address, "127.0.0.1:") {
			return nil, errors.New("not a loopback server: " + address)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	// These tests mostly wait, for polls and leases. The command line may still say otherwise.
	_ = flag.Set("test.parallel", "8")
	harness.Main(m)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
