// Package postgres runs plans on Postgres 15 and later, each as one DO block.
//
// It leaves no state in a session and needs no extension or superuser, so it works through PgBouncer in
// transaction mode.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
)

const (
	connectTimeout = 10 * time.Second
	// briefTimeout bounds work that waits for no lock and reads few rows.
	briefTimeout = 20 * time.Second
)

// Engine is a pool of connections to one database.
type Engine struct {
	pool     *pgxpool.Pool
	encoding *serverEncoding
	// watchEvery is how often a session that is waiting for the server checks that the server knows it.
	watchEvery time.Duration
	// acquireTimeout allows for one ping that fails and then a new connection.
	acquireTimeout time.Duration
	// inlineRows is the most rows of an input that travel with the block.
	inlineRows int
	// hadShortfall is the set of the tables whose last write had rows skipped.
	hadShortfall sync.Map
	// mostlyUpdated is the set of the tables whose last batch updated most of its rows.
	mostlyUpdated sync.Map
	// hidesWAL is true once the server has refused to give its position in the WAL, as Aurora does.
	hidesWAL atomic.Bool
}

var _ dialect.Engine = (*Engine)(nil)

// Options are an engine's settings that are not the executor's.
type Options struct {
	// Concurrency is how many transactions may use the engine at once.
	Concurrency int
	// AWS gives the identity for an executor that has iamAuth.
	AWS func(context.Context) (aws.Config, error)
}

// New makes an engine. It does not connect.
func New(executor *catalog.Executor, options Options) (*Engine, error) {
	config, err := pgxpool.ParseConfig(string(executor.DSN))
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("the dsn of executor %s names a file that cannot be read: %w", executor.Name, file)
	} else if err != nil {
		// pgx's message repeats the DSN, and cannot always find the password in it.
		return nil, fmt.Errorf("the dsn of executor %s is not a Postgres connection string such as postgres://user:password@host:5432/database", executor.Name)
	}
	// Each slot may read from this pool as well as write to it, and has two parked transactions.
	// Two more connections record failures, and the last two keep status reports from waiting.
	config.MaxConns = int32(4*options.Concurrency + 4)
	config.PingTimeout = connectTimeout
	conn := config.ConnConfig
	conn.DefaultQueryExecMode = pgx.QueryExecModeExec // named statements are session state
	conn.Tracer = tracer{}
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	conn.Password = cmp.Or(string(executor.Password), conn.Password)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "depot")
	conn.RuntimeParams["client_encoding"] = "UTF8"
	if executor.IAMAuth {
		if err := useIAM(config, options.AWS); err != nil {
			return nil, fmt.Errorf("executor %s: %w", executor.Name, err)
		}
	}
	encoding := &serverEncoding{}
	config.AfterConnect = encoding.note
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	return &Engine{pool: pool, encoding: encoding, watchEvery: 5 * time.Second, acquireTimeout: config.PingTimeout + conn.ConnectTimeout, inlineRows: mostInlineRows}, err
}

// Check implements dialect.Migrator.
func (e *Engine) Check(ctx context.Context, dataset *catalog.Dataset) error {
	var batch pgx.Batch
	if dataset == nil {
		batch.Queue("SELECT 1")
	} else {
		queueDeploymentCheck(&batch, dataset, true)
	}
	return e.briefly(ctx, dataset, &batch)
}

// Version implements dialect.Inspector.
func (e *Engine) Version(ctx context.Context) (version string, err error) {
	var batch pgx.Batch
	batch.Queue("SELECT 'PostgreSQL ' || current_setting('server_version')").QueryRow(func(row pgx.Row) error { return row.Scan(&version) })
	err = e.briefly(ctx, nil, &batch)
	return version, err
}

// briefly sends statements on a dataset's own tables, as one implicit transaction.
func (e *Engine) briefly(ctx context.Context, dataset *catalog.Dataset, batch *pgx.Batch) error {
	ctx, cancel := context.WithTimeout(ctx, briefTimeout)
	defer cancel()
	return ownTableError(dataset, e.pool.SendBatch(ctx, batch).Close())
}

// Capabilities implements dialect.Engine.
func (e *Engine) Capabilities() dialect.Capabilities { return dialect.Capabilities{GroupCommit: true} }

// Close ends the connections.
func (e *Engine) Close() { e.pool.Close() }

// IsAwake implements dialect.Engine.
func (e *Engine) IsAwake(*catalog.Dataset) bool { return true }
