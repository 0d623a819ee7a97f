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

func loadOf(rig *workertest.Rig, id, fields string) string {
	return fmt.Sprintf(`{"id":%q,"dataset":"shop","actions":[{"operation":"UPSERT","format":"JSON","locationUri":"s3://%s/in"%s}]}`, id, rig.Bucket, fields)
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
			rig := workertest.New(t, workertest.Options{})
			rig.Put(rig.Bucket, "in/p/Item/a.json", `{"id":"file"}`)
			reached, resume := make(chan struct{}), make(chan struct{})
			reach := sync.OnceFunc(func() { close(reached) })
			rig.Start(func(_ string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
				if isS3(r) && slow(r) {
					reach()
					<-resume
				}
				emulator.ServeHTTP(w, r)
			})
			rig.Send(loadOf(rig, "load", ""))
			<-reached
			rig.Send(upsertItem)
			equal(t, "first result", rig.Result().ID, "item")
			close(resume)
			equal(t, "the load", rig.Result().Status, txn.Succeeded)
		})
	}
}

func TestExportsOfALockedTableHoldUpNoOther(t *testing.T) {
	t.Parallel()
	const exports = 12
	rig := workertest.New(t, workertest.Options{})
	release := rig.Lock("ACCESS EXCLUSIVE")
	for i := range exports {
		rig.Send(fmt.Sprintf(`{"dataset":"shop","actions":[{"operation":"EXPORT","source":"p.Log","format":"CSV","locationUri":"s3://%s/out%d"}]}`, rig.Bucket, i))
	}
	rig.Start(nil)
	rig.AwaitBlocked()
	rig.Send(upsertItem)
	equal(t, "first result", rig.Result().ID, "item")
	release()
	for range exports {
		equal(t, "an export", rig.Result().Status, txn.Succeeded)
	}
}

func TestAReplayListsNoFiles(t *testing.T) {
	t.Parallel()
	rig := workertest.New(t, workertest.Options{})
	rig.Put(rig.Bucket, "in/a.json", `{"id":"file"}`)
	var calls atomic.Int32
	rig.Start(func(_ string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if isS3(r) {
			calls.Add(1)
		}
		emulator.ServeHTTP(w, r)
	})
	load := loadOf(rig, "load", `,"target":"p.Item"`)
	rig.Send(load)
	equal(t, "status", rig.Result().Status, txn.Succeeded)
	equal(t, "the load called S3", calls.Swap(0) > 0, true)
	rig.Send(load)
	equal(t, "replayed", rig.Result().Replayed, true)
	equal(t, "calls to S3", calls.Load(), 0)
}

func TestAnUpgradeOfOneDatasetLeavesTheOthersServed(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]workertest.Options{"standard": {MaxReceives: 1}, "FIFO": {MaxReceives: 2, FIFO: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := workertest.New(t, options)
			rig.Others = []catalog.DatasetConfig{{Name: "other", Location: "db", Package: rig.Config.Datasets[0].Package}}
			rig.Deploy(workertest.Schemas)
			old := rig.Start(nil)
			rig.Deploy(workertest.Schemas + "p.New: {properties: {n: integer}}")
			rig.Send(workertest.Append("upgraded", ""))
			rig.Await("the old worker's refusal", func() bool { return strings.Contains(old.Logged(), "a newer package") })
			if !options.FIFO { // The emulator does not say which group a message is in.
				rig.Send(strings.Replace(upsertItem, `"shop"`, `"other"`, 1))
				equal(t, "first result", rig.Result().ID, "item")
			}
			equal(t, "ready", old.Ready(), nil)

			rig.Start(nil)
			if !options.FIFO {
				old.Stop() // The emulator would hand the message to the same poller every time.
			}
			equal(t, "the upgraded dataset's result", rig.Result().ID, "upgraded")
			equal(t, "dead letters", rig.Depth(rig.DeadLetters), 0)
		})
	}
}
