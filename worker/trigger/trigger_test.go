package trigger

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/runner"
)

const (
	direct = `{"Records":[{"eventVersion":"2.3","eventSource":"aws:s3","eventName":"ObjectCreated:Copy","eventTime":"2026-01-01T00:00:00.000Z",
		"s3":{"bucket":{"name":"in"},"object":{"key":"a+b%2Bc%2520%C3%A9","size":1,"eTag":"e","versionId":"v","sequencer":"0A"}}}]}`
	bridged = `{"version":"0","source":"aws.s3","detail-type":"Object Created","time":"2026-01-01T00:00:00Z",
		"detail":{"version":"0","bucket":{"name":"in"},"object":{"key":"a b+c%20é","size":1,"etag":"e","version-id":"v","sequencer":"0A"}}}`
)

var newYear = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func TestParse(t *testing.T) {
	created := []Event{{Created, "in", "a b+c%20é", "v", "e", "0A", newYear}}
	for body, want := range map[string][]Event{
		direct: created, bridged: created,
		`{"Event":"s3:TestEvent","Service":"Amazon S3"}`:                               {{Kind: Test}},
		`{"source":"aws.s3","detail-type":"Object Deleted"}`:                           {{Kind: Other}},
		`{"Records":[{"eventSource":"aws:s3","eventName":"ObjectRestore:Completed"}]}`: {{Kind: Other}},
		`{"Records":[{"eventSource":"aws:dynamodb"}]}`:                                 nil,
		`{"dataset":"shop"}`: nil,
		`nonsense`:           nil,
	} {
		if got, err := Parse([]byte(body)); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: got %+v, %v", body, got, err)
		}
	}
	for _, body := range []string{
		`{"source":"aws.s3","detail-type":"Object Created"}`,
		`{"source":"aws.s3","time":"yesterday"}`,
		`{"Records":[{"eventSource":"aws:s3","s3":{"object":{"key":"%zz"}}}]}`,
	} {
		if events, err := Parse([]byte(body)); err == nil {
			t.Errorf("%s: got %+v", body, events)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(direct)
	f.Add(bridged)
	f.Fuzz(func(t *testing.T, body string) {
		events, _ := Parse([]byte(body))
		for _, event := range events {
			request := (&Trigger{Trigger: catalog.Trigger{Name: "t"}}).Submission(event).Request
			if !txn.ValidID(request.ID) || !request.Context.IsValid() {
				t.Errorf("%+v", request)
			}
		}
	})
}

func TestMatch(t *testing.T) {
	reads := []txn.Action{{Operation: txn.Upsert, Format: txn.CSV}}
	triggers := []catalog.Trigger{
		{Name: "csv", Bucket: "in", Prefix: "drop/", Suffix: ".csv", Actions: reads},
		{Name: "any", Bucket: "in", Prefix: "drop/", Actions: reads},
		{Name: "daily", Bucket: "in", Prefix: "daily", Actions: reads},
		{Name: "dms", Bucket: "in", Prefix: "orders", Actions: []txn.Action{{Operation: txn.Merge, Format: txn.DMS}}},
		{Name: "marker", Bucket: "in", Suffix: "/_SUCCESS", Actions: []txn.Action{{Operation: txn.Upsert, LocationURI: "s3://in/drop/"}}},
		{Name: "parts", Bucket: "in", Prefix: "night/", Suffix: "/DONE", Actions: []txn.Action{{Operation: txn.Merge, LocationURI: "s3://in/night/latest"}}},
		{Name: "other bucket", Bucket: "out", Actions: reads},
	}
	set := NewSet(&runner.Runner{Catalog: &catalog.Catalog{Triggers: triggers}}, nil)
	for key, want := range map[string]string{
		"drop/a.csv": "csv", "drop/_a.csv": "csv", "drop/a.csv.bak": "any", "daily_1.csv": "daily", "orders/1.csv": "dms", "drop/_SUCCESS": "marker",
		"drop/": "hidden", "drop/folder/": "hidden", "drop/_temporary/0/a.csv": "hidden", "drop/.a.csv.crc": "hidden", "daily/_x/a": "hidden",
		"drop/day_$folder$": "hidden", "drop/q.csv.metadata": "hidden", "orders_archive/1.csv": "",
		"night/latest/DONE": "parts", "night/latest/part-0.csv": "hidden", "night/latest2/part-0.csv": "", "night/part-0.csv": "",
	} {
		var got string
		if match := set.Match("in", key); match != nil {
			got = match.Name
		} else if set.IsHidden("in", key) {
			got = "hidden"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", key, got, want)
		}
	}
}

func TestIDStandsForTheEvent(t *testing.T) {
	dogs := &Trigger{Trigger: catalog.Trigger{Name: "dogs"}}
	event := Event{Created, "in", "a", "", "e", "01", newYear}
	if got, want := dogs.eventID(event), "dogs-4a805de4b5597da53b5dda8d4d9ef5f3"; got != want {
		t.Errorf("got %s, and ledgers hold %s", got, want)
	}
	for _, change := range []func(*Event){
		func(e *Event) { e.Bucket = "b" }, func(e *Event) { e.Key = "b" }, func(e *Event) { e.ETag = "b" },
		func(e *Event) { e.Version = "b" }, func(e *Event) { e.Sequencer = "02" },
	} {
		other := event
		if change(&other); dogs.eventID(other) == dogs.eventID(event) {
			t.Errorf("%+v has the same id", other)
		}
	}
}

func TestOlderSnapshotsComeBefore(t *testing.T) {
	var applied snapshot
	for i, step := range []struct {
		key, sequencer string
		second         int
		skipped        bool
	}{{"a", "0B", 5, false}, {"b", "FF", 4, true}, {"a", "A", 5, true}, {"a", "100", 5, false}, {"b", "01", 5, false}, {"a", "01", 6, false}} {
		this := snapshot{Key: step.key, Sequencer: step.sequencer, Time: newYear.Add(time.Duration(step.second) * time.Second)}
		if this.before(applied) != step.skipped {
			t.Errorf("step %d: got %t", i, !step.skipped)
		} else if !step.skipped {
			applied = this
		}
	}
}
