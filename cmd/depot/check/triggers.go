package check

import (
	"context"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
)

// listPrefix starts the listing that reconciliation makes. The data location's check does not cover it:
// a policy may allow only some prefixes, and a trigger that reads no object may watch any bucket.
func (c *Checker) listPrefix(ctx context.Context, t catalog.Trigger) []Finding {
	prefix := "s3://" + t.Bucket + "/" + t.Prefix
	if t.ReadsDMS() {
		prefix = storage.Folder(prefix)
	}
	var err error
	for _, err = range c.Store.Scan(ctx, prefix) {
		break
	}
	found := finding("trigger prefix", t.Name, err, Failed)
	if err != nil {
		found.Detail += ". Until the worker can list " + prefix + ", a file whose event is lost is not loaded: fix that, or set reconcile: 0s on the trigger"
	}
	return []Finding{found}
}
