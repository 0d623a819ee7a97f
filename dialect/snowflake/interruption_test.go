package snowflake_test

import (
	"errors"
	"testing"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/snowflake"
	"github.com/depot/depot/test/snowflaketest"
)

func TestOnlyABlocksOwnConnectionErrorIsAnInterruption(t *testing.T) {
	f := deployed(t, snowflaketest.Emulator(t).Executor(), dogs)
	engine := f.engine.(*snowflake.Engine)
	for _, outage := range []int{606, 90073, 260007} { // no warehouse, over quota, and the driver's own
		_, marked := errors.AsType[*dialect.Interruption](engine.BlockError(f.dataset, outage, map[int]string{260007: "08006"}[outage]))
		equal(t, "whether an outage is marked", marked, false)
	}
	interruption, marked := errors.AsType[*dialect.Interruption](engine.BlockError(f.dataset, 100351, "08001"))
	if !marked {
		t.Fatal("a block's connection error is not marked")
	}
	f.must(interruption.Watch(t.Context(), time.Millisecond))
}
