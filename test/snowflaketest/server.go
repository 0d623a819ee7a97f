package snowflaketest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/catalog"
)

// longPoll is how long a request waits before it is told that its query is still running. Snowflake's is 45 seconds.
const longPoll = 250 * time.Millisecond

// Backend runs the statements that reach a Server.
type Backend interface {
	// Open starts a session. A *Failure refuses the login.
	Open(*Session) error
	// Execute runs one statement or block, and stops it if the context ends. A *Failure is its SQL error.
	Execute(ctx context.Context, session *Session, statement Statement) (*Result, error)
	// Close ends a session, none of whose statements is running.
	Close(*Session)
}

// Statement is one request of a client's.
type Statement struct {
	// ID is its query id.
	ID, SQL string
	// Bound has a value for each ? in it.
	Bound []string
}

// Session is what a client sent when it signed in.
type Session struct {
	ID                        int
	Database, Warehouse, Role string
	User, Authenticator       string
	Token                     string
	Parameters                map[string]string

	ctx     context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// Server speaks Snowflake's wire protocol on a loopback address.
type Server struct {
	backend Backend
	http    *httptest.Server
	loses   atomic.Pointer[func(sql string) bool]
	before  atomic.Pointer[func(sql string) error]

	mu       sync.Mutex
	logins   int
	sessions map[string]*Session // by token
	queries  map[string]*query   // by request id, which is also the query id
	uploads  []string            // the folders that PUT has opened
}

type query struct {
	sql   string
	abort context.CancelFunc
	done  chan struct{}
	reply reply
}

// Serve starts a server.
func Serve(backend Backend) *Server {
	s := &Server{backend: backend, sessions: map[string]*Session{}, queries: map[string]*query{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /session/v1/login-request", s.login)
	mux.HandleFunc("POST /session", s.signedIn(s.logout))
	mux.HandleFunc("POST /queries/v1/query-request", s.signedIn(s.start))
	mux.HandleFunc("GET /queries/{id}/result", s.signedIn(s.poll))
	mux.HandleFunc("POST /queries/v1/abort-request", s.signedIn(s.abort))
	mux.HandleFunc("PUT /stages/{folder}/{name}", s.receive)
	s.http = httptest.NewServer(mux)
	return s
}

// Executor reaches the server. Its DSN works from another process too.
func (s *Server) Executor() *catalog.Executor {
	return &catalog.Executor{Name: "flake", Type: catalog.Snowflake, DSN: catalog.Secret("depot@" + s.http.Listener.Addr().String() +
		"/?account=test&protocol=http&warehouse=TEST_WH&authenticator=PROGRAMMATIC_ACCESS_TOKEN&token=test&maxRetryCount=1")}
}

// LoseReply cuts off the next reply to a statement that matches, once that has run.
func (s *Server) LoseReply(matches func(sql string) bool) { s.loses.Store(&matches) }

// Intercept shows each statement to before, which may delay it or give its error, until the test ends.
func (s *Server) Intercept(t testing.TB, before func(sql string) error) {
	s.before.Store(&before)
	t.Cleanup(func() { s.before.Store(nil) })
}

// Logins counts the sessions that were ever started.
func (s *Server) Logins() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logins
}

// Sessions lists those that have not ended, the oldest first.
func (s *Server) Sessions() (sessions []*Session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, session := range s.sessions {
		sessions = append(sessions, session)
	}
	slices.SortFunc(sessions, func(a, b *Session) int { return a.ID - b.ID })
	return sessions
}

// End stops a session's queries and ends it, as a logout or a time-out does.
func (s *Server) End(session *Session) {
	s.mu.Lock()
	_, open := s.sessions[tokenOf(session)]
	delete(s.sessions, tokenOf(session))
	s.mu.Unlock()
	if open {
		session.end()
		session.running.Wait()
		s.backend.Close(session)
	}
}

// Close ends the sessions and stops the server.
func (s *Server) Close() {
	for _, session := range s.Sessions() {
		s.End(session)
	}
	s.http.Close()
}

func tokenOf(session *Session) string { return fmt.Sprintf(`Snowflake Token="%d"`, session.ID) }

func (s *Server) login(w http.ResponseWriter, r *http.Request) {
	var request loginRequest
	if !decode(w, r, &request) {
		return
	}
	sent, place := request.Data, r.URL.Query()
	session := &Session{
		Database: place.Get("databaseName"), Warehouse: place.Get("warehouse"), Role: place.Get("roleName"),
		User: sent.User, Authenticator: sent.Authenticator, Token: sent.Token, Parameters: map[string]string{},
	}
	for name, setting := range sent.Parameters {
		session.Parameters[name] = fmt.Sprint(setting)
	}
	s.mu.Lock()
	s.logins++
	session.ID = s.logins
	s.mu.Unlock()
	if err := s.backend.Open(session); err != nil {
		send(w, refusal(err, ""))
		return
	}
	session.ctx, session.end = context.WithCancel(context.Background())
	s.mu.Lock()
	s.sessions[tokenOf(session)] = session
	s.mu.Unlock()
	send(w, reply{Success: true, Data: data{Token: strconv.Itoa(session.ID), MasterToken: "master", SessionID: session.ID}})
}

func (s *Server) signedIn(handle func(http.ResponseWriter, *http.Request, *Session)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		session := s.sessions[r.Header.Get("Authorization")]
		s.mu.Unlock()
		if session == nil {
			send(w, refusal(errSessionGone, ""))
			return
		}
		handle(w, r, session)
	}
}

func (s *Server) logout(w http.ResponseWriter, _ *http.Request, session *Session) {
	s.End(session)
	send(w, reply{Success: true})
}

// start runs a request once, however often it is sent.
func (s *Server) start(w http.ResponseWriter, r *http.Request, session *Session) {
	var request queryRequest
	if !decode(w, r, &request) {
		return
	}
	id := r.URL.Query().Get("requestId")
	s.mu.Lock()
	if _, open := s.sessions[tokenOf(session)]; open && s.queries[id] == nil {
		ctx, abort := context.WithCancel(session.ctx)
		q := &query{sql: request.SQL, abort: abort, done: make(chan struct{})}
		s.queries[id] = q
		context.AfterFunc(session.ctx, func() { s.forget(id) })
		session.running.Go(func() {
			defer abort()
			defer close(q.done)
			q.reply = s.execute(ctx, session, request.statement(id))
		})
	}
	s.mu.Unlock()
	r.SetPathValue("id", id)
	s.poll(w, r, session)
}

func (s *Server) forget(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.queries, id)
}

func (s *Server) find(id string) *query {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queries[id]
}

func (s *Server) execute(ctx context.Context, session *Session, statement Statement) reply {
	id, sql := statement.ID, statement.SQL
	if before := s.before.Load(); before != nil {
		if err := (*before)(sql); err != nil {
			return refusal(err, id)
		}
	}
	result, err := s.backend.Execute(ctx, session, statement)
	if err != nil {
		return refusal(err, id)
	} else if result.Upload == "" {
		return reply{Success: true, Data: data{QueryID: id, Format: "json", Columns: result.Columns, Rows: result.Rows, Total: len(result.Rows)}}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.uploads = append(s.uploads, result.Upload)
	// The stage poses as Google's, the only kind for which the driver takes a whole address.
	file := strings.Trim(strings.Fields(sql)[1], "'")
	address := fmt.Sprintf("%s/stages/%d/%s", s.http.URL, len(s.uploads)-1, url.PathEscape(path.Base(file)))
	return reply{Success: true, Data: data{
		QueryID: id, Command: "UPLOAD", Files: []string{file}, Overwrite: true, Stage: stageInfo{Kind: "GCS", Location: "stage/", Address: address},
	}}
}

func (s *Server) poll(w http.ResponseWriter, r *http.Request, _ *Session) {
	id := r.PathValue("id")
	q := s.find(id)
	if q == nil {
		send(w, refusal(errSessionGone, id))
		return
	}
	select {
	case <-q.done:
		if s.losing(q.sql) {
			_, _ = io.WriteString(w, `{"data": {`)
			return
		}
		send(w, q.reply)
	case <-time.After(longPoll):
		send(w, reply{Success: true, Code: "333333", Data: data{QueryID: id, ResultPath: "/queries/" + id + "/result"}})
	}
}

func (s *Server) losing(sql string) bool {
	matches := s.loses.Load()
	return matches != nil && (*matches)(sql) && s.loses.CompareAndSwap(matches, nil)
}

func (s *Server) abort(w http.ResponseWriter, r *http.Request, _ *Session) {
	var request struct {
		ID string `json:"requestId"`
	}
	if !decode(w, r, &request) {
		return
	}
	q := s.find(request.ID)
	if q == nil {
		send(w, refusal(&Failure{Code: 605, Message: "Identified SQL statement is not currently executing."}, ""))
		return
	}
	q.abort()
	<-q.done
	send(w, reply{Success: true})
}

func (s *Server) receive(w http.ResponseWriter, r *http.Request) {
	index, err := strconv.Atoi(r.PathValue("folder"))
	s.mu.Lock()
	uploads := s.uploads
	s.mu.Unlock()
	if err != nil || index < 0 || index >= len(uploads) {
		http.NotFound(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err := errors.Join(err, os.WriteFile(filepath.Join(uploads[index], path.Base(r.PathValue("name"))), body, 0o600)); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func decode[T any](w http.ResponseWriter, r *http.Request, into *T) bool {
	err := json.UnmarshalRead(r.Body, into)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	return err == nil
}

func send(w http.ResponseWriter, r reply) {
	_ = json.MarshalWrite(w, r) // The client may have gone.
}
