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

type tracedSQLKey struct{}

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
	return ctx
}

func (tracer) TraceBatchQuery(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchQueryData) {
	trace(ctx, data.SQL, data.Err)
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
