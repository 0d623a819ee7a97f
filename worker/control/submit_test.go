package control_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/workertest"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

func TestMain(m *testing.M) { harness.Main(m) }

func sendAndWait(t *testing.T, h *workertest.Harness, body string) (txn.Result, error) {
	c := h.Catalog()
	s := control.Sender{Catalog: c, Runner: h.Runner(c, runner.Options{}), Queue: queue.New(h.Through(nil), h.Requests.URL), Log: slog.New(slog.DiscardHandler)}
	request, err := s.Prepare([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return s.SendAndWait(t.Context(), request, "", func(txn.Result) {})
}

func summary(r txn.Result) string {
	if r.Error != nil {
		return fmt.Sprint(r.Status, " ", r.Error.Code)
	}
	return fmt.Sprint(r.Status, " replayed=", r.Replayed, " actions=", len(r.ActionResults), " ", string(r.Context))
}

func TestWaitingGivesWhatTheWorkerPublishes(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{FIFO: true})
	h.Start(nil)
	load := `{"id":"a","dataset":"shop","actions":[{"operation":"INSERT_RECORD","target":"p.Log","format":"JSON","locationUri":"s3://` + h.Bucket + `/a.json"}]`
	for _, step := range []struct{ file, request, want string }{
		{"{", load + "}", "FAILED INVALID_FILE"},
		{`{"note":"fixed"}`, load + `,"context":1}`, "SUCCEEDED replayed=false actions=0 1"},
		{"{", load + `,"context":2,"includeActionResults":true}`, "SUCCEEDED replayed=true actions=1 2"},
		{"{", workertest.Append("a", ""), "FAILED ID_CONFLICT"},
	} {
		h.Put(h.Bucket, "a.json", step.file)
		got, err := sendAndWait(t, h, step.request)
		if published := h.Result(); err != nil || summary(got) != step.want || summary(published) != step.want {
			t.Errorf("got %s (%v), published %s, want %s", summary(got), err, summary(published), step.want)
		}
	}
}

func TestRowsReachTheTableAsWritten(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	h.Start(nil)
	rows := `[{"note":12345678901234567890.10},{"note":"\ufffe"}]`
	if _, err := sendAndWait(t, h, `{"dataset":"shop","actions":[{"operation":"insert_record","target":"p.Log","data":`+rows+`}]}`); err != nil {
		t.Fatal(err)
	}
	if notes := h.Notes(); !strings.Contains(notes, "12345678901234567890.10") || !strings.Contains(notes, "\ufffe") {
		t.Errorf("the rows are %q", notes)
	}
}

func TestWaitingForADatasetThatIsNotDeployedFailsAtOnce(t *testing.T) {
	t.Parallel()
	h := workertest.New(t, workertest.Options{})
	h.Config.Datasets[0].SQLName = "elsewhere"
	_, err := sendAndWait(t, h, workertest.Append("a", ""))
	if failure, ok := errors.AsType[*txn.Error](err); !ok || failure.Code != txn.NotDeployed || h.Depth(h.Requests) != 0 {
		t.Errorf("got %v", err)
	}
}
