package snowflake

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"
	"time"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/depot/depot/dialect/sqlgen"
)

// cleanupTimeout is how long to wait for Snowflake to acknowledge an abort or a logout.
const cleanupTimeout = 10 * time.Second

// session is the driver's connection, without database/sql: its pool would hand on temporary tables and dead sessions.
// The errors of its methods are not yet classified.
type session struct {
	conn connection
}

type connection interface {
	driver.Conn
	driver.QueryerContext
	gosnowflake.SnowflakeConnection
}

// connect signs in. The database and the tag may be empty.
func (e *Engine) connect(ctx context.Context, database, tag string) (*session, error) {
	config := withTag(e.config, tag)
	config.Database, config.Schema = "", ""
	if database != "" {
		config.Database = sqlgen.Name(database)
	}
	conn, err := gosnowflake.NewConnector(gosnowflake.SnowflakeDriver{}, config).Connect(ctx)
	if err != nil {
		return nil, loginError(err)
	}
	return &session{conn.(connection)}, nil
}

// close signs out, which rolls back an open transaction. If that fails, Snowflake ends the session itself in time.
func (s *session) close() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_, _ = awaitDriver(ended, func() (struct{}, error) { return struct{}{}, s.conn.Close() })
}

// awaitDriver waits for a call of the driver's, and for at most cleanupTimeout once the context has ended.
// In that time the driver aborts the query, which it would go on trying for minutes if Snowflake were out of reach.
func awaitDriver[T any](ctx context.Context, call func() (T, error)) (none T, err error) {
	type reply struct {
		value T
		err   error
	}
	replies := make(chan reply, 1)
	go func() {
		value, err := call()
		replies <- reply{value, err}
	}()
	var late <-chan time.Time
	for ended := ctx.Done(); ; {
		select {
		case r := <-replies:
			return r.value, r.err
		case <-ended:
			ended, late = nil, time.After(cleanupTimeout)
		case <-late:
			return none, ctx.Err()
		}
	}
}

// rows runs a statement, with a bound value for each ? in it. Each row is valid until the next, and an error is the last thing yielded.
func (s *session) rows(ctx context.Context, sql string, bound ...string) iter.Seq2[[]driver.Value, error] {
	return func(yield func([]driver.Value, error) bool) {
		ctx, abandon := context.WithCancel(ctx)
		defer abandon() // or the driver goes on downloading
		var arguments []driver.NamedValue
		for i, text := range bound {
			arguments = append(arguments, driver.NamedValue{Ordinal: i + 1, Value: text})
		}
		rows, err := awaitDriver(ctx, func() (driver.Rows, error) { return s.conn.QueryContext(ctx, sql, arguments) })
		trace(ctx, sql, err)
		if err != nil {
			yield(nil, err)
			return
		}
		defer rows.Close()
		row := make([]driver.Value, len(rows.Columns()))
		for {
			// Only a bare EOF ends the rows. A wrapped one is a download that broke off.
			if err := rows.Next(row); err == io.EOF || !yield(row, err) || err != nil { //nolint:errorlint // See above.
				return
			}
		}
	}
}

// texts runs a statement that gives few rows. A null is empty.
func (s *session) texts(ctx context.Context, sql string, bound ...string) (rows [][]string, err error) {
	for row, err := range s.rows(ctx, sql, bound...) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, sqlgen.Each(row, textOf))
	}
	return rows, nil
}

func textOf(cell driver.Value) string {
	if cell == nil {
		return ""
	}
	return fmt.Sprint(cell)
}

// text runs a statement that gives one value.
func (s *session) text(ctx context.Context, sql string) (string, error) {
	rows, err := s.texts(ctx, sql)
	if err != nil {
		return "", err
	} else if len(rows) == 0 {
		return "", errors.New("Snowflake sent no row where one was due")
	}
	return rows[0][0], nil
}

func (s *session) exec(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if _, err := s.texts(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// textWithQueryID is text for a statement that may run long. named hears its query id with Snowflake's first reply.
func (s *session) textWithQueryID(ctx context.Context, sql string, named func(query string)) (string, error) {
	ids, done := make(chan string, 1), make(chan struct{})
	var listening sync.WaitGroup
	listening.Go(func() {
		select {
		case id := <-ids:
			named(id)
		case <-done:
			if len(ids) > 0 {
				named(<-ids)
			}
		}
	})
	defer listening.Wait()
	defer close(done)
	return s.text(gosnowflake.WithQueryIDChan(ctx, ids), sql)
}
