package worker_test

import (
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/workertest"
)

func TestFreshnessSurvivesARestart(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	startTrigger(t, h, txn.Action{Operation: txn.InsertRecord, Target: "p.Log"})
	h.Put(h.Bucket, "files/1.json", `{"note":"kept"}`)
	first := h.Start(nil)
	equal(t, "status", h.Result().Status, txn.Succeeded)
	first.Stop()
	var lines []string
	for line := range strings.SplitSeq(first.Scrape(), "\n") {
		if strings.Contains(line, "_last_success_timestamp_seconds{") {
			lines = append(lines, line)
		}
	}
	equal(t, "gauges of the dataset, the table and the trigger", len(lines), 3)

	second := h.Start(nil)
	for _, line := range lines {
		second.AwaitMetric(line)
	}
}
