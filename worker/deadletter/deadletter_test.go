package deadletter_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/workertest"
	"github.com/depot/depot/worker/deadletter"
	"github.com/depot/depot/worker/runner"
)

func TestMain(m *testing.M) { harness.Main(m) }

type fixture struct {
	*workertest.Harness
	t      *testing.T
	queues queue.Set
	runner *runner.Runner
}

func open(t *testing.T, h *workertest.Harness) fixture {
	queues, err := queue.Open(t.Context(), h.Emulator.Config, h.Config.Queue)
	f := fixture{h, t, queues, h.Runner(h.Catalog(), runner.Options{})}
	f.expect(err, nil)
	return f
}

func (f fixture) expect(got, want any) {
	f.t.Helper()
	if got != want {
		f.t.Fatalf("got %v, want %v", got, want)
	}
}

func (f fixture) refused(err error, want string) {
	f.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		f.t.Fatalf("got %v, want %q", err, want)
	}
}

func (f fixture) in(dataset string) deadletter.Queue {
	return deadletter.New(f.queues, f.runner, dataset)
}

func (f fixture) add(dataset string, ids ...string) {
	for _, id := range ids {
		body := fmt.Sprintf(`{"id":%q,"dataset":%q,"actions":[{"operation":"UPSERT","target":"p.Item","data":[{"id":"a"}]}]}`, id, dataset)
		f.expect(f.queues.DeadLetters.Send(f.t.Context(), queue.Outgoing{Body: body, Group: dataset, Deduplication: dataset + id}), nil)
	}
}

func (f fixture) list() deadletter.Listing {
	f.t.Helper()
	listing, err := f.in("").List(f.t.Context())
	f.expect(err, nil)
	return listing
}

// redriven takes the ids off the request queue.
func (f fixture) redriven() string {
	var ids []string
	for {
		messages, err := f.queues.Requests.Receive(f.t.Context(), queue.MaxBatch, 0, time.Minute)
		f.expect(err, nil)
		if len(messages) == 0 {
			return strings.Join(ids, " ")
		}
		for _, message := range messages {
			request, _ := txn.Parse([]byte(message.Body))
			ids = append(ids, request.ID)
			f.expect(f.queues.Requests.Delete(f.t.Context(), message.Receipt), nil)
		}
	}
}

func TestAnIDInTwoDatasetsNeedsAChoice(t *testing.T) {
	t.Parallel()
	f, ctx := open(t, workertest.New(t, workertest.Options{})), t.Context()
	f.add("shop", "same", "own")
	f.add("other", "same")
	err := f.in("").Move(ctx, []string{"same", "own", "own", "typo"}, func() {})
	f.refused(err, `different dead letters have the id "same"`)
	f.refused(err, `no dead letter has the id "typo"`)
	f.expect(f.redriven(), "own")
	_, err = f.in("").Drop(ctx, "same")
	f.refused(err, "--dataset")
	dropped, err := f.in("shop").Drop(ctx, "same")
	f.expect(err, nil)
	f.expect(dropped, 1)
	left := f.list().Letters
	f.expect(len(left), 1)
	f.expect(left[0].Dataset, "other")
	f.expect(left[0].Error.Code, txn.DatasetNotFound)
	f.expect(f.redriven(), "")
}

func TestEventsAndUnreadableMessagesAreListedAndAddressable(t *testing.T) {
	t.Parallel()
	h, ctx := workertest.New(t, workertest.Options{}), t.Context()
	h.Config.Triggers = []catalog.Trigger{{Name: "items", Bucket: h.Bucket, Dataset: "shop", Reconcile: &catalog.Duration{},
		Actions: []txn.Action{{Operation: txn.Upsert, Target: "p.Item", Format: txn.JSON}}}}
	f := open(t, h)
	uri := h.Put(h.Bucket, "a.json", `{"name":"no id"}`)
	record := fmt.Sprintf(`{"eventSource":"aws:s3","eventName":"ObjectCreated:Put","s3":{"bucket":{"name":%q},"object":{"key":"a.json"}}}`, h.Bucket)
	h.Start(nil)
	h.Send(`{"Records":[` + record + `]}`)
	event := h.Result()
	h.Send("not JSON")
	junk := h.Result()
	h.AwaitEmpty()

	letters := f.list().Letters
	f.expect(f.in("").Explain(ctx, letters), nil)
	f.expect(len(letters), 2)
	for _, letter := range letters {
		want := junk
		if letter.Trigger != "" {
			want = event
			f.expect(letter.Dataset+" "+strings.Join(letter.Files, " "), "shop "+uri)
		}
		f.expect(letter.ID, want.ID)
		f.expect(letter.Error.Message, want.Error.Message)
		dropped, err := f.in("").Drop(ctx, letter.ID)
		f.expect(err, nil)
		f.expect(dropped, 1)
	}

	two := `{"Records":[` + record + "," + strings.Replace(record, "a.json", "b.json", 1) + `]}`
	f.expect(f.queues.DeadLetters.Send(ctx, queue.Outgoing{Body: two}), nil)
	_, err := f.in("").Drop(ctx, event.ID)
	f.refused(err, "1 more files")
	f.expect(h.Depth(h.DeadLetters), 1)
}

func TestListingUsesUpNoLastReceive(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	beyond := h.Queue(nil)
	h.Config.Queue.DeadLetterURL = h.Queue(map[string]string{"RedrivePolicy": `{"deadLetterTargetArn":"` + beyond.ARN + `","maxReceiveCount":2}`}).URL
	f := open(t, h)
	f.add("shop", "a")
	first := f.list().Letters[0]
	for range 3 {
		letters := f.list().Letters
		f.expect(len(letters), 1)
		f.expect(letters[0].MessageID, first.MessageID)
	}
	f.expect(f.in("").Move(t.Context(), []string{first.MessageID}, func() {}), nil)
	f.expect(f.redriven(), "a")
	f.expect(h.Depth(beyond), 0)
}

// The emulator, unlike SQS, shuffles the messages that are released. So each order is checked on a first look.
func TestFIFOKeepsOrder(t *testing.T) {
	t.Parallel()
	f, ctx := open(t, workertest.New(t, workertest.Options{FIFO: true})), t.Context()
	const many = "a b c d e f g h i j k l m"
	f.add("shop", strings.Fields(many)...)
	f.add("other", "z")
	unseen, err := f.in("shop").MoveAll(ctx, math.MaxInt, func() {})
	f.expect(err, nil)
	f.expect(unseen, 0)
	f.expect(f.redriven(), many)
	f.add("shop", "n", "o", "p")
	f.expect(f.in("").Move(ctx, []string{"p", "n"}, func() {}), nil)
	f.expect(f.redriven(), "n p")
	f.expect(f.Depth(f.DeadLetters), 2)
}

func TestFIFOReportsWhatIsOutOfReach(t *testing.T) {
	t.Parallel()
	filled := func() fixture {
		f := open(t, workertest.New(t, workertest.Options{FIFO: true}))
		f.add("shop", strings.Fields("a b c d e f g h i j k l m")...)
		f.add("other", "z")
		return f
	}
	listing := filled().list()
	f, ctx := filled(), t.Context() // a new queue, since the emulator has shuffled the one that was listed
	f.expect(len(listing.Letters), 11)
	f.expect(listing.Unseen, 3)
	f.refused(f.in("").Move(ctx, []string{"m", "d"}, func() {}), "first ten of each group")
	f.expect(f.redriven(), "d")

	f.Config.Queue.DeadLetterURL = f.Requests.URL // a FIFO queue with a redrive policy
	_, err := open(t, f.Harness).in("").List(ctx)
	f.refused(err, "last receive")
}
