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
	rig := workertest.New(t, workertest.Options{})
	w := rig.Start(nil)

	rig.Send(workertest.Append("a", `,"context":1`))
	message := rig.Take(rig.Results)
	equal(t, "status attribute", *message.MessageAttributes["status"].StringValue, "SUCCEEDED")
	equal(t, "dataset attribute", *message.MessageAttributes["dataset"].StringValue, "shop")

	rig.Send(workertest.Append("a", `,"context":2`))
	again := rig.Result()
	equal(t, "replayed", again.Replayed, true)
	equal(t, "context", string(again.Context), "2")

	nameless := strings.Replace(workertest.Append("b", ""), `"id":"b",`, "", 1)
	sent := rig.Send(nameless)
	equal(t, "id", rig.Result().ID, sent)
	for _, replayed := range []bool{false, true} {
		rig.Send(inSNS("from-sns", nameless))
		result := rig.Result()
		equal(t, "id", result.ID, "from-sns")
		equal(t, "replayed", result.Replayed, replayed)
	}

	rig.AwaitEmpty()
	equal(t, "rows", rig.Notes(), "a b b")
	w.AwaitMetric(`depot_transactions_total{dataset="shop",status="SUCCEEDED"} 3`)
	w.AwaitMetric(`depot_in_flight 0`)
}

func TestNonsenseFailsAlone(t *testing.T) {
	t.Parallel()
	rig := workertest.New(t, workertest.Options{})
	w := rig.Start(nil)
	bodies := []string{
		"not JSON", "[]", "null", `{"Records":[]}`, inSNS("\x01", "not JSON"), strings.Repeat("[", 50_000),
		`{"id":"` + strings.Repeat("x", 262_000) + `"}`,
		`{"id":"\u0001\ufffe","dataset":"\uffff\u0000","context":"\ufffe"}`,
		`{"Records":[{"eventSource":"aws:s3","eventVersion":"3.0"}]}`,
		`{"dataset":"shop","actions":[{"operation":"UPSERT","target":"p.Item","data":[{"id":"row-value"},{"id":"row-value"}]}]}`,
	}
	for _, body := range bodies {
		rig.Send(body)
		result := rig.Take(rig.Results)
		equal(t, "status", *result.MessageAttributes["status"].StringValue, "FAILED")
		if text := *result.Body; len(text) > 262_144 || strings.ContainsAny(text, "\x00\x01\ufffe\uffff") {
			t.Errorf("SQS would refuse the result of %.40q", body)
		}
		equal(t, "the dead letter is the message", *rig.Take(rig.DeadLetters).Body == body, true)
	}
	rig.Send(upsertItem)
	equal(t, "status", rig.Result().Status, txn.Succeeded)
	rig.AwaitEmpty()
	equal(t, "a row's value is logged", strings.Contains(w.Logged()+w.Scrape(), "row-value"), false)
}

func TestRedriveKeepsTheID(t *testing.T) {
	t.Parallel()
	for _, fifo := range []bool{false, true} {
		t.Run(fmt.Sprint("FIFO=", fifo), func(t *testing.T) {
			t.Parallel()
			rig := workertest.New(t, workertest.Options{FIFO: fifo})
			rig.Start(nil)
			queues, err := queue.Open(t.Context(), rig.Through(nil), rig.Config.Queue)
			equal(t, "open", err, nil)
			redrive := func() (moved int) {
				rig.AwaitEmpty()
				equal(t, "redrive", queues.Redrive(t.Context(), math.MaxInt, func() { moved++ }), nil)
				return moved
			}

			id := rig.Send(`{"dataset":"shop","actions":[{"operation":"INSERT_RECORD","target":"p.Log","format":"JSON","locationUri":"s3://` + rig.Bucket + `/late.json"}]}`)
			equal(t, "code", rig.Result().Error.Code, txn.NoInput)
			equal(t, "moved while it still fails", redrive(), 1)
			equal(t, "id", rig.Result().ID, id)

			rig.Put(rig.Bucket, "late.json", `{"note":"late"}`)
			equal(t, "moved", redrive(), 1)
			result := rig.Result()
			equal(t, "id", result.ID, id)
			equal(t, "status", result.Status, txn.Succeeded)
			equal(t, "dead letters", rig.Depth(rig.DeadLetters), 0)
		})
	}
}

func TestSlowTableKeepsItsLeasesAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	const lease, waiting = 3 * time.Second, 30
	rig := workertest.New(t, workertest.Options{Visibility: lease, MaxReceives: 1})
	rig.Config.Worker.Concurrency = 2
	release := rig.Block()
	for i := range waiting {
		rig.Send(workertest.Append(fmt.Sprint(i), ""))
	}
	rig.Send(upsertItem)
	rig.Start(nil)
	equal(t, "first result", rig.Result().ID, "item")

	time.Sleep(lease * 3 / 2)
	rig.Start(nil) // Its first poll would move a message whose lease had run out to the dead letters.
	release()
	for range waiting {
		equal(t, "replayed", rig.Result().Replayed, false)
	}
	rig.AwaitEmpty()
	equal(t, "dead letters", rig.Depth(rig.DeadLetters), 0)
	equal(t, "rows", len(strings.Fields(rig.Notes())), waiting)
}

func TestBusyWorkerLeavesMessagesToOthers(t *testing.T) {
	t.Parallel()
	rig := workertest.New(t, workertest.Options{})
	rig.Config.Worker.Concurrency = 1
	release := rig.Block()
	defer release()
	rig.Send(workertest.Append("slow", ""))
	rig.Send(upsertItem)
	rig.Start(nil)
	rig.AwaitBlocked()
	rig.Start(nil)
	equal(t, "first result", rig.Result().ID, "item")
}

func TestFIFOGroupRunsInOrderPastAFailure(t *testing.T) {
	t.Parallel()
	rig := workertest.New(t, workertest.Options{FIFO: true})
	release := rig.Block()
	rig.Send(workertest.Append("first", ""))
	rig.Send(`{"id":"bad"}`)
	rig.Send(upsertItem)
	rig.Send(workertest.Append("last", ""))
	rig.Start(nil)
	rig.AwaitBlocked()
	release()
	for _, id := range []string{"first", "bad", "item", "last"} {
		equal(t, "next result", rig.Result().ID, id)
	}
	equal(t, "dead letter", *rig.Take(rig.DeadLetters).Body, `{"id":"bad"}`)
}

func TestFIFOMessageDoesNotPassOneThatWasReleased(t *testing.T) {
	t.Parallel()
	rig := workertest.New(t, workertest.Options{FIFO: true})
	replaced := rig.Config.Datasets
	rig.Deploy(workertest.Schemas + "p.New: {properties: {n: integer}}")
	rig.Send(workertest.Append("first", ""))
	rig.Send(`{"id":"second"}`) // Any worker can refuse this one.
	rig.Config.Datasets = replaced
	old := rig.Start(nil)
	old.AwaitMetric("depot_message_age_seconds_count 2")
	old.AwaitMetric("depot_in_flight 0")
	equal(t, "results", rig.Depth(rig.Results), 0)
	equal(t, "requests", rig.Depth(rig.Requests), 2)
}

func TestStopFinishesTheRunningAndReleasesTheWaiting(t *testing.T) {
	t.Parallel()
	rig := workertest.New(t, workertest.Options{MaxReceives: 1})
	release := rig.Block()
	first := rig.Start(nil)
	rig.Send(workertest.Append("running", ""))
	rig.AwaitBlocked()
	waiting := rig.Send(strings.Replace(workertest.Append("waiting", ""), `"id":"waiting",`, "", 1))
	first.AwaitMetric("depot_in_flight 2")

	go first.Stop()
	first.AwaitMetric("depot_in_flight 1")
	equal(t, "ready", first.Ready() == nil, false)
	release()
	first.Stop()
	equal(t, "result", rig.Result().ID, "running")

	// It had no receives left, and still it is not a dead letter.
	rig.Start(nil)
	equal(t, "result", rig.Result().ID, waiting)
	equal(t, "rows", rig.Notes(), "running waiting")
}

func TestStopRollsBackWhatOutlastsTheGrace(t *testing.T) {
	t.Parallel()
	rig := workertest.New(t, workertest.Options{})
	rig.Config.Worker.ShutdownGrace = catalog.Duration{Duration: 50 * time.Millisecond}
	release := rig.Block()
	first := rig.Start(nil)
	rig.Send(workertest.Append("slow", ""))
	rig.AwaitBlocked()
	first.Stop()
	release()
	equal(t, "results", rig.Depth(rig.Results), 0)

	rig.Start(nil)
	result := rig.Result()
	equal(t, "status", result.Status, txn.Succeeded)
	equal(t, "replayed", result.Replayed, false)
	equal(t, "rows", rig.Notes(), "slow")
}

func TestSupersededWorkerStopsPolling(t *testing.T) {
	t.Parallel()
	rig := workertest.New(t, workertest.Options{MaxReceives: 2})
	old := rig.Start(nil)
	rig.Deploy(workertest.Schemas + "p.New: {properties: {n: integer}}")
	rig.Send(workertest.Append("a", ""))
	old.AwaitMetric("depot_message_age_seconds_count 1")
	old.AwaitMetric("depot_in_flight 0")
	equal(t, "reason", fmt.Sprint(old.Ready()), "a newer package has been deployed")
	equal(t, "rows", rig.Notes(), "")

	newer := rig.Start(nil)
	equal(t, "status", rig.Result().Status, txn.Succeeded)
	old.AwaitMetric("depot_message_age_seconds_count 1")
	newer.Stop()

	rig.Deploy(workertest.Schemas)
	rig.Send(workertest.Append("b", ""))
	equal(t, "after the rollback", rig.Result().ID, "b")
	equal(t, "ready", old.Ready(), nil)
}

func TestMissingQueueFailsTheStart(t *testing.T) {
	t.Parallel()
	rig := workertest.New(t, workertest.Options{})
	options := rig.Start(nil).Options
	rig.Config.Queue.ResultsURL += "-misspelt"
	options.Catalog = rig.Catalog()
	if err := worker.New(options).Run(t.Context()); !strings.Contains(fmt.Sprint(err), "-misspelt does not exist") {
		t.Errorf("got %v", err)
	}
}
