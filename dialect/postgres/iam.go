package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/rds/auth"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/depot/depot/internal/txn"
)

// useIAM makes each connection sign in with a new RDS IAM token, over TLS only.
func useIAM(config *pgxpool.Config, load func(context.Context) (aws.Config, error)) error {
	if err := requireTLS(config.ConnConfig); err != nil {
		return err
	}
	config.BeforeConnect = func(ctx context.Context, conn *pgx.ConnConfig) error {
		identity, err := load(ctx)
		if err == nil {
			err = attachTokens(ctx, conn, identity)
		}
		if err != nil {
			return txn.Transient(txn.Credentials, fmt.Errorf("making an RDS IAM token: %w", err))
		}
		return nil
	}
	return nil
}

// attempts lists what pgx tries, in order: each host once, or twice if its sslmode makes TLS optional.
func attempts(conn *pgx.ConnConfig) []*pgconn.FallbackConfig {
	return append([]*pgconn.FallbackConfig{{Host: conn.Host, Port: conn.Port, TLSConfig: conn.TLSConfig}}, conn.Fallbacks...)
}

// requireTLS drops the plain-text attempts, because whoever reads a token can sign in with it for 15 minutes.
func requireTLS(conn *pgx.ConnConfig) error {
	all := attempts(conn)
	encrypted := slices.DeleteFunc(slices.Clone(all), func(a *pgconn.FallbackConfig) bool { return a.TLSConfig == nil })
	for _, attempt := range all {
		if network, _ := pgconn.NetworkAddress(attempt.Host, attempt.Port); network == "unix" {
			return errors.New("iamAuth requires TLS, which a Unix socket does not have: put the database's host name in the dsn")
		}
	}
	if len(encrypted) == 0 {
		return errors.New("iamAuth requires TLS: remove sslmode=disable from the dsn, or from PGSSLMODE")
	}
	conn.Host, conn.Port, conn.TLSConfig, conn.Fallbacks = encrypted[0].Host, encrypted[0].Port, encrypted[0].TLSConfig, encrypted[1:]
	return nil
}

// attachTokens gives each host its own token, since a token names one host and port. pgx has one password for all
// hosts and does not say which it is trying, so the TLS handshake selects the token.
func attachTokens(ctx context.Context, conn *pgx.ConnConfig, identity aws.Config) error {
	var selected atomic.Pointer[string] // a cancel request makes a handshake too, on another goroutine
	for _, attempt := range attempts(conn) {
		region := cmp.Or(regionOfHost(attempt.Host), identity.Region)
		if region == "" {
			return fmt.Errorf("the host name %s has no region: set AWS_REGION", attempt.Host)
		}
		endpoint := net.JoinHostPort(attempt.Host, strconv.Itoa(int(attempt.Port)))
		token, err := auth.BuildAuthToken(ctx, endpoint, region, conn.User, identity.Credentials)
		if err != nil {
			return err
		}
		attempt.TLSConfig.VerifyConnection = func(tls.ConnectionState) error {
			selected.Store(&token)
			return nil
		}
	}
	conn.AfterNetConnect = func(ctx context.Context, config *pgconn.Config, socket net.Conn) (net.Conn, error) {
		encrypted, ok := socket.(*tls.Conn)
		if !ok {
			return socket, errors.New("iamAuth requires TLS")
		}
		if err := encrypted.HandshakeContext(ctx); err != nil {
			return socket, err
		}
		config.Password = *selected.Load()
		return socket, nil
	}
	return nil
}

// An endpoint of any kind ends in REGION.rds.DOMAIN, or, in China and some government regions, in rds.REGION.DOMAIN.
// A global database's has "global" in place of a region.
var rdsHost = regexp.MustCompile(`\.(?:` + regionLabel + `\.rds(?:-fips)?|rds(?:-fips)?\.` + regionLabel + `)` +
	`\.(?:amazonaws\.(?:com|com\.cn|eu)|c2s\.ic\.gov|sc2s\.sgov\.gov)\.?$`)

const regionLabel = `([a-z]+(?:-[a-z]+)+-\d+)`

// regionOfHost is the region in an RDS endpoint's name, or "".
func regionOfHost(host string) string {
	if match := rdsHost.FindStringSubmatch(strings.ToLower(host)); match != nil {
		return cmp.Or(match[1], match[2])
	}
	return ""
}
