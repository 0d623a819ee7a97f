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
func upload(rig *workertest.Rig, key, content string) string {
	rig.Put(rig.Bucket, key, content)
	return fmt.Sprintf(`{"eventVersion":"2.1","eventSource":"aws:s3","eventName":"ObjectCreated:Put","eventTime":"2026-01-01T00:00:00Z",
		"s3":{"bucket":{"name":%q},"object":{"key":%q,"eTag":"%x","sequencer":"01"}}}`, rig.Bucket, key, md5.Sum([]byte(content)))
}

func event(records ...string) string { return `{"Records":[` + strings.Join(records, ",") + `]}` }

func TestEventWithSeveralRecords(t *testing.T) {
	t.Parallel()
	rig := workertest.New(t, workertest.Options{})
	rig.Config.Triggers = []catalog.Trigger{{Name: "notes", Bucket: rig.Bucket, Prefix: "notes/", Dataset: "shop",
		Actions: []txn.Action{{Operation: txn.InsertRecord, Target: "p.Log", Format: txn.JSON}}}}
	w := rig.Start(nil)

	good := upload(rig, "notes/good.json", `{"note":"good"}`)
	message := event(
		upload(rig, "notes/bad.json", "{"), upload(rig, "notes/replaced.json", `{"note":"old"}`), good,
		upload(rig, "elsewhere.json", "{}"), strings.Replace(good, "ObjectCreated:Put", "ObjectRemoved:Delete", 1),
	)
	rig.Put(rig.Bucket, "notes/replaced.json", `{"note":"new"}`)
	rig.Send(message)
	for _, status := range []txn.Status{txn.Failed, txn.Skipped, txn.Succeeded} {
		equal(t, "status", rig.Result().Status, status)
	}
	equal(t, "dead letter", *rig.Take(rig.DeadLetters).Body, message)

	rig.Send(inSNS("any", event(good)))
	repeat := rig.Result()
	equal(t, "replayed", repeat.Replayed, true)
	equal(t, "context", string(repeat.Context), `{"trigger":"notes","uri":"s3://`+rig.Bucket+`/notes/good.json"}`)

	rig.Send(inSNS("any", `{"Service":"Amazon S3","Event":"s3:TestEvent","Time":"2026-01-01T00:00:00.000Z"}`))
	rig.AwaitEmpty()
	equal(t, "more results", rig.Depth(rig.Results), 0)
	equal(t, "rows", rig.Notes(), "good")
	for _, reason := range []string{"test", "not_created", "no_trigger"} {
		w.AwaitMetric(`depot_events_ignored_total{reason="` + reason + `"} 1`)
	}
	equal(t, "timestamp", strings.Contains(w.Scrape(), `depot_trigger_last_success_timestamp_seconds{trigger="notes"}`), true)
}

func TestDMSFolderConvergesOnTwoWorkers(t *testing.T) {
	t.Parallel()
	rig := workertest.New(t, workertest.Options{})
	rig.Config.Triggers = []catalog.Trigger{{Name: "items", Bucket: rig.Bucket, Prefix: "items", Dataset: "shop",
		Actions: []txn.Action{{Operation: txn.Merge, Target: "p.Item", Format: txn.DMS, ColumnOrder: []string{"id", "name"}}}}}
	rig.Start(nil)
	rig.Start(nil)
	succeed := func(records ...string) {
		for _, record := range records {
			rig.Send(event(record))
		}
		for range records {
			equal(t, "status", rig.Result().Status, txn.Succeeded)
		}
	}
	succeed(upload(rig, "items/3.csv", "U,a,third\nD,b,\n"), upload(rig, "items/1.csv", "U,a,first\n"), upload(rig, "items/LOAD1.csv", "a,loaded\nb,loaded\n"))
	succeed(upload(rig, "items/2.csv", "U,a,second\nU,b,second\nI,c,second\n"))
	equal(t, "rows", fmt.Sprint(harness.Query(t, rig.DSN, "SELECT id, name FROM shop.p_item ORDER BY id")), "[[a third] [c second]]")

	rig.Send(event(upload(rig, "items/LOAD2.csv", "a,again\n")))
	equal(t, "code", rig.Result().Error.Code, txn.InvalidFile)
}
