package enginetest

import (
	"fmt"
	"testing"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

func testAbandonedStatusRows(t *testing.T, backend Backend) {
	f := deployed(t, backend, petPackage)
	ctx := t.Context()
	table, timeType := catalog.TableName{Schema: f.dataset.SQLName, Name: "_depot_marks"}, "timestamp"
	if backend.Executor.Type == catalog.Snowflake {
		table, timeType = f.dataset.Schemas[0].Table, "TIMESTAMP_NTZ"
		table.Schema, table.Name = "_DEPOT", "MARKS"
	}
	report := func(id string, noClaims bool) {
		_, err := f.engine.Report(ctx, f.dataset, []dialect.Heartbeat{{Message: "m", State: txn.Result{ID: id, Status: txn.Running}, NoClaims: noClaims}})
		f.must(err)
	}
	age := func(id, column string, days int) {
		then := time.Now().UTC().AddDate(0, 0, -days).Format(time.DateTime)
		backend.Exec(t, fmt.Sprintf("UPDATE %s SET %s = CAST('%s' AS %s) WHERE id = '%s'", sqlgen.Table(table), column, then, timeType, id))
	}
	for _, id := range []string{"dead", "cancelled", "exporter", "live"} {
		report(id, id != "exporter")
	}
	f.must(f.engine.Cancel(ctx, f.dataset, "cancelled"))
	for _, id := range []string{"dead", "cancelled", "exporter", "live"} {
		age(id, "touched_at", 20)
		age(id, "reported_at", 20)
	}
	report("live", true)
	for id, days := range map[string]int{"queued": 13, "lost": 15} {
		f.must(f.engine.Announce(ctx, f.dataset, txn.Request{ID: id}))
		age(id, "touched_at", days)
	}
	prune := func(days int) (left []string) {
		f.must(f.engine.Prune(ctx, f.dataset, time.Now().AddDate(0, 0, -days)))
		for _, id := range []string{"dead", "cancelled", "exporter", "live", "queued", "lost"} {
			state, err := f.engine.Lookup(ctx, f.dataset, id)
			if f.must(err); state.Row != nil {
				left = append(left, id)
			}
		}
		return left
	}
	equal(f, "rows within the retention", prune(30), []string{"cancelled", "exporter", "live", "queued"})
	equal(f, "rows past the retention", prune(10), []string{"live"})
}
