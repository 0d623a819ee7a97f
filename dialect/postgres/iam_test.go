package postgres

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// loginServer asks for a clear-text password, as RDS does of an IAM user. It records it and says that it is starting up,
// so that the client goes on to whatever else it would try.
type loginServer struct {
	port int
	tls  *tls.Config // nil if it has no TLS

	mu     sync.Mutex
	logins []login
}

type login struct {
	encrypted        bool
	endpoint, region string
}

// serverTLS has a certificate for 127.0.0.1, which is also in the file.
func serverTLS(t *testing.T) (config *tls.Config, caFile string) {
	source := httptest.NewTLSServer(nil)
	source.Close()
	caFile = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return &tls.Config{Certificates: source.TLS.Certificates}, caFile
}

func startLoginServer(t *testing.T, config *tls.Config) *loginServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	s := &loginServer{port: listener.Addr().(*net.TCPAddr).Port, tls: config}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.serve(conn)
			conn.Close()
		}
	}()
	return s
}

func (s *loginServer) serve(conn net.Conn) {
	backend := pgproto3.NewBackend(conn, conn)
	message, err := backend.ReceiveStartupMessage()
	if _, asksForTLS := message.(*pgproto3.SSLRequest); asksForTLS {
		if s.tls == nil {
			_, _ = conn.Write([]byte("N"))
		} else {
			_, _ = conn.Write([]byte("S"))
			conn = tls.Server(conn, s.tls)
		}
		s.serve(conn)
		return
	} else if err != nil {
		return
	}
	backend.Send(&pgproto3.AuthenticationCleartextPassword{})
	_ = backend.Flush()
	message, _ = backend.Receive()
	if password, ok := message.(*pgproto3.PasswordMessage); ok {
		var got login
		_, got.encrypted = conn.(*tls.Conn)
		if token, err := url.Parse("//" + password.Password); err == nil {
			got.endpoint = token.Host
			if scope := strings.Split(token.Query().Get("X-Amz-Credential"), "/"); len(scope) > 2 {
				got.region = scope[2]
			}
		}
		s.mu.Lock()
		s.logins = append(s.logins, got)
		s.mu.Unlock()
	}
	backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "57P03", Message: "the database system is starting up"})
	_ = backend.Flush()
}

func (s *loginServer) expect(t *testing.T, want ...login) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.logins, want) {
		t.Errorf("the server got %+v, want %+v", s.logins, want)
	}
}

func (s *loginServer) tokenFor(host, region string) login {
	return login{encrypted: true, endpoint: fmt.Sprintf("%s:%d", host, s.port), region: region}
}

func identityIn(region string) func(context.Context) (aws.Config, error) {
	credentials := aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: "test", SecretAccessKey: "test"}, nil
	})
	return func(context.Context) (aws.Config, error) {
		return aws.Config{Region: region, Credentials: credentials}, nil
	}
}

func iamEngine(t *testing.T, server *loginServer, settings, region string) *Engine {
	t.Helper()
	dsn := fmt.Sprintf("host=127.0.0.1 port=%d user=depot %s", server.port, settings)
	engine, err := New(&catalog.Executor{Name: "main", DSN: catalog.Secret(dsn), IAMAuth: true}, Options{AWS: identityIn(region)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(engine.Close)
	return engine
}

func TestIAMTokenTravelsOnlyOverTLS(t *testing.T) {
	config, caFile := serverTLS(t)
	for name, settings := range map[string]string{
		"default":     "",
		"allow":       "sslmode=allow",
		"prefer":      "sslmode=prefer password=unused",
		"require":     "sslmode=require",
		"verify-ca":   "sslmode=verify-ca sslrootcert=" + caFile,
		"verify-full": "sslmode=verify-full sslrootcert=" + caFile,
	} {
		t.Run(name, func(t *testing.T) {
			plain, secure := startLoginServer(t, nil), startLoginServer(t, config)
			for _, server := range []*loginServer{plain, secure} {
				engine := iamEngine(t, server, settings, "eu-west-1")
				inPool := engine.Check(t.Context(), nil)
				_, outOfPool := engine.connect(t.Context())
				if inPool == nil || outOfPool == nil {
					t.Fatal("connected to a server that refuses everyone")
				}
			}
			plain.expect(t)
			token := secure.tokenFor("127.0.0.1", "eu-west-1")
			secure.expect(t, token, token)
		})
	}
}

func TestIAMTokenIsKeptFromAnUnverifiedServer(t *testing.T) {
	config, _ := serverTLS(t)
	server := startLoginServer(t, config)
	err := iamEngine(t, server, "sslmode=verify-full", "eu-west-1").Check(t.Context(), nil)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok {
		t.Errorf("got %v, want a certificate error", err)
	}
	server.expect(t)
}

func TestIAMRefusesADSNWithoutTLS(t *testing.T) {
	socket := t.TempDir()
	for name, test := range map[string]struct{ dsn, environment, want string }{
		"URL":             {dsn: "postgres://depot:hunter2@127.0.0.1/shop?sslmode=disable", want: "sslmode=disable"},
		"several hosts":   {dsn: "host=127.0.0.1,127.0.0.2 sslmode=disable", want: "sslmode=disable"},
		"environment":     {dsn: "host=127.0.0.1", environment: "disable", want: "PGSSLMODE"},
		"socket":          {dsn: "sslmode=require host=" + socket, want: "Unix socket"},
		"socket fallback": {dsn: "sslmode=require host=127.0.0.1," + socket, want: "Unix socket"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("PGSSLMODE", test.environment)
			_, err := New(&catalog.Executor{Name: "main", DSN: catalog.Secret(test.dsn), IAMAuth: true}, Options{})
			got := fmt.Sprint(err)
			if !strings.Contains(got, "executor main: iamAuth requires TLS") || !strings.Contains(got, test.want) || strings.Contains(got, "hunter2") {
				t.Errorf("got %q, want a refusal that names %s and no password", got, test.want)
			}
		})
	}
}

func TestIAMSignsForEachHost(t *testing.T) {
	const ohio, ningxia, alias = "a.abc.us-east-2.rds.amazonaws.com", "b.abc.rds.cn-northwest-1.amazonaws.com.cn", "db.example.com"
	serverConfig, _ := serverTLS(t)
	for _, settings := range []string{"", "sslmode=allow", "sslsni=0"} {
		plain := startLoginServer(t, nil)
		first, second, third := startLoginServer(t, serverConfig), startLoginServer(t, serverConfig), startLoginServer(t, serverConfig)
		config, err := pgxpool.ParseConfig(fmt.Sprintf("user=depot host=%s,%[1]s,%s,%s port=%d,%d,%d,%d %s",
			ohio, ningxia, alias, plain.port, first.port, second.port, third.port, settings))
		if err != nil {
			t.Fatal(err)
		}
		config.ConnConfig.LookupFunc = func(context.Context, string) ([]string, error) { return []string{"127.0.0.1"}, nil }
		if err := errors.Join(useIAM(config, identityIn("eu-west-1")), config.BeforeConnect(t.Context(), config.ConnConfig)); err != nil {
			t.Fatal(err)
		}
		if _, err := pgx.ConnectConfig(t.Context(), config.ConnConfig); err == nil {
			t.Fatal("connected to a server that refuses everyone")
		}
		plain.expect(t)
		first.expect(t, first.tokenFor(ohio, "us-east-2"))
		second.expect(t, second.tokenFor(ningxia, "cn-northwest-1"))
		third.expect(t, third.tokenFor(alias, "eu-west-1"))
	}
}

func TestIAMNeedsARegion(t *testing.T) {
	err := iamEngine(t, startLoginServer(t, nil), "", "").Check(t.Context(), nil)
	if _, ok := errors.AsType[*txn.TransientError](err); !ok || !strings.Contains(err.Error(), "set AWS_REGION") {
		t.Errorf("got %v, want an error that asks for AWS_REGION", err)
	}
}

func TestRegionOfHost(t *testing.T) {
	for host, want := range map[string]string{
		"shop.abc123.us-east-1.rds.amazonaws.com":                 "us-east-1",
		"shop.cluster-abc123.eu-west-2.rds.amazonaws.com":         "eu-west-2",
		"shop.cluster-ro-abc123.ap-southeast-7.rds.amazonaws.com": "ap-southeast-7",
		"big.cluster-custom-abc123.sa-east-1.rds.amazonaws.com":   "sa-east-1",
		"shop.proxy-abc123.ca-central-1.rds.amazonaws.com":        "ca-central-1",
		"reads.endpoint.proxy-abc123.us-west-2.rds.amazonaws.com": "us-west-2",
		"shop.abc123.us-gov-west-1.rds.amazonaws.com":             "us-gov-west-1",
		"shop.cluster-abc123.rds.us-gov-east-1.amazonaws.com":     "us-gov-east-1",
		"shop.abc123.us-gov-west-1.rds-fips.amazonaws.com":        "us-gov-west-1",
		"shop.cluster-abc123.rds.cn-northwest-1.amazonaws.com.cn": "cn-northwest-1",
		"shop.abc123.cn-north-1.rds.amazonaws.com.cn":             "cn-north-1",
		"shop.abc123.eusc-de-east-1.rds.amazonaws.eu":             "eusc-de-east-1",
		"shop.abc123.rds.us-iso-east-1.c2s.ic.gov":                "us-iso-east-1",
		"Shop.ABC123.US-East-1.RDS.amazonaws.com.":                "us-east-1",
		"eu-west-1.abc123.us-east-1.rds.amazonaws.com":            "us-east-1",
		"shop.global-abc123.global.rds.amazonaws.com":             "",
		"shop.abc123.us-east-1.rds.amazonaws.com.example.com":     "",
		"shop.us-east-1.rds.example.com":                          "",
		"127.0.0.1":                                               "",
	} {
		if got := regionOfHost(host); got != want {
			t.Errorf("%s: got %q, want %q", host, got, want)
		}
	}
}
