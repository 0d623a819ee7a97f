package awsconfig

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/depot/depot/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestASilentServerTimesOut(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	config, err := load(t.Context(), 50*time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	if _, err := config.HTTPClient.Do(request); !errors.Is(err, os.ErrDeadlineExceeded) { //nolint:bodyclose // there is no response
		t.Errorf("got %v", err)
	}
}

func TestABodyLosesItsWriteTo(t *testing.T) {
	client := plainBodies{smithyhttp.ClientDoFunc(func(request *http.Request) (*http.Response, error) {
		if _, ok := request.Body.(io.WriterTo); ok {
			t.Error("the body still has WriteTo")
		}
		if body, _ := io.ReadAll(request.Body); string(body) != "text" {
			t.Errorf("the body is %q", body)
		}
		return nil, nil
	})}
	_, _ = client.Do(&http.Request{Body: io.NopCloser(strings.NewReader("text"))}) //nolint:bodyclose // there is no response
}
