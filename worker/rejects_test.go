package worker_test

import (
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/workertest"
)

func TestFailedDryRunIsNoDeadLetter(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	h.Start(nil)
	for _, action := range []string{`{"operation":"UPSERT","target":"p.Item","data":[{"name":"no id"}]}`, `{"operation":"UPSORT"}`} {
		h.Send(`{"dataset":"shop","dryRun":true,"actions":[` + action + `]}`)
		equal(t, "status", h.Result().Status, txn.Failed)
		h.AwaitEmpty()
		equal(t, "dead letters after "+action, h.Depth(h.DeadLetters), 0)
	}
}

func TestRejectsAreCountedAndNotLogged(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	w := h.Start(nil)
	h.Send(`{"dataset":"shop","actions":[{"operation":"UPSERT","target":"p.Item","rejects":{"max":1},"data":[{"id":"a"},{"name":"private"}]}]}`)
	equal(t, "status", h.Result().Status, txn.Succeeded)
	w.AwaitMetric(`depot_rows_rejected_total{dataset="shop",target="p.Item"} 1`)
	equal(t, "the value is shown", strings.Contains(w.Logged()+w.Scrape(), "private"), false)
}
