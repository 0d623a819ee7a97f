package dialect

import "context"

// Statement is SQL that an engine has sent, without its bound values.
type Statement struct {
	SQL string
	// State and Message are the database's, if it refused. The message may quote a row.
	State, Message string
}

type statementKey struct{}

// WithStatementHook has an engine call hook, from any goroutine, after each statement that it sends under the context.
func WithStatementHook(ctx context.Context, hook func(Statement)) context.Context {
	return context.WithValue(ctx, statementKey{}, hook)
}

// StatementHook is the context's hook, or nil.
func StatementHook(ctx context.Context) func(Statement) {
	hook, _ := ctx.Value(statementKey{}).(func(Statement))
	return hook
}
