package harness

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/internal/localpg"
)

var (
	databases      atomic.Int64
	sharedPostgres = Shared(func() (*localpg.Server, func() error, error) {
		server, err := startPostgres(context.Background())
		return server, server.Stop, err
	})
)

// Postgres makes an empty database on the server that this test binary shares, and returns its
// superuser's DSN. Its time zone is not UTC and its collation is not C, to catch code that assumes so.
func Postgres(t testing.TB) (dsn string) {
	t.Helper()
	server := sharedPostgres(t)
	name := fmt.Sprintf("test_%d", databases.Add(1))
	Exec(t, server.DSN(), "CREATE DATABASE "+name+" TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
	t.Cleanup(func() { Exec(t, server.DSN(), "DROP DATABASE "+name+" WITH (FORCE)") })
	return server.DatabaseDSN(name)
}

// OwnPostgres starts a server for this test alone, which it may halt and resume.
func OwnPostgres(t testing.TB) *localpg.Server {
	t.Helper()
	server, err := startPostgres(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Error(err)
		}
	})
	return server
}

func startPostgres(ctx context.Context) (*localpg.Server, error) {
	return localpg.StartWith(ctx, localpg.Options{Settings: map[string]string{"timezone": "Asia/Kathmandu"}})
}

// Exec runs SQL statements on a connection of their own.
func Exec(t testing.TB, dsn, sql string) {
	t.Helper()
	Query(t, dsn, sql)
}

// Query runs SQL statements on a connection of their own, and returns the last one's rows as text.
// A null is "NULL".
func Query(t testing.TB, dsn, sql string) [][]string {
	t.Helper()
	ctx := context.WithoutCancel(t.Context()) // it is also called from clean-ups
	conn, err := pgconn.Connect(ctx, dsn)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	var rows [][]string
	for _, fields := range results[len(results)-1].Rows {
		row := make([]string, len(fields))
		for i, field := range fields {
			row[i] = string(field)
			if field == nil {
				row[i] = "NULL"
			}
		}
		rows = append(rows, row)
	}
	return rows
}
