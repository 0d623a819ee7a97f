package trigger_test

import (
	"testing"

	"github.com/depot/depot/internal/txn"
)

func TestAnUploadInsideADeltaTableFails(t *testing.T) {
	w := newWorld(t, postgres(t), upserts)
	p := w.process(nil)
	w.upload("table/_delta_log/00000000000000000000.json", "{}")
	p.refuses(w.upload("table/day=1/a.json", item("a", "removed")), "Delta Lake")
	p.deliver(w.upload("plain/b.json", item("b", "kept")), txn.Succeeded)
	w.wantItems("b|kept")
}
