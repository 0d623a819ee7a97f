package snowflaketest

import (
	"context"
	"database/sql"
	"testing"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/depot/depot/internal/catalog"
)

// Client is a session that is not Depot's.
type Client struct{ db *sql.DB }

// Connect makes a client, which signs in with the executor's DSN when it is first used.
func Connect(t testing.TB, executor *catalog.Executor) *Client {
	t.Helper()
	config, err := gosnowflake.ParseDSN(string(executor.DSN))
	if err != nil {
		t.Fatal("the executor's DSN is not valid")
	}
	config.Params["TIMEZONE"], config.Params["CLIENT_TELEMETRY_ENABLED"] = new("UTC"), new("false")
	db := sql.OpenDB(gosnowflake.NewConnector(gosnowflake.SnowflakeDriver{}, *config))
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	return &Client{db}
}

// Query runs statements in a session of their own.
func Query(t testing.TB, executor *catalog.Executor, statements ...string) [][]string {
	t.Helper()
	client := Connect(t, executor)
	defer client.db.Close()
	return client.Query(t, statements...)
}

// Query runs statements, and returns the last one's rows as text. A null is "NULL".
func (c *Client) Query(t testing.TB, statements ...string) (rows [][]string) {
	t.Helper()
	for _, statement := range statements {
		var err error
		if rows, err = c.Try(context.WithoutCancel(t.Context()), statement); err != nil { // It is also called from clean-ups.
			t.Fatalf("%s: %v", statement, err)
		}
	}
	return rows
}

// Try is Query for a statement that may fail.
func (c *Client) Try(ctx context.Context, statement string) (all [][]string, err error) {
	rows, err := c.db.QueryContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	for err == nil && rows.Next() {
		cells, row := make([]any, len(names)), make([]string, len(names))
		for i := range cells {
			cells[i] = new(sql.NullString)
		}
		err = rows.Scan(cells...)
		for i, cell := range cells {
			if row[i] = "NULL"; cell.(*sql.NullString).Valid {
				row[i] = cell.(*sql.NullString).String
			}
		}
		all = append(all, row)
	}
	if err != nil {
		return nil, err
	}
	return all, rows.Err()
}
