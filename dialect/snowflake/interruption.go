package snowflake

import (
	"context"
	"errors"
	"time"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// interrupted marks a connection error that Snowflake itself reports of a block. No statement can take Snowflake down,
// so the driver's own errors are always an outage.
func (e *Engine) interrupted(dataset *catalog.Dataset, err error) error {
	refusal, ok := errors.AsType[*gosnowflake.SnowflakeError](err)
	if !ok || txn.ReasonOf(err) != txn.DatabaseDown || !hasState(err, connectionException) || refusal.Number >= firstDriverNumber {
		return err
	}
	watch := func(ctx context.Context, period time.Duration) error {
		return dialect.PingFor(ctx, period, func() error {
			// A table needs the warehouse, as the block does.
			if _, err := e.Lookup(ctx, dataset, ""); err != nil {
				return &dialect.Interruption{Err: err}
			}
			return nil
		})
	}
	return txn.Transient(txn.DatabaseDown, &dialect.Interruption{Err: withoutData(refusal), Watch: watch})
}
