package worker_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/workertest"
	"github.com/depot/depot/worker"
)

const upsertItem = `{"id":"item","dataset":"shop","actions":[{"operation":"UPSERT","target":"p.Item","data":[{"id":"a"}]}]}`

func inSNS(id, body string) string {
	text, _ := json.Marshal(map[string]string{"Type": "Notification", "MessageId": id, "TopicArn": "arn:aws:sns:us-east-1:1:t", "Message": body})
	return string(text)
}

func TestRequestsTakeEffectOnce(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	w := h.Start(nil)

	h.Send(workertest.Append("a", `,"context":1`))
	message := h.Take(h.Results)
	equal(t, "status attribute", *message.MessageAttributes["status"].StringValue, "SUCCEEDED")
	equal(t, "dataset attribute", *message.MessageAttributes["dataset"].StringValue, "shop")

	h.Send(workertest.Append("a", `,"context":2`))
	again := h.Result()
	equal(t, "replayed", again.Replayed, true)
	equal(t, "context", string(again.Context), "2")

	nameless := strings.Replace(workertest.Append("b", ""), `"id":"b",`, "", 1)
	sent := h.Send(nameless)
	equal(t, "id", h.Result().ID, sent)
	for _, replayed := range []bool{false, true} {
		h.Send(inSNS("from-sns", nameless))
		result := h.Result()
		equal(t, "id", result.ID, "from-sns")
		equal(t, "replayed", result.Replayed, replayed)
	}

	h.AwaitEmpty()
	equal(t, "rows", h.Notes(), "a b b")
	w.AwaitMetric(`depot_transactions_total{dataset="shop",status="SUCCEEDED"} 3`)
	w.AwaitMetric(`depot_in_flight 0`)
}

func TestNonsenseFailsAlone(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	w := h.Start(nil)
	bodies := []string{
		"not JSON", "[]", "null", `{"Records":[]}`, inSNS("\x01", "not JSON"), strings.Repeat("[", 50_000),
		`{"id":"` + strings.Repeat("x", 262_000) + `"}`,
		`{"id":"\u0001\ufffe","dataset":"\uffff\u0000","context":"\ufffe"}`,
		`{"Records":[{"eventSource":"aws:s3","eventVersion":"3.0"}]}`,
		`{"dataset":"shop","actions":[{"operation":"UPSERT","target":"p.Item","data":[{"id":"row-value"},{"id":"row-value"}]}]}`,
	}
	for _, body := range bodies {
		h.Send(body)
		result := h.Take(h.Results)
		equal(t, "status", *result.MessageAttributes["status"].StringValue, "FAILED")
		if text := *result.Body; len(text) > 262_144 || strings.ContainsAny(text, "\x00\x01\ufffe\uffff") {
			t.Errorf("SQS would refuse the result of %.40q", body)
		}
		equal(t, "the dead letter is the message", *h.Take(h.DeadLetters).Body == body, true)
	}
	h.Send(upsertItem)
	equal(t, "status", h.Result().Status, txn.Succeeded)
	h.AwaitEmpty()
	equal(t, "a row's value is logged", strings.Contains(w.Logged()+w.Scrape(), "row-value"), false)
}

func TestRedriveKeepsTheID(t *testing.T) {
	t.Parallel()
	for _, fifo := range []bool{false, true} {
		t.Run(fmt.Sprint("FIFO=", fifo), func(t *testing.T) {
			t.Parallel()
			h := workertest.New(t, workertest.Options{FIFO: fifo})
			h.Start(nil)
			queues, err := queue.Open(t.Context(), h.Through(nil), h.Config.Queue)
			equal(t, "open", err, nil)
			redrive := func() (moved int) {
				h.AwaitEmpty()
				equal(t, "redrive", queues.Redrive(t.Context(), math.MaxInt, func() { moved++ }), nil)
				return moved
			}

			id := h.Send(`{"dataset":"shop","actions":[{"operation":"INSERT_RECORD","target":"p.Log","format":"JSON","locationUri":"s3://` + h.Bucket + `/late.json"}]}`)
			equal(t, "code", h.Result().Error.Code, txn.NoInput)
			equal(t, "moved while it still fails", redrive(), 1)
			equal(t, "id", h.Result().ID, id)

			h.Put(h.Bucket, "late.json", `{"note":"late"}`)
			equal(t, "moved", redrive(), 1)
			result := h.Result()
			equal(t, "id", result.ID, id)
			equal(t, "status", result.Status, txn.Succeeded)
			equal(t, "dead letters", h.Depth(h.DeadLetters), 0)
		})
	}
}

func TestSlowTableKeepsItsLeasesAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	const lease, waiting = 3 * time.Second, 30
	h := workertest.New(t, workertest.Options{Visibility: lease, MaxReceives: 1})
	h.Config.Worker.Concurrency = 2
	release := h.Block()
	for i := range waiting {
		h.Send(workertest.Append(fmt.Sprint(i), ""))
	}
	h.Send(upsertItem)
	h.Start(nil)
	equal(t, "first result", h.Result().ID, "item")

	time.Sleep(lease * 3 / 2)
	h.Start(nil) // Its first poll would move a message whose lease had run out to the dead letters.
	release()
	for range waiting {
		equal(t, "replayed", h.Result().Replayed, false)
	}
	h.AwaitEmpty()
	equal(t, "dead letters", h.Depth(h.DeadLetters), 0)
	equal(t, "rows", len(strings.Fields(h.Notes())), waiting)
}

func TestBusyWorkerLeavesMessagesToOthers(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	h.Config.Worker.Concurrency = 1
	release := h.Block()
	defer release()
	h.Send(workertest.Append("slow", ""))
	h.Send(upsertItem)
	h.Start(nil)
	h.AwaitBlocked()
	h.Start(nil)
	equal(t, "first result", h.Result().ID, "item")
}

func TestFIFOGroupRunsInOrderPastAFailure(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{FIFO: true})
	release := h.Block()
	h.Send(workertest.Append("first", ""))
	h.Send(`{"id":"bad"}`)
	h.Send(upsertItem)
	h.Send(workertest.Append("last", ""))
	h.Start(nil)
	h.AwaitBlocked()
	release()
	for _, id := range []string{"first", "bad", "item", "last"} {
		equal(t, "next result", h.Result().ID, id)
	}
	equal(t, "dead letter", *h.Take(h.DeadLetters).Body, `{"id":"bad"}`)
}

func TestFIFOMessageDoesNotPassOneThatWasReleased(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{FIFO: true})
	replaced := h.Config.Datasets
	h.Deploy(workertest.Schemas + "p.New: {properties: {n: integer}}")
	h.Send(workertest.Append("first", ""))
	h.Send(`{"id":"second"}`) // Any worker can refuse this one.
	h.Config.Datasets = replaced
	old := h.Start(nil)
	old.AwaitMetric("depot_message_age_seconds_count 2")
	old.AwaitMetric("depot_in_flight 0")
	equal(t, "results", h.Depth(h.Results), 0)
	equal(t, "requests", h.Depth(h.Requests), 2)
}

func TestStopFinishesTheRunningAndReleasesTheWaiting(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{MaxReceives: 1})
	release := h.Block()
	first := h.Start(nil)
	h.Send(workertest.Append("running", ""))
	h.AwaitBlocked()
	waiting := h.Send(strings.Replace(workertest.Append("waiting", ""), `"id":"waiting",`, "", 1))
	first.AwaitMetric("depot_in_flight 2")

	go first.Stop()
	first.AwaitMetric("depot_in_flight 1")
	equal(t, "ready", first.Ready() == nil, false)
	release()
	first.Stop()
	equal(t, "result", h.Result().ID, "running")

	// It had no receives left, and still it is not a dead letter.
	h.Start(nil)
	equal(t, "result", h.Result().ID, waiting)
	equal(t, "rows", h.Notes(), "running waiting")
}

func TestStopRollsBackWhatOutlastsTheGrace(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	h.Config.Worker.ShutdownGrace = catalog.Duration{Duration: 50 * time.Millisecond}
	release := h.Block()
	first := h.Start(nil)
	h.Send(workertest.Append("slow", ""))
	h.AwaitBlocked()
	first.Stop()
	release()
	equal(t, "results", h.Depth(h.Results), 0)

	h.Start(nil)
	result := h.Result()
	equal(t, "status", result.Status, txn.Succeeded)
	equal(t, "replayed", result.Replayed, false)
	equal(t, "rows", h.Notes(), "slow")
}

func TestSupersededWorkerStopsPolling(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{MaxReceives: 2})
	old := h.Start(nil)
	h.Deploy(workertest.Schemas + "p.New: {properties: {n: integer}}")
	h.Send(workertest.Append("a", ""))
	old.AwaitMetric("depot_message_age_seconds_count 1")
	old.AwaitMetric("depot_in_flight 0")
	equal(t, "reason", fmt.Sprint(old.Ready()), "a newer package has been deployed")
	equal(t, "rows", h.Notes(), "")

	newer := h.Start(nil)
	equal(t, "status", h.Result().Status, txn.Succeeded)
	old.AwaitMetric("depot_message_age_seconds_count 1")
	newer.Stop()

	h.Deploy(workertest.Schemas)
	h.Send(workertest.Append("b", ""))
	equal(t, "after the rollback", h.Result().ID, "b")
	equal(t, "ready", old.Ready(), nil)
}

func TestMissingQueueFailsTheStart(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	options := h.Start(nil).Options
	h.Config.Queue.ResultsURL += "-misspelt"
	options.Catalog = h.Catalog()
	if err := worker.New(options).Run(t.Context()); !strings.Contains(fmt.Sprint(err), "-misspelt does not exist") {
		t.Errorf("got %v", err)
	}
}
