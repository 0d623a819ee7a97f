package metrics

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

func get(handler http.Handler, path string) (int, string) {
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply.Code, reply.Body.String()
}

func TestResultsAreCounted(t *testing.T) {
	m := New(&catalog.Catalog{Datasets: []*catalog.Dataset{{Name: "shop"}, {Name: "idle"}}}, "1.2.3")
	success := txn.Result{Dataset: txn.DatasetName{ID: "id", Name: "shop"}, Status: txn.Succeeded, StartedAt: txn.Now(), FinishedAt: txn.Now(),
		ActionResults: []txn.ActionResult{
			{Target: new("p.A"), Counts: &txn.Counts{Inserted: 1, NotFound: 2, Rejected: 3}},
			{Counts: &txn.Counts{Inserted: 30}, Targets: []txn.TargetResult{{Target: "p.A", Counts: txn.Counts{Inserted: 10}}, {Target: "p.B", Counts: txn.Counts{Inserted: 20}}}},
			{Target: new("p.Procedure")},
		}}
	m.Finished(success)
	success.Replayed = true
	m.Finished(success)
	m.Finished(txn.Result{Dataset: txn.DatasetName{ID: "from-a-message"}, Status: txn.Failed, Error: &txn.Error{Code: txn.DatasetNotFound}})
	idle := txn.DatasetName{Name: "idle"}
	m.Finished(txn.Result{Dataset: idle, DryRun: true, Status: txn.Failed, Error: &txn.Error{Code: txn.CheckFailed}})
	m.Finished(txn.Result{Dataset: idle, DryRun: true, Status: txn.Skipped, ActionResults: success.ActionResults})

	_, text := get(m.Handler(nil), "/metrics")
	for _, line := range []string{
		`depot_transactions_total{dataset="shop",status="SUCCEEDED"} 1`,
		`depot_transactions_total{dataset="",status="FAILED"} 1`,
		`depot_transactions_total{dataset="idle",status="FAILED"} 0`,
		`depot_transaction_duration_seconds_count{dataset="shop",status="SUCCEEDED"} 1`,
		`depot_replays_total{dataset="shop"} 1`,
		`depot_rows_total{dataset="shop",target="p.A",verb="inserted"} 11`,
		`depot_rows_total{dataset="shop",target="p.A",verb="notFound"} 2`,
		`depot_rows_total{dataset="shop",target="p.B",verb="inserted"} 20`,
		`depot_rows_rejected_total{dataset="shop",target="p.A"} 3`,
		`depot_transactions_total{dataset="idle",status="SKIPPED"} 2`,
		`depot_errors_total{code="DATASET_NOT_FOUND"} 1`,
		`depot_retries_total{reason="database_unavailable"} 0`,
	} {
		if !strings.Contains(text, line+"\n") {
			t.Errorf("no line %s", line)
		}
	}
	for _, absent := range []string{"CHECK_FAILED", "conflict", `verb="deleted"`, "from-a-message", "p.Procedure", `dataset="idle",target`, `depot_last_success_timestamp_seconds{dataset="idle"}`} {
		if strings.Contains(text, absent) {
			t.Errorf("the metrics have %s", absent)
		}
	}
}

func TestTriggerCountersStartAtZero(t *testing.T) {
	m := New(&catalog.Catalog{Triggers: []catalog.Trigger{{Name: "dogs"}, {Name: "cats"}}}, "")
	m.FileReconciled("dogs")
	m.FileReconciled("dogs")
	m.ReconcileFailed("cats")

	_, text := get(m.Handler(nil), "/metrics")
	for _, line := range []string{
		`depot_trigger_files_reconciled_total{trigger="dogs"} 2`,
		`depot_trigger_files_reconciled_total{trigger="cats"} 0`,
		`depot_trigger_reconcile_errors_total{trigger="dogs"} 0`,
		`depot_trigger_reconcile_errors_total{trigger="cats"} 1`,
		`depot_events_ignored_total{reason="no_trigger"} 0`,
	} {
		if !strings.Contains(text, line+"\n") {
			t.Errorf("no line %s", line)
		}
	}
}

func TestAWorkerThatIsNotReadyIsStillHealthy(t *testing.T) {
	reason := errors.New("stopping")
	handler := New(&catalog.Catalog{}, "").Handler(func() error { return reason })
	if status, body := get(handler, "/readyz"); status != http.StatusServiceUnavailable || body != "stopping\n" {
		t.Errorf("/readyz: %d %s", status, body)
	}
	if status, _ := get(handler, "/healthz"); status != http.StatusOK {
		t.Errorf("/healthz: %d", status)
	}
	reason = nil
	if status, _ := get(handler, "/readyz"); status != http.StatusOK {
		t.Errorf("/readyz: %d", status)
	}
}
