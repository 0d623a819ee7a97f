package snowflake_test

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	pq "github.com/parquet-go/parquet-go"

	"github.com/depot/depot/dialect/snowflake"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/snowflaketest"
)

// These tests put the real driver in front of a server whose replies they script. They need only Go.

const (
	oneDog       = `{operation: UPSERT, target: pet.Dog, data: [{id: a, name: Rex}]}`
	oneInsertion = `{"ending": "committed", "counts": "1 0 0 0 0 ", "at": "2026-12-30T02:00:03.48Z"}`
)

type script struct {
	refuseLogin error
	reply       func(sql string) (*snowflaketest.Result, error)
	// running, if set, is given each statement first.
	running func(ctx context.Context, session *snowflaketest.Session)

	mu         sync.Mutex
	logins     []*snowflaketest.Session
	statements []string
}

func (s *script) Open(session *snowflaketest.Session) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logins = append(s.logins, session)
	return s.refuseLogin
}

func (s *script) Execute(ctx context.Context, session *snowflaketest.Session, statement snowflaketest.Statement) (*snowflaketest.Result, error) {
	sql := statement.SQL
	if len(statement.Bound) > 0 {
		return &snowflaketest.Result{}, nil
	}
	s.mu.Lock()
	s.statements = append(s.statements, sql)
	s.mu.Unlock()
	if s.running != nil {
		s.running(ctx, session)
	}
	return s.reply(sql)
}

func (*script) Close(*snowflaketest.Session) {}

func serve(t *testing.T, s *script) *snowflaketest.Server {
	server := snowflaketest.Serve(s)
	t.Cleanup(server.Close)
	return server
}

func row(cells ...string) *snowflaketest.Result {
	return &snowflaketest.Result{
		Columns: sqlgen.Each(cells, func(string) snowflaketest.Column { return snowflaketest.Column{Name: "C", Type: "text"} }),
		Rows:    [][]*string{sqlgen.Each(cells, func(cell string) *string { return &cell })},
	}
}

func answering(text string) *script {
	return &script{reply: func(string) (*snowflaketest.Result, error) { return row(text), nil }}
}

func wantTransient(t *testing.T, err error, want txn.Reason) {
	t.Helper()
	if violation, ok := errors.AsType[*txn.TransientError](err); !ok || violation.Reason != want {
		t.Errorf("got %v (%s), want a transient error: %s", err, txn.ReasonOf(err), want)
	}
}

func TestTransactionIsOneTaggedRequestInASessionOfItsOwn(t *testing.T) {
	s := answering(oneInsertion)
	server := serve(t, s)
	executor := server.Executor()
	executor.Role, executor.Warehouse, executor.Token = "LOADER", "LOAD_WH", "a token"
	f := named(t, executor, "PETS", dogs)
	job := f.job(oneDog)
	job.Entry.Result.Tags = map[string]string{"team": "it's"}
	entries, err := f.engine.Apply(t.Context(), job)
	f.must(err)
	_, err = f.engine.Apply(t.Context(), f.job(oneDog))
	f.must(err)

	equal(t, "counts", *entries[0].Result.ActionResults[0].Counts, txn.Counts{Inserted: 1})
	equal(t, "logins, blocks and open sessions", []int{len(s.logins), len(s.statements), len(server.Sessions())}, []int{2, 2, 0})
	login := s.logins[0]
	equal(t, "the login", []string{login.Role, login.Warehouse, login.Database, login.Authenticator, login.Token},
		[]string{"LOADER", "LOAD_WH", `"PETS"`, "PROGRAMMATIC_ACCESS_TOKEN", "a token"})
	equal(t, "the tag", login.Parameters["QUERY_TAG"], `{"team":"it's","transactionId":"night's run"}`)
	equal(t, "the next tag", s.logins[1].Parameters["QUERY_TAG"], `{"transactionId":"night's run"}`)
	equal(t, "ABORT_DETACHED_QUERY", login.Parameters["ABORT_DETACHED_QUERY"], "true")
}

func TestKeyPairSignsTheLogin(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	s := answering("LOAD_WH")
	executor := serve(t, s).Executor()
	der, marshalErr := x509.MarshalPKCS8PrivateKey(key)
	executor.PrivateKeyFile = filepath.Join(t.TempDir(), "key.p8")
	if err := errors.Join(err, marshalErr, os.WriteFile(executor.PrivateKeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600)); err != nil {
		t.Fatal(err)
	}
	f := named(t, executor, "PETS", dogs)
	f.must(f.engine.Check(t.Context(), nil))

	equal(t, "the authenticator", s.logins[0].Authenticator, "SNOWFLAKE_JWT")
	token := s.logins[0].Token
	dot := strings.LastIndexByte(token, '.')
	signature, err := base64.RawURLEncoding.DecodeString(token[dot+1:])
	f.must(err)
	digest := sha256.Sum256([]byte(token[:dot]))
	f.must(rsa.VerifyPKCS1v15(&key.PublicKey, crypto.SHA256, digest[:], signature))
}

func TestBadCredentialsAreRefusedWithoutBeingRepeated(t *testing.T) {
	for _, executor := range []catalog.Executor{{PrivateKey: "hunter2"}, {DSN: "user:hunter2@host:port/db"}} {
		if _, err := snowflake.New(&executor); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got the error %v", err)
		}
	}
}

func TestRefusedLoginIsAnOutage(t *testing.T) {
	f := named(t, serve(t, &script{refuseLogin: &snowflaketest.Failure{Code: 390144, Message: "JWT token is invalid."}}).Executor(), "PETS", dogs)
	_, err := f.engine.Apply(t.Context(), f.job(oneDog))
	wantTransient(t, err, txn.Credentials)
}

func TestUnreachableAccountIsAnOutage(t *testing.T) {
	t.Parallel()
	server := snowflaketest.Serve(&script{})
	f := named(t, server.Executor(), "PETS", dogs)
	server.Close()
	_, err := f.engine.Apply(t.Context(), f.job(oneDog))
	wantTransient(t, err, txn.DatabaseDown)
}

func TestCheckNeedsAWarehouse(t *testing.T) {
	f := named(t, serve(t, answering("")).Executor(), "PETS", dogs)
	if err := f.engine.Check(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "warehouse") {
		t.Errorf("got %v", err)
	}
}

func TestUploadIsTypedParquetAndIsCounted(t *testing.T) {
	stage := t.TempDir()
	loaded := "5000"
	f := named(t, serve(t, &script{reply: func(sql string) (*snowflaketest.Result, error) {
		switch keyword, _, _ := strings.Cut(sql, " "); {
		case keyword == "PUT":
			return &snowflaketest.Result{Upload: stage}, nil
		case keyword == "COPY":
			return row("part", "LOADED", loaded, loaded), nil
		case strings.HasPrefix(sql, "DECLARE"):
			return row(oneInsertion), nil
		}
		return &snowflaketest.Result{}, nil
	}}).Executor(), "PETS", dogs)
	const load = `{operation: UPSERT, target: pet.Dog, locationUri: "s3://files/dogs.csv", format: CSV}`
	_, err := f.engine.Apply(t.Context(), f.job(load))
	f.must(err)

	part, err := os.ReadFile(filepath.Join(stage, "part-000000.parquet"))
	f.must(err)
	type staged struct {
		Name string `parquet:"C1,optional"`
		Age  *int64 `parquet:"C2,optional"`
		Line int64  `parquet:"_LINE,optional"`
	}
	rows, err := pq.Read[staged](bytes.NewReader(part), int64(len(part)))
	f.must(err)
	equal(t, "the rows from the last on", rows[min(4999, len(rows)):], []staged{{Name: "Rex", Line: 5000}})

	loaded = "0"
	_, err = f.engine.Apply(t.Context(), f.job(load))
	wantTransient(t, err, txn.Unknown)
}

func TestLongQueryIsNamedAndAwaited(t *testing.T) {
	s, isNamed := answering(oneInsertion), make(chan struct{})
	s.running = func(context.Context, *snowflaketest.Session) { <-isNamed }
	f := named(t, serve(t, s).Executor(), "PETS", dogs)
	job := f.job(oneDog)
	job.Progress = onQuery(func() { close(isNamed) })
	_, err := f.engine.Apply(t.Context(), job)
	f.must(err)
}

func TestCancellingAbortsTheQueryBeforeTheLogout(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := answering(oneInsertion)
	server := serve(t, s)
	openAtAbort := make(chan int, 1)
	s.running = func(query context.Context, _ *snowflaketest.Session) {
		cancel()
		<-query.Done()
		openAtAbort <- len(server.Sessions())
	}
	f := named(t, server.Executor(), "PETS", dogs)
	if _, err := f.engine.Apply(ctx, f.job(oneDog)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	equal(t, "sessions at the abort and at the end", []int{<-openAtAbort, len(server.Sessions())}, []int{1, 0})
}

func TestIdleSessionIsReusedUntilItDies(t *testing.T) {
	s := answering("position")
	server := serve(t, s)
	f := named(t, server.Executor(), "PETS", dogs)
	for _, wantLogins := range []int{1, 1, 2} {
		if wantLogins == 2 {
			server.End(server.Sessions()[0])
		}
		position, err := f.engine.Cursor(t.Context(), f.dataset, "dms")
		f.must(err)
		equal(t, "the position and the logins", fmt.Sprint(position, len(s.logins)), fmt.Sprint("position", wantLogins))
	}
}

func TestReplyLostAfterTheCommit(t *testing.T) {
	s := answering(oneInsertion)
	server := serve(t, s)
	f := named(t, server.Executor(), "PETS", dogs)
	server.LoseReply(func(string) bool { return true })
	entries, err := f.engine.Apply(t.Context(), f.job(oneDog))
	f.must(err)
	equal(t, "the status, and how often the block ran", fmt.Sprint(entries[0].Result.Status, len(s.statements)), fmt.Sprint(txn.Succeeded, 1))

	// If the session has gone as well, only another attempt can tell what happened.
	server.LoseReply(endingSessions(server))
	_, err = f.engine.Apply(t.Context(), f.job(oneDog))
	wantTransient(t, err, txn.DatabaseDown)
}

// endingSessions matches a block, and then ends every session.
func endingSessions(server *snowflaketest.Server) func(string) bool {
	return func(sql string) bool {
		for _, session := range server.Sessions() {
			if isBlock(sql) {
				server.End(session)
			}
		}
		return isBlock(sql)
	}
}

func TestErrorsAreClassified(t *testing.T) {
	for _, c := range []struct {
		number int
		state  string
		step   string
		code   txn.Code
		reason txn.Reason
	}{
		{3001, "42501", "0", txn.AccessDenied, ""},
		{100072, "22000", "0", txn.InvalidValue, ""},
		{904, "42000", "0", txn.SQLError, ""},
		{630, "57014", "0", txn.Timeout, ""},
		{2003, "02000", "null", txn.NotDeployed, ""},
		{604, "57014", "0", "", txn.Conflict},
		{603, "XX000", "0", "", txn.Unknown},
		{606, "57P03", "null", "", txn.DatabaseDown},
		{90073, "22000", "0", "", txn.DatabaseDown},
		{264003, "", "null", "", txn.DatabaseDown},
	} {
		detail := "a secret of a row's"
		if c.reason == txn.DatabaseDown {
			detail = `Put "https://stage.invalid/part?signature=secret": EOF`
		}
		reply := fmt.Sprintf(`{"ending": "failed", "step": %s, "code": %d, "state": %q, "detail": %q}`, c.step, c.number, c.state, detail)
		f := named(t, serve(t, answering(reply)).Executor(), "PETS", dogs)
		_, err := f.engine.Apply(t.Context(), f.job(oneDog))
		if failure, ok := errors.AsType[*txn.Error](err); c.code != "" && (!ok || failure.Code != c.code || (failure.Action == nil) != (c.step == "null")) {
			t.Errorf("%s gave %#v, want %s", reply, err, c.code)
		} else if c.reason != "" {
			if wantTransient(t, err, c.reason); strings.Contains(fmt.Sprint(err), "secret") {
				t.Errorf("%v would be logged", err)
			}
		}
	}
}
