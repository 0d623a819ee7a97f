package trigger_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/depot/depot/worker/trigger"
)

// Each file has one bad row and one new one, so two files in a transaction would break either limit.
// So would counting the rows of the later files that a late one is read with.
func TestLimitsAreForEachFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), `actions: [{operation: UPSERT, target: Item, format: JSON, rejects: {max: 1}, expect: {inserted: {min: 1, max: 1}}}]`)
	p := w.process(nil)
	for i := range 66 {
		if event := w.upload(fmt.Sprint(i), item(fmt.Sprint(i), "good")+"\n"+`{"id": "x", "size": "bad"}`); i >= 33 {
			p.deliver(event, ok)
		}
	}
	statuses := p.backfill(trigger.BackfillOptions{})
	equal(w, "the files, and the first that failed", []int{len(statuses), slices.Index(statuses, failed)}, []int{33, -1})
	equal(w, "the rows", w.rows("COUNT(*)", "item"), []string{"66"})
}
