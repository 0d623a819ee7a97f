package worker_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/workertest"
)

func loadOf(h *workertest.Harness, id, fields string) string {
	return fmt.Sprintf(`{"id":%q,"dataset":"shop","actions":[{"operation":"UPSERT","format":"JSON","locationUri":"s3://%s/in"%s}]}`, id, h.Bucket, fields)
}

func isS3(r *http.Request) bool { return r.Header.Get("X-Amz-Target") == "" }

func TestADownloadHoldsUpNoWriteToItsTable(t *testing.T) {
	t.Parallel()
	for name, slow := range map[string]func(*http.Request) bool{
		"listing": func(r *http.Request) bool { return r.URL.Query().Has("list-type") },
		"download": func(r *http.Request) bool {
			return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, ".json")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := workertest.New(t, workertest.Options{})
			h.Put(h.Bucket, "in/p/Item/a.json", `{"id":"file"}`)
			reached, resume := make(chan struct{}), make(chan struct{})
			reach := sync.OnceFunc(func() { close(reached) })
			h.Start(func(_ string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
				if isS3(r) && slow(r) {
					reach()
					<-resume
				}
				emulator.ServeHTTP(w, r)
			})
			h.Send(loadOf(h, "load", ""))
			<-reached
			h.Send(upsertItem)
			equal(t, "first result", h.Result().ID, "item")
			close(resume)
			equal(t, "the load", h.Result().Status, txn.Succeeded)
		})
	}
}

func TestExportsOfALockedTableHoldUpNoOther(t *testing.T) {
	t.Parallel()
	const exports = 12
	h := workertest.New(t, workertest.Options{})
	release := h.Lock("ACCESS EXCLUSIVE")
	for i := range exports {
		h.Send(fmt.Sprintf(`{"dataset":"shop","actions":[{"operation":"EXPORT","source":"p.Log","format":"CSV","locationUri":"s3://%s/out%d"}]}`, h.Bucket, i))
	}
	h.Start(nil)
	h.AwaitBlocked()
	h.Send(upsertItem)
	equal(t, "first result", h.Result().ID, "item")
	release()
	for range exports {
		equal(t, "an export", h.Result().Status, txn.Succeeded)
	}
}

func TestAReplayListsNoFiles(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	h.Put(h.Bucket, "in/a.json", `{"id":"file"}`)
	var calls atomic.Int32
	h.Start(func(_ string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if isS3(r) {
			calls.Add(1)
		}
		emulator.ServeHTTP(w, r)
	})
	load := loadOf(h, "load", `,"target":"p.Item"`)
	h.Send(load)
	equal(t, "status", h.Result().Status, txn.Succeeded)
	equal(t, "the load called S3", calls.Swap(0) > 0, true)
	h.Send(load)
	equal(t, "replayed", h.Result().Replayed, true)
	equal(t, "calls to S3", calls.Load(), 0)
}

func TestAnUpgradeOfOneDatasetLeavesTheOthersServed(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]workertest.Options{"standard": {MaxReceives: 1}, "FIFO": {MaxReceives: 100, FIFO: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := workertest.New(t, options)
			h.Others = []catalog.DatasetConfig{{Name: "other", Location: "db", Package: h.Config.Datasets[0].Package}}
			h.Deploy(workertest.Schemas)
			old := h.Start(nil)
			h.Deploy(workertest.Schemas + "p.New: {properties: {n: integer}}")
			h.Send(workertest.Append("upgraded", ""))
			h.Await("the old worker's refusal", func() bool { return strings.Contains(old.Logged(), "a newer package") })
			if !options.FIFO { // The emulator does not say which group a message is in.
				h.Send(strings.Replace(upsertItem, `"shop"`, `"other"`, 1))
				equal(t, "first result", h.Result().ID, "item")
			}
			old.AwaitMetric("depot_in_flight 0")
			equal(t, "ready", old.Ready(), nil)

			h.Start(nil)
			old.Stop() // The emulator may hand the message to the same poller every time.
			equal(t, "the upgraded dataset's result", h.Result().ID, "upgraded")
			equal(t, "dead letters", h.Depth(h.DeadLetters), 0)
		})
	}
}

func TestAnOutdatedWorkerStopsPollingBeforeAFIFOMessageRunsOutOfReceives(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{MaxReceives: 2, FIFO: true})
	h.Others = []catalog.DatasetConfig{{Name: "other", Location: "db", Package: h.Config.Datasets[0].Package}}
	h.Deploy(workertest.Schemas)
	old := h.Start(nil)
	h.Deploy(workertest.Schemas + "p.New: {properties: {n: integer}}")
	h.Send(workertest.Append("first", ""))
	old.AwaitMetric("depot_message_age_seconds_count 1")
	old.AwaitMetric("depot_in_flight 0")
	equal(t, "reason", fmt.Sprint(old.Ready()), "a newer package has been deployed")

	h.Send(workertest.Append("second", ""))
	h.Start(nil)
	h.AwaitEmpty()
	equal(t, "rows", h.Notes(), "first second")
	equal(t, "dead letters", h.Depth(h.DeadLetters), 0)
}
