package snowflake

import (
	"testing"
	"time"

	"github.com/depot/depot/internal/catalog"
)

// AlwaysUpload sends even one row the way that a large input goes.
func (e *Engine) AlwaysUpload() { e.inlineBytes = 0 }

// RenewLeaseEvery holds until the test ends.
func RenewLeaseEvery(t *testing.T, interval time.Duration) {
	usual := renewEvery
	renewEvery = interval
	t.Cleanup(func() { renewEvery = usual })
}

// GiveUpOnLocksAtOnce spares a test the wait before a block is sent again.
func (e *Engine) GiveUpOnLocksAtOnce() { e.config.Params["LOCK_TIMEOUT"] = new("0") }

// BlockError is what Apply gives for a block that Snowflake ended with the error.
func (e *Engine) BlockError(dataset *catalog.Dataset, number int, state string) error {
	return e.interrupted(dataset, outcome{Ending: failed, Code: number, State: state}.failure(block{dataset: dataset}))
}
