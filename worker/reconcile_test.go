package worker_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/workertest"
)

// startTrigger serves the trigger for a moment, so that what is uploaded next is for the next worker's first listing.
func startTrigger(t *testing.T, h *workertest.Harness, action txn.Action) {
	action.Format = txn.JSON
	h.Config.Triggers = []catalog.Trigger{{Name: "files", Bucket: h.Bucket, Prefix: "files/", Dataset: "shop", Actions: []txn.Action{action}}}
	w := h.Start(nil)
	defer w.Stop()
	h.Await("the trigger's start", func() bool {
		return len(harness.Query(t, h.DSN, "SELECT 1 FROM shop._depot_cursors WHERE name LIKE 'uploads/filters/%'")) > 0
	})
}

func TestReconciliationPublishesAndCountsItsResults(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	startTrigger(t, h, txn.Action{Operation: txn.InsertRecord, Target: "p.Log"})
	h.Put(h.Bucket, "files/1.json", "{")
	h.Put(h.Bucket, "files/2.json", `{"note":"lost"}`)
	w := h.Start(nil)

	results := map[txn.Status]string{}
	for range 2 {
		result := h.Result()
		results[result.Status] = string(result.Context)
	}
	equal(t, "the failure", results[txn.Failed], `{"trigger":"files","uri":"s3://`+h.Bucket+`/files/1.json"}`)
	equal(t, "the success", results[txn.Succeeded], `{"trigger":"files","uri":"s3://`+h.Bucket+`/files/2.json"}`)
	equal(t, "rows", h.Notes(), "lost")
	equal(t, "dead letters", h.Depth(h.DeadLetters), 0)
	w.AwaitMetric(`depot_trigger_files_reconciled_total{trigger="files"} 2`)
}

func TestUnmatchedObjectIsLogged(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	w := h.Start(nil)
	h.Send(event(upload(h, "elsewhere/stray.json", "{}")))
	h.AwaitEmpty()
	equal(t, "the key is logged", strings.Contains(w.Logged(), "elsewhere/stray.json"), true)
	w.AwaitMetric(`depot_events_ignored_total{reason="no_trigger"} 1`)
}

// twoVersions stands in for a bucket that keeps versions, which the emulator lacks.
// files/a has the version "new", and from the same second the version "old", whose content lies at old/a.
func twoVersions() workertest.Hook {
	var modified atomic.Value
	fraction := regexp.MustCompile(`\.\d+Z<`)
	return func(_ string, w http.ResponseWriter, request *http.Request, emulator http.Handler) {
		if request.URL.Query().Has("list-type") {
			reply := httptest.NewRecorder()
			emulator.ServeHTTP(reply, request)
			_, _ = w.Write(fraction.ReplaceAll(reply.Body.Bytes(), []byte("Z<"))) // S3 lists whole seconds.
			return
		} else if !strings.HasSuffix(request.URL.Path, "/files/a") {
			emulator.ServeHTTP(w, request)
			return
		}
		version := "new"
		if request.URL.Query().Get("versionId") == "old" {
			version, request.URL.Path = "old", strings.Replace(request.URL.Path, "/files/", "/old/", 1)
		}
		request.URL.RawQuery = ""
		reply := httptest.NewRecorder()
		emulator.ServeHTTP(reply, request)
		modified.CompareAndSwap(nil, reply.Header().Get("Last-Modified"))
		maps.Copy(w.Header(), reply.Header())
		w.Header().Set("Last-Modified", modified.Load().(string))
		w.Header().Set("X-Amz-Version-Id", version)
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	}
}

func TestOlderVersionStaysBehindAListedOneOfTheSameSecond(t *testing.T) {
	testOlderVersion(t, txn.Action{Operation: txn.Upsert, Target: "p.Item"}, txn.Succeeded)
}

func TestOlderSnapshotStaysBehindAListedOneOfTheSameSecond(t *testing.T) {
	testOlderVersion(t, txn.Action{Operation: txn.Merge, Target: "p.Item", DeleteMissing: true}, txn.Skipped)
}

func testOlderVersion(t *testing.T, action txn.Action, want txn.Status) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	startTrigger(t, h, action)
	older := strings.Replace(upload(h, "old/a", `{"id":"a","name":"old"}`), `"old/a"`, `"files/a","versionId":"old"`, 1)
	h.Put(h.Bucket, "files/a", `{"id":"a","name":"new"}`)
	h.Start(twoVersions())
	equal(t, "the listed version", h.Result().Status, txn.Succeeded)
	h.Send(event(strings.Replace(older, "2026-01-01T00:00:00Z", time.Now().UTC().Format(time.RFC3339), 1)))
	equal(t, "the older version", h.Result().Status, want)
	equal(t, "the name", harness.Query(t, h.DSN, "SELECT name FROM shop.p_item")[0][0], "new")
}
