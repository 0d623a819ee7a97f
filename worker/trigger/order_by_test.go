package trigger_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
)

func sized(name string, size int) string {
	return fmt.Sprintf(`{"id": "a", "name": %q, "size": %d}`, name, size)
}

func TestOrderByNeedsNoLaterUploads(t *testing.T) {
	w := newWorld(t, postgres(t), `actions: [{operation: UPSERT, target: Event, format: JSON}]`)
	p, late := w.process(nil), w.upload("1", sized("highest", 2))
	p.deliver(w.upload("2", sized("lower", 1)), ok)
	w.remove("2")
	p.deliver(late, ok)
	equal(w, "the event", w.rows("name, size", "event"), []string{"highest|2"})
}

func TestOrderByAmongOtherSchemas(t *testing.T) {
	w := newWorld(t, postgres(t), `actions: [{operation: UPSERT, format: JSON}]`)
	w.must(os.Mkdir(w.path("Event"), 0o700))
	w.must(os.Mkdir(w.path("Item"), 0o700))
	p, lateEvent, lateItem := w.process(nil), w.upload("Event/1", sized("highest", 2)), w.upload("Item/1", item("a", "late"))
	p.deliver(w.upload("Event/2", sized("lower", 1)), ok)
	p.deliver(w.upload("Item/2", item("a", "later")), ok)
	p.deliver(lateEvent, ok)
	p.deliver(lateItem, ok)
	equal(w, "the event", w.rows("name, size", "event"), []string{"highest|2"})
	w.wantItems("a|later")
}

func TestCursorOnTheTriggersObject(t *testing.T) {
	w := newWorld(t, postgres(t), strings.Replace(upserts, "JSON", "JSON, cursor: c", 1))
	equal(w, "the code", w.process(nil).deliver(w.upload("1", item("a", "a")), txn.Failed).Error.Code, txn.InvalidRequest)
}
