package worker_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/workertest"
	"github.com/depot/depot/worker/control"
)

func TestAReplayWaitsForNoLockedTable(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]func(h *workertest.Harness, id string) string{
		"inline": func(_ *workertest.Harness, id string) string { return workertest.Append(id, "") },
		"export": func(h *workertest.Harness, id string) string {
			const action = `{"operation":"EXPORT","source":"p.Log","format":"CSV","locationUri":"s3://%s/%s"}`
			return fmt.Sprintf(`{"id":%q,"dataset":"shop","actions":[`+action+`]}`, id, h.Bucket, id)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := workertest.New(t, workertest.Options{})
			h.Config.Worker.Concurrency = 1 // The replay then cannot start before the other is parked.
			h.Start(nil)
			h.Send(request(h, "done"))
			equal(t, "status", h.Result().Status, txn.Succeeded)
			release := h.Lock("ACCESS EXCLUSIVE")
			h.Send(request(h, "blocked"))
			h.AwaitBlocked()
			h.Send(request(h, "done"))
			equal(t, "replayed", h.Result().Replayed, true)
			release()
			equal(t, "last result", h.Result().ID, "blocked")
		})
	}
}

func TestCancellingAWaiterNeedsNoSlot(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	h.Config.Worker.Concurrency = 1
	h.Put(h.Bucket, "in/p/Item/a.json", `{"id":"file"}`)
	reached, resume := make(chan struct{}), make(chan struct{})
	defer close(resume)
	reach := sync.OnceFunc(func() { close(reached) })
	h.Block()
	w := h.Start(func(_ string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if isS3(r) {
			reach()
			<-resume
		}
		emulator.ServeHTTP(w, r)
	})
	h.Send(workertest.Append("waiter", ""))
	h.AwaitBlocked()
	h.Send(loadOf(h, "takes-the-slot", ""))
	<-reached
	equal(t, "cancelling", control.New(w.Runner).Cancel(t.Context(), "shop", "waiter"), nil)
	equal(t, "status", h.Result().Status, txn.Cancelled)
}

func TestALockedLedgerHoldsUpNoOtherDataset(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]func(*workertest.Harness) string{
		"load":   func(h *workertest.Harness) string { return loadOf(h, "locked", "") },
		"inline": func(*workertest.Harness) string { return workertest.Append("locked", "") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := workertest.New(t, workertest.Options{})
			h.Config.Worker.Concurrency = 1
			h.Others = []catalog.DatasetConfig{{Name: "other", Location: "db", Package: h.Config.Datasets[0].Package}}
			h.Deploy(workertest.Schemas)
			h.Put(h.Bucket, "in/p/Item/a.json", `{"id":"file"}`)
			locker, err := pgconn.Connect(t.Context(), h.DSN)
			if err != nil {
				t.Fatal(err)
			}
			defer locker.Close(context.Background())
			equal(t, "locking", locker.Exec(t.Context(), "BEGIN; LOCK shop._depot_ledger").Close(), nil)

			w := h.Start(nil)
			h.Send(request(h))
			h.Await("the slot to be given up", func() bool { return strings.Contains(w.Logged(), "locked the dataset's ledger") })
			h.Send(strings.Replace(upsertItem, `"shop"`, `"other"`, 1))
			equal(t, "first result", h.Result().ID, "item")
			equal(t, "unlocking", locker.Exec(t.Context(), "ROLLBACK").Close(), nil)
			equal(t, "the locked dataset's result", h.Result().Status, txn.Succeeded)
		})
	}
}
