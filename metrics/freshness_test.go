package metrics

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

func TestOnlyALaterCommitMakesATableFresher(t *testing.T) {
	m := New(&catalog.Catalog{}, "")
	load := txn.Result{Dataset: txn.DatasetName{Name: "shop"}, Status: txn.Succeeded, FinishedAt: time.Unix(200, 0),
		ActionResults: []txn.ActionResult{{Target: new("p.A"), Counts: &txn.Counts{}}, {Target: new("p.Procedure")}}}
	m.Finished(load)
	m.TableLoaded("shop", "p.A", time.Unix(100, 0))
	m.TableLoaded("shop", "p.B", time.Unix(100, 0))
	m.TableLoaded("shop", "p.Never", time.Time{})
	load.FinishedAt = time.Unix(300, 0)
	replay, dryRun, failure := load, load, load
	replay.Replayed, dryRun.DryRun, failure.Status = true, true, txn.Failed
	for _, result := range []txn.Result{replay, dryRun, failure} {
		m.Finished(result)
	}

	_, text := get(m.Handler(nil), "/metrics")
	var got []string
	for line := range strings.SplitSeq(text, "\n") {
		if strings.Contains(line, "_timestamp_seconds{") {
			got = append(got, line)
		}
	}
	want := []string{
		`depot_last_success_timestamp_seconds{dataset="shop"} 200`,
		`depot_table_last_success_timestamp_seconds{dataset="shop",target="p.A"} 200`,
		`depot_table_last_success_timestamp_seconds{dataset="shop",target="p.B"} 100`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
