package api

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/workertest"
	"github.com/depot/depot/worker/control"
)

func TestDryRunThenRejects(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	c := newClient(t, h, nil)
	h.Start(nil)
	const load = `"id":"a","dataset":"shop","actions":[{"operation":"UPSERT","target":"p.Item","rejects":{"max":1},"data":[{"id":"x"},{"name":"no id"}]}]}`
	c.call(http.StatusNotFound, "GET", list+"/a/rejects", "")

	c.call(http.StatusAccepted, "POST", create, `{"dryRun":true,`+load)
	if dry := c.await(h, "a", txn.Skipped); !dry.DryRun || len(dry.ActionResults) != 1 || dry.ActionResults[0].Counts.Rejected != 1 || dry.Preview != nil {
		t.Errorf("the dry run gave %+v", dry)
	}
	if got := c.call(http.StatusOK, "GET", list+"/a/rejects", "").Rejects; len(got) != 0 {
		t.Errorf("the dry run left %+v", got)
	}

	c.call(http.StatusAccepted, "POST", create, "{"+load)
	c.await(h, "a", txn.Succeeded)
	if got := c.call(http.StatusOK, "GET", list+"/a/rejects", "").Rejects; len(got) != 1 || got[0].Code != txn.NullID || got[0].Line != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestListThatFailsDoesNotLookWhole(t *testing.T) {
	for _, rows := range []int{0, 10_000} {
		rejects := control.Rejects{Each: func(_ context.Context, yield func(txn.Reject) error) error {
			for range rows {
				if err := yield(txn.Reject{}); err != nil {
					return err
				}
			}
			return errors.New("the database has gone")
		}}
		a := &API{Log: slog.New(slog.DiscardHandler), streams: make(chan struct{}, 1)}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			a.send(w, r, http.StatusOK, func(ctx context.Context, w io.Writer) error { return rejects.WriteJSON(ctx, w) })
		}))
		response, err := server.Client().Get(server.URL)
		must(t, err)
		_, err = io.ReadAll(response.Body)
		if refused, broken := response.StatusCode == http.StatusServiceUnavailable, err != nil; refused != (rows == 0) || broken != (rows > 0) {
			t.Errorf("after %d rows: status %d, error %v", rows, response.StatusCode, err)
		}
		_ = response.Body.Close()
		server.Close()
	}
}
