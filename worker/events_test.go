package worker_test

import (
	"crypto/md5"
	"fmt"
	"strings"
	"testing"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/workertest"
)

// upload writes an object, and returns the record of its event.
func upload(h *workertest.Harness, key, content string) string {
	h.Put(h.Bucket, key, content)
	return fmt.Sprintf(`{"eventVersion":"2.1","eventSource":"aws:s3","eventName":"ObjectCreated:Put","eventTime":"2026-01-01T00:00:00Z",
		"s3":{"bucket":{"name":%q},"object":{"key":%q,"eTag":"%x","sequencer":"01"}}}`, h.Bucket, key, md5.Sum([]byte(content)))
}

func event(records ...string) string { return `{"Records":[` + strings.Join(records, ",") + `]}` }

func TestEventWithSeveralRecords(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	h.Config.Triggers = []catalog.Trigger{{Name: "notes", Reconcile: &catalog.Duration{}, Bucket: h.Bucket, Prefix: "notes/", Dataset: "shop",
		Actions: []txn.Action{{Operation: txn.InsertRecord, Target: "p.Log", Format: txn.JSON}}}}
	w := h.Start(nil)

	good := upload(h, "notes/good.json", `{"note":"good"}`)
	message := event(
		upload(h, "notes/bad.json", "{"), upload(h, "notes/replaced.json", `{"note":"old"}`), good,
		upload(h, "elsewhere.json", "{}"), strings.Replace(good, "ObjectCreated:Put", "ObjectRemoved:Delete", 1),
	)
	h.Put(h.Bucket, "notes/replaced.json", `{"note":"new"}`)
	h.Send(message)
	for _, status := range []txn.Status{txn.Failed, txn.Skipped, txn.Succeeded} {
		equal(t, "status", h.Result().Status, status)
	}
	equal(t, "dead letter", *h.Take(h.DeadLetters).Body, message)

	h.Send(inSNS("any", event(good)))
	repeat := h.Result()
	equal(t, "replayed", repeat.Replayed, true)
	equal(t, "context", string(repeat.Context), `{"trigger":"notes","uri":"s3://`+h.Bucket+`/notes/good.json"}`)

	h.Send(inSNS("any", `{"Service":"Amazon S3","Event":"s3:TestEvent","Time":"2026-01-01T00:00:00.000Z"}`))
	h.AwaitEmpty()
	equal(t, "more results", h.Depth(h.Results), 0)
	equal(t, "rows", h.Notes(), "good")
	for _, reason := range []string{"test", "not_created", "no_trigger"} {
		w.AwaitMetric(`depot_events_ignored_total{reason="` + reason + `"} 1`)
	}
	equal(t, "timestamp", strings.Contains(w.Scrape(), `depot_trigger_last_success_timestamp_seconds{trigger="notes"}`), true)
}

func TestDMSFolderConvergesOnTwoWorkers(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	h.Config.Triggers = []catalog.Trigger{{Name: "items", Reconcile: &catalog.Duration{}, Bucket: h.Bucket, Prefix: "items", Dataset: "shop",
		Actions: []txn.Action{{Operation: txn.Merge, Target: "p.Item", Format: txn.DMS, ColumnOrder: []string{"id", "name"}}}}}
	h.Start(nil)
	h.Start(nil)
	succeed := func(records ...string) {
		for _, record := range records {
			h.Send(event(record))
		}
		for range records {
			equal(t, "status", h.Result().Status, txn.Succeeded)
		}
	}
	succeed(upload(h, "items/3.csv", "U,a,third\nD,b,\n"), upload(h, "items/1.csv", "U,a,first\n"), upload(h, "items/LOAD1.csv", "a,loaded\nb,loaded\n"))
	succeed(upload(h, "items/2.csv", "U,a,second\nU,b,second\nI,c,second\n"))
	equal(t, "rows", fmt.Sprint(harness.Query(t, h.DSN, "SELECT id, name FROM shop.p_item ORDER BY id")), "[[a third] [c second]]")

	h.Send(event(upload(h, "items/LOAD2.csv", "a,again\n")))
	equal(t, "code", h.Result().Error.Code, txn.InvalidFile)
}
