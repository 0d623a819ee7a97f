package worker_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/seed"
	"github.com/depot/depot/test/workertest"
)

// To SQS, a worker that is cut off at some call is one that died there.
func TestWorkerLostAtEachBoundary(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, cutAt string
		reachesSQS  bool
		replays     []bool
	}{
		{"after the receive", "ReceiveMessage", true, []bool{false}},
		{"after the commit", "SendMessageBatch", false, []bool{true}},
		{"as it publishes", "SendMessageBatch", true, []bool{false, true}},
		{"after publishing", "DeleteMessageBatch", false, []bool{false, true}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			h := workertest.New(t, workertest.Options{Visibility: time.Second})
			h.Config.Worker.ShutdownGrace = catalog.Duration{Duration: time.Millisecond}
			h.Send(workertest.Append("a", ""))
			var cut atomic.Bool
			lost := h.Start(func(call string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
				if !cut.Load() && call != c.cutAt {
					emulator.ServeHTTP(w, r)
					return
				}
				if !cut.Swap(true) && c.reachesSQS {
					emulator.ServeHTTP(httptest.NewRecorder(), r)
				}
				panic(http.ErrAbortHandler)
			})
			h.Await("the cut", cut.Load)
			go lost.Stop()

			h.Start(nil)
			for _, replayed := range c.replays {
				result := h.Result()
				equal(t, "status", result.Status, txn.Succeeded)
				equal(t, "replayed", result.Replayed, replayed)
			}
			h.AwaitEmpty()
			equal(t, "rows", h.Notes(), "a")
		})
	}
}

func TestFailedMessageStaysUntilItsDeadLetterIsSent(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	var refusals atomic.Int32
	h.Start(func(call string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if call == "SendMessageBatch" && bytes.Contains(peek(r), []byte(h.DeadLetters.URL+`"`)) && refusals.Add(1) <= 3 {
			equal(t, "requests", h.Depth(h.Requests), 1)
			workertest.Refuse(w, http.StatusServiceUnavailable, "ServiceUnavailable", "")
			return
		}
		emulator.ServeHTTP(w, r)
	})
	h.Send("nonsense")
	equal(t, "code", *h.Take(h.DeadLetters).MessageAttributes["depot.error"].StringValue, "INVALID_REQUEST")
	h.AwaitEmpty()
	equal(t, "results", h.Depth(h.Results), 1)
}

func TestResultShrinksForAQueueThatTakesLessThanItSaid(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	h.Start(func(call string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if call == "SendMessageBatch" && r.ContentLength > 20_000 {
			workertest.Refuse(w, http.StatusBadRequest, "BatchRequestTooLong", "")
			return
		}
		emulator.ServeHTTP(w, r)
	})
	const action = `{"operation":"DELETE","target":"p.Item","data":[{"id":"a"}]}`
	h.Send(`{"dataset":"shop","includeActionResults":true,"actions":[` + strings.Repeat(action+",", 150) + action + `]}`)
	result := h.Result()
	equal(t, "status", result.Status, txn.Succeeded)
	equal(t, "truncated", result.Truncated, true)
}

func TestMessageThatComesAgainWhileHeldRunsOnce(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{Visibility: time.Second})
	release := h.Block()
	var deliveries atomic.Int32
	h.Start(func(call string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if call == "ChangeMessageVisibilityBatch" && deliveries.Load() < 2 {
			workertest.Refuse(w, http.StatusInternalServerError, "InternalError", "")
			return
		}
		reply := httptest.NewRecorder()
		emulator.ServeHTTP(reply, r)
		if strings.Contains(reply.Body.String(), `"ReceiptHandle"`) {
			deliveries.Add(1)
		}
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
	h.Send(workertest.Append("a", ""))
	h.Await("a second delivery", func() bool { return deliveries.Load() >= 2 })
	release()
	h.AwaitEmpty()
	equal(t, "status", h.Result().Status, txn.Succeeded)
	equal(t, "rows", h.Notes(), "a")
}

func TestThrottlingAndPartlyFailedBatchesLoseNothing(t *testing.T) {
	t.Parallel()
	const count = 100
	h := workertest.New(t, workertest.Options{})
	var want []string
	for i := range count {
		want = append(want, fmt.Sprintf("t%03d", i))
		h.Send(workertest.Append(want[i], ""))
	}
	var mutex sync.Mutex
	dice := seed.Rand(t, 2)
	unlucky := func() bool {
		mutex.Lock()
		defer mutex.Unlock()
		return dice.IntN(8) == 0
	}
	w := h.Start(func(call string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		switch {
		case unlucky():
			workertest.Refuse(w, http.StatusBadRequest, "RequestThrottled", "")
		case strings.HasSuffix(call, "Batch"):
			failEntries(t, w, r, emulator, unlucky)
		default:
			emulator.ServeHTTP(w, r)
		}
	})
	h.AwaitEmpty()

	var results []string
	for range count {
		results = append(results, h.Result().ID)
	}
	sorted := func(ids []string) string { return strings.Join(slices.Sorted(slices.Values(ids)), " ") }
	equal(t, "results", sorted(results), sorted(want))
	equal(t, "rows", sorted(strings.Fields(h.Notes())), sorted(want))
	equal(t, "more results", h.Depth(h.Results), 0)
	equal(t, "no publish failed", strings.Contains(w.Scrape(), `depot_queue_errors_total{call="publish"} 0`), false)
}

// failEntries passes on a batch without its unlucky entries, and reports those as failed.
func failEntries(t *testing.T, w http.ResponseWriter, r *http.Request, emulator http.Handler, unlucky func() bool) {
	var batch struct {
		URL     string `json:"QueueUrl"`
		Entries []map[string]jsontext.Value
	}
	equal(t, "reading the batch", json.Unmarshal(peek(r), &batch), nil)
	var failed []string
	batch.Entries = slices.DeleteFunc(batch.Entries, func(entry map[string]jsontext.Value) bool {
		fails := unlucky()
		if fails {
			failed = append(failed, fmt.Sprintf(`{"Id":%s,"Code":"InternalError","SenderFault":false}`, entry["Id"]))
		}
		return fails
	})
	rest, _ := json.Marshal(batch)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(rest)), int64(len(rest))
	emulator.ServeHTTP(httptest.NewRecorder(), r)
	_, _ = fmt.Fprintf(w, `{"Successful":[],"Failed":[%s]}`, strings.Join(failed, ","))
}

func peek(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}
