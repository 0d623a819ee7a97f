// Package pgproxy is a network between a client and Postgres that a test can break at a chosen statement.
package pgproxy

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// Proxy carries TCP connections. One that it stalls stays open at both ends, and neither end hears of the
// other again, not even that it has closed. That is what a frozen process or a broken load balancer looks like.
type Proxy struct {
	// DSN leads through the proxy.
	DSN string

	server     string
	forwarding sync.WaitGroup

	mutex    sync.Mutex
	links    map[*link]bool
	trap     *trap
	stallAll bool
}

type link struct {
	client, server net.Conn
	stalled        atomic.Bool
}

type trap struct {
	text      []byte
	delivered bool
	fired     chan struct{}
}

// Start starts a proxy to the server of a DSN that does not use TLS. It ends with the test.
func Start(t testing.TB, dsn string) *Proxy {
	t.Helper()
	address, err := url.Parse(dsn)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{server: address.Host, links: map[*link]bool{}}
	address.Host = listener.Addr().String()
	p.DSN = address.String()

	var accepting sync.WaitGroup
	accepting.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.connect(client)
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		p.Cut()
		p.forwarding.Wait()
	})
	return p
}

// StallBefore stalls the next connection on which the client sends the text. The server gets only what came before it.
func (p *Proxy) StallBefore(text string) (stalled <-chan struct{}) { return p.setTrap(text, false) }

// StallAfter stalls the next connection on which the client sends the text. The server gets it, and its reply is lost.
func (p *Proxy) StallAfter(text string) (stalled <-chan struct{}) { return p.setTrap(text, true) }

func (p *Proxy) setTrap(text string, delivered bool) <-chan struct{} {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.trap = &trap{[]byte(text), delivered, make(chan struct{})}
	return p.trap.fired
}

// GoDark stalls every connection, and each new one, until Cut.
func (p *Proxy) GoDark() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.stallAll = true
	for l := range p.links {
		l.stalled.Store(true)
	}
}

// Cut closes every connection at both ends. New ones work.
func (p *Proxy) Cut() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.stallAll, p.trap = false, nil
	for l := range p.links {
		p.end(l)
	}
}

func (p *Proxy) end(l *link) {
	_, _ = l.client.Close(), l.server.Close()
	delete(p.links, l)
}

func (p *Proxy) connect(client net.Conn) {
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		_ = client.Close()
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	l := &link{client: client, server: server}
	l.stalled.Store(p.stallAll)
	p.links[l] = true
	p.forwarding.Go(func() { p.forward(l, client, server) })
	p.forwarding.Go(func() { p.forward(l, server, client) })
}

func (p *Proxy) forward(l *link, from, to net.Conn) {
	buffer := make([]byte, 256<<10)
	for {
		n, err := from.Read(buffer)
		if l.stalled.Load() || from == l.client && p.fireTrap(l, buffer[:n]) {
			return
		}
		if err == nil {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			p.mutex.Lock()
			defer p.mutex.Unlock()
			p.end(l)
			return
		}
	}
}

// fireTrap stalls the link if the data has the trap's text. A client writes a batch of statements at once,
// and loopback hands over a write of a few kilobytes whole, so the text is not split between reads.
func (p *Proxy) fireTrap(l *link, data []byte) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.trap == nil || !bytes.Contains(data, p.trap.text) {
		return false
	}
	l.stalled.Store(true)
	if !p.trap.delivered {
		data, _, _ = bytes.Cut(data, p.trap.text)
	}
	_, _ = l.server.Write(data)
	close(p.trap.fired)
	p.trap = nil
	return true
}

// Texts that mark the steps of one of Depot's transactions.
const (
	Claim  = "pg_try_advisory_xact_lock"
	Rows   = "PGCOPY\n"
	Block  = "DO $"
	Commit = "COMMIT\x00"
)
