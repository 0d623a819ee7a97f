package check

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/awstest"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/workertest"
	"github.com/depot/depot/worker/runner"
)

func TestMain(m *testing.M) { harness.Main(m) }

// problems is a line for each finding that is not OK.
func problems(t *testing.T, h *workertest.Harness, hook workertest.Hook) (lines string) {
	c, config := h.Catalog(), h.Through(hook)
	load := func(context.Context) (aws.Config, error) { return config, nil }
	checker := Checker{c, h.Runner(c, runner.Options{}), storage.New(load), load}
	for _, f := range append(checker.Offline(), checker.Online(t.Context())...) {
		if f.Status != OK {
			lines += fmt.Sprintf("%s: %s: %s\n", f.Status, f.Kind, f.Detail)
		}
	}
	return lines
}

func TestSoundSetupPassesAndIsLeftAsItWas(t *testing.T) {
	h := workertest.New(t, workertest.Options{})
	h.Put(h.Bucket, "a.json", "{}")
	h.Send("waiting")
	if got := problems(t, h, nil); got != "" {
		t.Error(got)
	}
	if keys, others := h.Keys(h.Bucket), h.Depth(h.Results)+h.Depth(h.DeadLetters); len(keys) != 1 || others != 0 {
		t.Errorf("the bucket has %v, and %d messages were sent", keys, others)
	}
	if body := *h.Take(h.Requests).Body; body != "waiting" || h.Depth(h.Requests) != 0 {
		t.Errorf("the queue had %q", body)
	}
}

func TestEachMissingPermissionIsNamed(t *testing.T) {
	h := workertest.New(t, workertest.Options{})
	h.Put(h.Bucket, "a.json", "{}")
	for denied, want := range map[string]string{
		"GetQueueAttributes":           "sqs:GetQueueAttributes",
		"ReceiveMessage":               "sqs:ReceiveMessage",
		"SendMessageBatch":             "sqs:SendMessage",
		"DeleteMessageBatch":           "sqs:DeleteMessage",
		"ChangeMessageVisibilityBatch": "sqs:ChangeMessageVisibility",
		"SendTaskFailure":              "states:SendTaskFailure",
		"list-type=2":                  "s3:ListBucket",
		"x-id=GetObject":               "s3:GetObject",
		"x-id=PutObject":               "s3:PutObject",
		"delete":                       "s3:DeleteObject",
	} {
		got := problems(t, h, func(call string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
			switch {
			case call == denied:
				workertest.Refuse(w, http.StatusForbidden, "AccessDeniedException", "")
			case strings.Contains(r.URL.RawQuery, denied):
				awstest.RefuseS3(w, http.StatusForbidden, "AccessDenied")
			default:
				emulator.ServeHTTP(w, r)
			}
		})
		if !strings.Contains(got, "needs "+want) || strings.Contains(got, "failed") == strings.HasPrefix(want, "states:") {
			t.Errorf("without %s:\n%s", want, got)
		}
	}
}

func TestAPrefixIsListedOnlyIfItsTriggerReconciles(t *testing.T) {
	h := workertest.New(t, workertest.Options{})
	trigger := func(prefix string, format txn.Format, reconcile *catalog.Duration) catalog.Trigger {
		return catalog.Trigger{Name: prefix, Bucket: h.Bucket, Prefix: prefix, Dataset: "shop", Reconcile: reconcile,
			Actions: []txn.Action{{Operation: txn.Merge, Target: "p.Item", Format: format}}}
	}
	h.Config.Triggers = []catalog.Trigger{
		trigger("open/", txn.CSV, nil),
		trigger("closed/on-", txn.CSV, nil),
		trigger("closed/dms", txn.DMS, nil),
		trigger("closed/off/", txn.CSV, &catalog.Duration{}),
	}
	got := problems(t, h, func(_ string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if strings.HasPrefix(r.URL.Query().Get("prefix"), "closed/") {
			awstest.RefuseS3(w, http.StatusForbidden, "AccessDenied")
			return
		}
		emulator.ServeHTTP(w, r)
	})
	for want, times := range map[string]int{
		"failed: trigger prefix": 2, "needs s3:ListBucket": 2, "set reconcile: 0s": 2, "/closed/on-,": 1, "/closed/dms/,": 1,
	} {
		if strings.Count(got, want) != times {
			t.Errorf("%q is not %d times in:\n%s", want, times, got)
		}
	}
}

func TestArchivedObjectsAreSkipped(t *testing.T) {
	h := workertest.New(t, workertest.Options{})
	for _, key := range []string{"a-glacier", "b-tiered", "c-live"} {
		h.Put(h.Bucket, key, "{}")
	}
	got := problems(t, h, func(_ string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		switch {
		case r.URL.Query().Has("list-type"):
			reply := httptest.NewRecorder()
			emulator.ServeHTTP(reply, r)
			_, _ = fmt.Fprint(w, regexp.MustCompile(`(a-glacier</Key>.*?<StorageClass>)\w+`).ReplaceAllString(reply.Body.String(), "${1}GLACIER"))
		case strings.HasSuffix(r.URL.Path, "a-glacier"), strings.HasSuffix(r.URL.Path, "c-live"):
			awstest.RefuseS3(w, http.StatusForbidden, "AccessDenied")
		case strings.HasSuffix(r.URL.Path, "b-tiered"):
			awstest.RefuseS3(w, http.StatusForbidden, "InvalidObjectState")
		default:
			emulator.ServeHTTP(w, r)
		}
	})
	if !strings.Contains(got, "c-live") || strings.Contains(got, "a-glacier") || strings.Contains(got, "b-tiered") {
		t.Errorf("only the live object should be reported:\n%s", got)
	}
}

func TestCheckAndWorkerWarnOfSettingsThatLoseMessages(t *testing.T) {
	h := workertest.New(t, workertest.Options{})
	h.Config.Queue.URL = h.Queue(map[string]string{"MessageRetentionPeriod": "3600"}).URL
	got, worker := problems(t, h, nil), h.Start(nil)
	h.Await("the worker", func() bool { return strings.Contains(worker.Logged(), "worker started") })
	for _, want := range []string{"There is no dead-letter queue", "after 1h0m0s"} {
		if !strings.Contains(got, want) || !strings.Contains(worker.Logged(), want) || strings.Contains(got, "failed") {
			t.Errorf("%q is not a warning in both:\n%s\n%s", want, got, worker.Logged())
		}
	}
}

func TestEachMissingResourceIsNamed(t *testing.T) {
	h := workertest.New(t, workertest.Options{})
	h.Config.Queue.ResultsURL += "-gone"
	h.Config.Datasets[0].SQLName = "elsewhere"
	h.Config.Executors["other"] = &catalog.Executor{Type: catalog.Postgres, DSN: catalog.Secret(strings.Replace(h.DSN, "/test_", "/gone_", 1))}
	h.Config.Locations["other"] = catalog.LocationConfig{Type: catalog.Postgres, DataLocations: []string{"s3://no-bucket/"}}
	h.Config.Triggers = []catalog.Trigger{
		{Name: "outside", Bucket: "other", Dataset: "shop", Actions: []txn.Action{{Operation: txn.Upsert, Target: "p.Item", Format: txn.CSV}}},
		{Name: "formless", Bucket: h.Bucket, Dataset: "shop", Actions: []txn.Action{{Operation: txn.Upsert, Target: "p.Item"}}},
	}
	got := problems(t, h, nil)
	for _, want := range []string{"-gone does not exist", "run depot deploy", `"gone_`, `no bucket named "no-bucket"`, "outside the dataLocations", "Format is required"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}
