package snowflake

import (
	"context"
	"errors"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/depot/depot/dialect"
)

// trace passes a statement to the context's hook, if it has one.
func trace(ctx context.Context, sql string, err error) {
	hook := dialect.StatementHook(ctx)
	if hook == nil {
		return
	}
	statement := dialect.Statement{SQL: sql}
	if refusal, ok := errors.AsType[*gosnowflake.SnowflakeError](err); ok && refusal.Number < firstLoginNumber && refusal.QueryID != "" {
		statement.State, statement.Message = refusal.SQLState, strings.TrimSuffix(sentence(refusal), ".")
	}
	hook(statement)
}
