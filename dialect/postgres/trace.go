package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/dialect"
)

// tracer passes statements to the context's hook, if it has one.
type tracer struct{}

var _ pgx.BatchTracer = tracer{}

type (
	tracedSQLKey   struct{}
	batchFailedKey struct{}
)

func (tracer) TraceQueryStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	if dialect.StatementHook(ctx) == nil {
		return ctx
	}
	return context.WithValue(ctx, tracedSQLKey{}, data.SQL)
}

func (tracer) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryEndData) {
	sql, _ := ctx.Value(tracedSQLKey{}).(string)
	trace(ctx, sql, data.Err)
}

func (tracer) TraceBatchStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceBatchStartData) context.Context {
	if dialect.StatementHook(ctx) == nil {
		return ctx
	}
	return context.WithValue(ctx, batchFailedKey{}, new(false))
}

// TraceBatchQuery leaves out the statements after one that failed. They never ran, but the driver gives them its error.
func (tracer) TraceBatchQuery(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchQueryData) {
	if failed, _ := ctx.Value(batchFailedKey{}).(*bool); failed != nil && !*failed {
		*failed = data.Err != nil
		trace(ctx, data.SQL, data.Err)
	}
}

func (tracer) TraceBatchEnd(context.Context, *pgx.Conn, pgx.TraceBatchEndData) {}

func trace(ctx context.Context, sql string, err error) {
	hook := dialect.StatementHook(ctx)
	if hook == nil {
		return
	}
	statement := dialect.Statement{SQL: sql}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		statement.State, statement.Message = refusal.Code, refusal.Message
	}
	hook(statement)
}
