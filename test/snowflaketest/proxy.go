package snowflaketest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/snowflakedb/gosnowflake/v2"
)

// Texts that begin the statements of one of Depot's transactions.
const (
	Upload = "PUT "
	Block  = "DECLARE"
)

// Proxy is a network between the driver and a server that a test can break at a chosen statement.
// A session is not tied to a connection, so it outlives whatever the proxy stalls or cuts, and its query runs on.
type Proxy struct {
	// DSN leads through the proxy. Uploaded files go around it.
	DSN string
	// Unavailable makes every answer a 503.
	Unavailable atomic.Bool

	t      testing.TB
	server string
	http   *httptest.Server
	blocks atomic.Int64

	mu       sync.Mutex
	trap     *trap
	stallAll bool
	sessions map[string]bool // by Authorization header
}

type trap struct {
	prefix    string
	delivered bool
	fired     chan struct{}
}

// StartProxy starts a proxy to the server of a DSN that does not use TLS. It ends with the test, and so do its sessions.
func StartProxy(t testing.TB, dsn string) *Proxy {
	t.Helper()
	config, err := gosnowflake.ParseDSN(dsn)
	if err != nil {
		t.Fatal("the DSN is not valid")
	}
	p := &Proxy{t: t, server: fmt.Sprintf("%s:%d", config.Host, config.Port), sessions: map[string]bool{}}
	p.http = httptest.NewServer(http.HandlerFunc(p.serve))
	p.DSN = strings.Replace(dsn, p.server, p.http.Listener.Addr().String(), 1)
	t.Cleanup(func() {
		p.Cut()
		p.http.Close()
		p.EndSessions()
	})
	return p
}

// StallBefore stalls the next statement that begins with the text. The server does not get it.
func (p *Proxy) StallBefore(text string) (stalled <-chan struct{}) { return p.setTrap(text, false) }

// StallAfter stalls the next statement that begins with the text. It runs to its end, and its reply is lost.
func (p *Proxy) StallAfter(text string) (stalled <-chan struct{}) { return p.setTrap(text, true) }

func (p *Proxy) setTrap(text string, delivered bool) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = &trap{text, delivered, make(chan struct{})}
	return p.trap.fired
}

// GoDark stalls every request and reply until Cut.
func (p *Proxy) GoDark() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stallAll = true
}

// Cut closes every connection. New ones work.
func (p *Proxy) Cut() {
	p.mu.Lock()
	p.stallAll, p.trap = false, nil
	p.mu.Unlock()
	p.http.CloseClientConnections()
}

// EndSessions ends those that have used the proxy, as Snowflake in time does with a dead client's.
// Their queries are aborted and their transactions rolled back.
func (p *Proxy) EndSessions() {
	p.mu.Lock()
	sessions := p.sessions
	p.sessions = map[string]bool{}
	p.mu.Unlock()
	for session := range sessions {
		if _, err := p.forward(http.MethodPost, "/session?delete=true", http.Header{"Authorization": {session}}, nil); err != nil {
			p.t.Errorf("ending a session: %v", err)
		}
	}
}

// Blocks counts those that have been passed on to the server.
func (p *Proxy) Blocks() int { return int(p.blocks.Load()) }

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // The client was killed as it sent.
	} else if p.Unavailable.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	var request struct {
		SQL string `json:"sqlText"`
	}
	_ = json.Unmarshal(body, &request) // Only a statement has it.
	sprung := p.admit(r, request.SQL)
	if sprung != nil && !sprung.delivered {
		close(sprung.fired)
		stall(r)
	}
	if strings.HasPrefix(request.SQL, Block) {
		p.blocks.Add(1)
	}
	answer, err := p.forward(r.Method, r.RequestURI, r.Header, body)
	if sprung != nil && err == nil && p.awaitEnd(r.Header, answer) == nil {
		close(sprung.fired)
		stall(r)
	} else if err != nil || sprung != nil {
		panic(http.ErrAbortHandler)
	} else if p.isDark() {
		stall(r)
	}
	_, _ = w.Write(answer)
}

// admit notes the request's session, and gives the trap if the statement springs it.
func (p *Proxy) admit(r *http.Request, sql string) (sprung *trap) {
	if p.isDark() {
		stall(r)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if sql == "" {
		return nil
	}
	p.sessions[r.Header.Get("Authorization")] = true
	if p.trap != nil && strings.HasPrefix(sql, p.trap.prefix) {
		sprung, p.trap = p.trap, nil
	}
	return sprung
}

func (p *Proxy) isDark() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stallAll
}

// stall holds a request until one end closes its connection. It does not return.
func stall(r *http.Request) {
	<-r.Context().Done()
	panic(http.ErrAbortHandler)
}

// awaitEnd polls in the client's place, for as long as the answer says that the query is still running.
func (p *Proxy) awaitEnd(header http.Header, answer []byte) error {
	for {
		var r reply
		err := json.Unmarshal(answer, &r)
		if err != nil || r.Data.ResultPath == "" {
			return err
		}
		if answer, err = p.forward(http.MethodGet, r.Data.ResultPath, header, nil); err != nil {
			return err
		}
	}
}

// forward does not stop with the client, since a request that has left it arrives all the same.
func (p *Proxy) forward(method, uri string, header http.Header, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(context.Background(), method, "http://"+p.server+uri, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %s", response.Status)
	}
	return io.ReadAll(response.Body)
}
