package api

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/workertest"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

func TestMain(m *testing.M) { harness.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// client holds every exchange against the OpenAPI document.
type client struct {
	t             *testing.T
	spec          spec
	handler       http.Handler
	authorization string
}

func newClient(t *testing.T, h *workertest.Harness, hook workertest.Hook) *client {
	h.Config.API = &catalog.API{Token: "right"}
	c, log := h.Catalog(), slog.New(slog.DiscardHandler)
	r := h.Runner(c, runner.Options{})
	sender := &control.Sender{Catalog: c, Runner: r, Queue: queue.New(h.Through(hook), h.Requests.URL), Log: log}
	return &client{t, loadSpec(t), (&API{Catalog: c, Runner: r, Sender: sender, Log: log}).Handler(), "Bearer right"}
}

type answer struct {
	txn.Result
	Transactions []txn.Result    `json:"transactions"`
	Rejects      []txn.Reject    `json:"rejects"`
	Tables       []control.Table `json:"tables"`
}

func (c *client) call(status int, method, path, body string) (got answer) {
	c.t.Helper()
	request, reply := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", c.authorization)
	c.handler.ServeHTTP(reply, request)
	if reply.Code != status {
		c.t.Fatalf("%s %s: got %d, want %d: %s", method, path, reply.Code, status, reply.Body)
	}
	_, documented := c.spec.paths().Handler(request)
	c.spec.checkBody(c.t, reply.Body.String(), "paths", documented, strings.ToLower(method), "responses", strconv.Itoa(status))
	if body != "" && status < http.StatusBadRequest {
		c.spec.checkBody(c.t, body, "paths", documented, strings.ToLower(method), "requestBody")
	}
	must(c.t, json.Unmarshal(reply.Body.Bytes(), &got))
	return got
}

const (
	create = "/v1/transactions"
	list   = "/v1/datasets/shop/transactions"
)

func (c *client) await(h *workertest.Harness, id string, status txn.Status) (state answer) {
	c.t.Helper()
	h.Await(string(status), func() bool {
		state = c.call(http.StatusOK, "GET", list+"/"+url.PathEscape(id), "")
		return state.Status == status
	})
	return state
}

func TestCreatePollAndCancel(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	c := newClient(t, h, nil)
	release := h.Block()

	c.call(http.StatusAccepted, "POST", create, workertest.Append("slow", ""))
	c.await(h, "slow", txn.Pending)
	h.Start(nil)
	if state := c.await(h, "slow", txn.Running); state.Worker == "" {
		t.Errorf("no worker in %+v", state)
	}
	c.call(http.StatusAccepted, "DELETE", list+"/slow", "")
	c.await(h, "slow", txn.Cancelled)
	release()

	const odd = "a/b c?é"
	c.call(http.StatusAccepted, "POST", create, workertest.Append(odd, `,"includeActionResults":true`))
	if last := c.await(h, odd, txn.Succeeded); *last.ActionResults[0].RowsAffected != 1 {
		t.Errorf("the last poll is %+v", last)
	}
	if late := c.call(http.StatusAccepted, "DELETE", list+"/"+url.PathEscape(odd), ""); late.Status != txn.Succeeded {
		t.Errorf("a late cancel gives %s", late.Status)
	}
	if latest := c.call(http.StatusOK, "GET", list+"?limit=1", "").Transactions; len(latest) != 1 || latest[0].ID != odd {
		t.Errorf("the latest is %+v", latest)
	}
	if found := c.call(http.StatusOK, "GET", create+"?status=cancelled&since=1h", "").Transactions; len(found) != 1 || found[0].ID != "slow" {
		t.Errorf("the cancelled are %+v", found)
	}
	for _, path := range []string{"/v1/tables", "/v1/datasets/shop/tables"} {
		if tables := c.call(http.StatusOK, "GET", path, "").Tables; !slices.ContainsFunc(tables, func(t control.Table) bool { return t.Transaction == odd }) {
			t.Errorf("%s gives %+v", path, tables)
		}
	}
	if h.Notes() != odd {
		t.Errorf("the rows are %q", h.Notes())
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	c := newClient(t, h, nil)
	good := workertest.Append("a", "")
	for _, refusal := range []struct {
		method, path, body string
		status             int
		code               txn.Code
	}{
		{"POST", create, "{", 400, txn.InvalidRequest},
		{"POST", create, strings.Replace(good, "shop", "shpo", 1), 400, txn.DatasetNotFound},
		{"POST", create, `{"dataset":"shop","actions":[{"operation":"UPSERT","target":"p.Item","format":"CSV","locationUri":"file:///a.csv"}]}`, 400, txn.LocationNotAllowed},
		{"POST", create, good + strings.Repeat(" ", queue.MaxBytes), 400, txn.LimitExceeded},
		{"GET", list + "?limit=0", "", 400, txn.InvalidRequest},
		{"GET", create + "?status=BROKEN", "", 400, txn.InvalidRequest},
		{"GET", create + "?since=yesterday", "", 400, txn.InvalidRequest},
		{"GET", create + "?target=p.Itme", "", 400, txn.InvalidRequest},
		{"GET", list + "/a", "", 404, notFound},
		{"GET", list + "/%00%ff", "", 404, notFound},
		{"DELETE", list + "/%00", "", 400, txn.InvalidRequest},
		{"GET", "/v1/datasets/shpo/transactions", "", 404, txn.DatasetNotFound},
	} {
		if got := c.call(refusal.status, refusal.method, refusal.path, refusal.body).Error; got.Code != refusal.code {
			t.Errorf("%s %s: got %v, want %s", refusal.method, refusal.path, got, refusal.code)
		}
	}
	for _, c.authorization = range []string{"", "Bearer", "Bearer ", "Bearer wrong", "Bearer right2", "Basic right", "right"} {
		c.call(http.StatusUnauthorized, "POST", create, good)
		c.call(http.StatusUnauthorized, "GET", list, "")
		c.call(http.StatusUnauthorized, "DELETE", list+"/a", "")
	}
	if depth := h.Depth(h.Requests); depth != 0 {
		t.Errorf("%d requests were queued", depth)
	}
}

func TestUsedIDWithOtherActionsIsAConflict(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	c := newClient(t, h, nil)
	h.Start(nil)
	failing := `{"id":"a","dataset":"shop","actions":[{"operation":"INSERT_RECORD","target":"p.Log","format":"JSON","locationUri":"s3://` + h.Bucket + `/none"}]}`
	for _, step := range []struct {
		request string
		want    txn.Status
	}{
		{failing, txn.Failed},
		{workertest.Append("a", ""), txn.Succeeded},
		{workertest.Append("a", `,"context":1,"includeActionResults":true`), txn.Succeeded},
	} {
		c.call(http.StatusAccepted, "POST", create, step.request)
		if got := h.Result(); got.Status != step.want {
			t.Fatalf("%s gave %s %v", step.request, got.Status, got.Error)
		}
	}
	h.AwaitEmpty()
	if got := c.call(http.StatusConflict, "POST", create, failing).Error; got.Code != txn.IDConflict {
		t.Errorf("got %v", got)
	}
	if requests, results := h.Depth(h.Requests), h.Depth(h.Results); requests+results != 0 || h.Notes() != "a" {
		t.Errorf("%d requests, %d results and the rows %q", requests, results, h.Notes())
	}
}

func TestRequestThatWasNotSentIsNotPending(t *testing.T) {
	t.Parallel()
	c := newClient(t, workertest.New(t, workertest.Options{}), func(_ string, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		workertest.Refuse(w, http.StatusServiceUnavailable, "ServiceUnavailable", "")
	})
	c.call(http.StatusServiceUnavailable, "POST", create, workertest.Append("a", ""))
	c.call(http.StatusNotFound, "GET", list+"/a", "")
}

func TestRequestIsTakenWhileTheDatabaseIsDown(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	gone := httptest.NewServer(nil)
	gone.Close()
	h.Config.Executors["main"].DSN = catalog.Secret("postgres://depot@" + gone.Listener.Addr().String())
	c := newClient(t, h, nil)
	c.call(http.StatusAccepted, "POST", create, workertest.Append("a", ""))
	c.call(http.StatusServiceUnavailable, "GET", list+"/a", "")
	if depth := h.Depth(h.Requests); depth != 1 {
		t.Errorf("%d requests were queued", depth)
	}
}
