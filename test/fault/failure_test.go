//go:build unix

package fault

import (
	"fmt"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/workertest"
	"github.com/depot/depot/worker/runner"
)

func outcome(result txn.Result) string {
	if result.Error != nil {
		return string(result.Error.Code)
	}
	return string(result.Status)
}

// Each of these fails every time with an error that usually passes.
func TestMessageThatCanNeverSucceedEnds(t *testing.T) {
	t.Parallel()
	for _, procedure := range []string{"p.Conflict", "p.EndSession"} {
		t.Run(procedure, func(t *testing.T) {
			t.Parallel()
			s := newStack(t, "", workertest.Options{})
			worker := s.spawn(setup{})
			s.Send(request("poison", appendNote("poison"), call(procedure)))
			equal(t, "outcome", outcome(s.Result()), "RETRIES_EXHAUSTED")
			s.AwaitEmpty()
			if procedure == "p.Conflict" {
				equal(t, "retries", worker.metric(`depot_retries_total{reason="conflict"}`), 9)
			}
			equal(t, "dead letters", s.Depth(s.DeadLetters), 1)
			equal(t, "rows", s.Notes(), "")
		})
	}
}

func TestPanicInTheMiddleOfACopyFailsOneTransaction(t *testing.T) {
	t.Parallel()
	s := newStack(t, "", workertest.Options{})
	s.Config.Worker.Concurrency = 1
	r := s.Runner(s.Catalog(), runner.Options{RetryForever: true})
	run := func(id string, meter func(read, total int64)) string {
		parsed, err := txn.Parse([]byte(request(id, s.appendFile(id, manyRows))))
		s.must(err)
		result, err := r.Run(t.Context(), runner.Submission{Request: parsed, Message: id, Meter: meter})
		s.must(err)
		return outcome(result)
	}
	equal(t, "with a panic", run("a", func(int64, int64) { panic("a bug") }), "INTERNAL")
	equal(t, "the next, in the same slot and table", run("b", nil), "SUCCEEDED")
	equal(t, "rows", s.logRows(), manyRows)
}

func TestTimeoutStopsTheQueryThroughPgBouncer(t *testing.T) {
	t.Parallel()
	s := newStack(t, "", workertest.Options{})
	s.spawn(setup{dsn: harness.PgBouncer(t, s.DSN, 2), worker: "timeout: 4s"})
	s.Send(request("a", appendNote("slow"), sleep(600_000)))
	equal(t, "outcome", outcome(s.Result()), "TIMEOUT")
	equal(t, "queries left", s.number("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"), 0)

	s.Send(request("a", appendNote("quick")))
	equal(t, "the id sent again", outcome(s.Result()), "SUCCEEDED")
	equal(t, "rows", s.Notes(), "quick")
}

func TestIDIsPrunedAfterItsRetention(t *testing.T) {
	t.Parallel()
	s := newStack(t, "", workertest.Options{})
	s.spawn(setup{worker: "retention: 1s"})
	for range 2 {
		s.Send(request("a", appendNote("a")))
		equal(t, "replayed", s.Result().Replayed, false)
		s.Await("an empty ledger", func() bool { return s.number("SELECT count(*) FROM shop."+ledger) == 0 })
	}
	equal(t, "rows", s.Notes(), "a a")
}

func TestSecretsAndRowValuesStayOutOfLogsAndMetrics(t *testing.T) {
	t.Parallel()
	const secret, rowValue = "hunter2-zq81xv", "alice-kd73mw"
	s := newStack(t, "", workertest.Options{})
	password, _ := s.user(s.DSN).Password()
	harness.Exec(t, s.DSN, "CREATE UNIQUE INDEX ON shop.p_item (name)")
	file := func(name, format, content string) string {
		return fmt.Sprintf(`{"operation":"UPSERT","target":"p.Count","format":%q,"locationUri":%q}`, format, s.Put(s.Bucket, name, content))
	}
	failures := []struct{ code, action string }{
		{"INVALID_VALUE", upsert("p.Count", `{"id":"1","count":"`+rowValue+`"}`)},
		{"DUPLICATE_ID", upsert("p.Count", `{"id":"`+rowValue+`"},{"id":"`+rowValue+`"}`)},
		{"SQL_ERROR", upsert("p.Item", `{"id":"1","name":"`+rowValue+`"},{"id":"2","name":"`+rowValue+`"}`)},
		{"INVALID_VALUE", file("a.csv", "CSV", "id,count\n1,"+rowValue+"\n")},
		{"INVALID_FILE", file("a.json", "JSON", `{"id": `+rowValue)},
		{"INVALID_FILE", file("a.parquet", "PARQUET", rowValue)},
		{"RETRIES_EXHAUSTED", upsert("p.Item", `{"id":"1","name":"`+rowValue+`"}`) + "," + call("p.Conflict")},
	}
	api := fmt.Sprintf(`api: {listen: "127.0.0.1:0", token: "api-token-%s"}`, secret)
	worker := s.spawn(setup{sections: api, farDSN: strings.Replace(s.DSN, password, secret, 1)})
	s.Send(requestTo("far", "wrong-password", appendNote(rowValue)))
	worker.awaitRetry(string(txn.Credentials))

	var results strings.Builder
	for i, failure := range failures {
		s.Send(fmt.Sprintf(`{"id":"t%d","dataset":"shop","taskToken":"task-%s","actions":[%s]}`, i, secret, failure.action))
		result := s.Result()
		equal(t, failure.action, outcome(result), failure.code)
		results.WriteString(result.Encode(1 << 20))
	}
	for _, broken := range []string{`{"taskToken":"` + secret + `","actions":[` + appendNote(rowValue), `{"taskToken":["` + secret + `"]}`} {
		s.Send(broken)
		results.WriteString(s.Result().Encode(1 << 20))
	}
	harness.Exec(t, s.admin, "ALTER ROLE "+s.user(s.DSN).Username()+" CONNECTION LIMIT 0")
	harness.Exec(t, s.admin, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND usename <> user")
	s.Send(request("refused", appendNote(rowValue)))
	worker.awaitRetry(string(txn.DatabaseDown))

	observed := worker.logged() + worker.get("/metrics") + worker.get("/readyz")
	equal(t, "the log tells of the wrong password", strings.Contains(observed, "28P01"), true)
	equal(t, "a result quotes the row", strings.Contains(results.String(), rowValue), true)
	for line := range strings.Lines(observed) {
		if strings.Contains(line, secret) || strings.Contains(line, password) || strings.Contains(line, rowValue) {
			t.Errorf("leaked: %s", line)
		}
	}
	if text := results.String(); strings.Contains(text, secret) || strings.Contains(text, password) {
		t.Errorf("a result has a secret: %s", text)
	}
}
