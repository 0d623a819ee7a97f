package postgres

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/txn"
)

// session is one database transaction.
type session struct {
	engine *Engine
	opened time.Time
	conn   *pgxpool.Conn

	// backend is the server's pid, once the transaction has begun. A pooler hides it from the handshake.
	backend atomic.Int64
	// began is the server's time then, in microseconds. It tells this transaction from the backend's later ones.
	began atomic.Int64
	// waits goes up before and after each wait for the server, so it is odd during one.
	waits atomic.Int64

	// label shows in pg_stat_activity, and zone is the database's own time zone.
	label, zone string
	// keys and sharedKeys are the advisory locks that beginSnapshot keeps.
	keys, sharedKeys []int64
	// chained is true once beginSnapshot has committed a first transaction.
	chained bool
	// inputTables outlive that commit. They, and what calls to procedures leave, must not reach the connection's next user.
	inputTables []string
	calls       bool
}

// Advisory locks protect nothing under a snapshot that was taken before they were granted.
const begin = "BEGIN ISOLATION LEVEL READ COMMITTED"

// settings make results independent of the server's defaults, let the transaction wait for locks and slow sources,
// and let the server notice a client that has gone. The one that notices during a query is refused by servers on Windows.
const settings = `SELECT pg_backend_pid(), (extract(epoch FROM now()) * 1e6)::bigint, current_setting('TimeZone'),
  set_config('application_name', $1, true),
  set_config('lock_timeout', '0', true),
  set_config('idle_in_transaction_session_timeout', '0', true),
  set_config('DateStyle', 'ISO, YMD', true),
  set_config('extra_float_digits', '1', true),
  set_config('jit', 'off', true),
  set_config('synchronous_commit', COALESCE(NULLIF(current_setting('synchronous_commit'), 'off'), 'on'), true),
  set_config('tcp_keepalives_idle', '30', true),
  set_config('tcp_keepalives_interval', '10', true),
  set_config('client_connection_check_interval', CASE WHEN version() ~ 'windows|Visual C|mingw' THEN '0' ELSE '1s' END, true)`

// localSettings names all that Depot sets for one transaction.
const localSettings = "application_name, lock_timeout, idle_in_transaction_session_timeout, DateStyle, extra_float_digits, jit, synchronous_commit, " +
	"tcp_keepalives_idle, tcp_keepalives_interval, client_connection_check_interval, cursor_tuple_fraction, work_mem, enable_nestloop, enable_hashjoin"

// transact gives work a session, and rolls back whatever it has not committed.
func (e *Engine) transact(ctx context.Context, work func(context.Context, *session) error) error {
	conn, err := e.acquire(ctx)
	if err != nil {
		return err
	}
	s := &session{engine: e, opened: time.Now(), conn: conn}
	defer s.release(ctx)

	ctx, stop := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop(nil)
	watcher.Go(func() { e.watch(ctx, s, stop) })
	if hook := dialect.LockWaitHook(ctx); hook != nil {
		watcher.Go(func() { e.reportLockWaits(ctx, s, hook) })
	}

	err = work(ctx, s)
	switch {
	case err != nil && errors.Is(context.Cause(ctx), errStalled):
		return errStalled
	case hasCode(err, readOnlyTransaction):
		e.pool.Reset() // After a failover, every open connection is to what is now a replica.
		if e.isWritable(ctx) {
			return txn.Transient(txn.Conflict, err) // Either the failover is over, or the work forbade its own write.
		}
	}
	return err
}

func (e *Engine) isWritable(ctx context.Context) (writable bool) {
	var batch pgx.Batch
	batch.Queue("SELECT NOT current_setting('transaction_read_only')::boolean").QueryRow(func(row pgx.Row) error { return row.Scan(&writable) })
	return e.briefly(ctx, nil, &batch) == nil && writable
}

// release rolls back and cleans up in one message, since a pooler takes the backend away as soon as it is idle.
func (s *session) release(ctx context.Context) {
	defer s.conn.Release()
	conn := s.conn.Conn().PgConn()
	if conn.IsClosed() || conn.TxStatus() == 'I' && !s.chained {
		return
	}
	statements := append([]string{"ROLLBACK"}, s.dropInputTables()...)
	if s.chained || s.calls {
		statements = append(statements, "DO "+dollarQuote(dropSessionObjects))
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connectTimeout)
	defer cancel()
	if err := conn.Exec(ctx, strings.Join(statements, "; ")).Close(); err != nil {
		_ = conn.Close(ctx)
	}
}

func (s *session) dropInputTables() []string {
	return sqlgen.Each(s.inputTables, func(table string) string { return "DROP TABLE IF EXISTS pg_temp." + table })
}

// opening is a batch that begins the transaction, in the database's time zone.
func (s *session) opening(label string) *pgx.Batch {
	var batch pgx.Batch
	batch.Queue(begin)
	s.label = "depot " + label
	s.queueSettings(&batch)
	return &batch
}

// openingInUTC is for work that writes no user's table.
func (s *session) openingInUTC(label string) *pgx.Batch {
	batch := s.opening(label)
	batch.Queue("SELECT " + useUTC)
	return batch
}

func (s *session) queueSettings(batch *pgx.Batch) {
	// The label is only for people, and a database's encoding may lack its characters.
	batch.Queue(settings, escapeNonASCII(s.label)).Query(func(rows pgx.Rows) error {
		var pid, began int64
		if !rows.Next() {
			return rows.Err()
		}
		err := rows.Scan(append([]any{&pid, &began, &s.zone}, make([]any, len(rows.RawValues())-3)...)...)
		s.backend.Store(pid)
		s.began.Store(began)
		return err
	})
}

// send runs the batch in one round trip. The error is the driver's, or a callback's.
func (s *session) send(ctx context.Context, batch *pgx.Batch) error {
	defer s.waiting()()
	hadBegun := s.backend.Load() != 0
	err := s.conn.SendBatch(ctx, batch).Close()
	if hadBegun {
		return s.interrupted(ctx, err)
	}
	return err
}

// exec runs one statement that has no parameters.
func (s *session) exec(ctx context.Context, sql string) error {
	var batch pgx.Batch
	batch.Queue(sql)
	return s.send(ctx, &batch)
}

func (s *session) waiting() (done func()) {
	s.waits.Add(1)
	return func() { s.waits.Add(1) }
}
