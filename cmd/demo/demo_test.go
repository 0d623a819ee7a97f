package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/depot/depot/internal/awsconfig"
	"github.com/depot/depot/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// The emulator's state belongs to the process, so one test takes the whole tour and then stays.
func TestTheTourAndAMessageOfOnesOwn(t *testing.T) {
	dsn := harness.Postgres(t)
	harness.Exec(t, dsn, "CREATE SCHEMA sample_source; CREATE TABLE sample_source.petstore_dog AS SELECT 'real' AS id")
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	output, out := io.Pipe()
	go func() { out.CloseWithError(run(ctx, options{dsn: dsn, stay: true}, out)) }()
	lines := bufio.NewScanner(output)
	var printed strings.Builder
	expect := func(pattern string) []string {
		t.Helper()
		for lines.Scan() {
			t.Log(lines.Text())
			printed.WriteString(lines.Text() + "\n")
			if strings.Contains(lines.Text(), dsn) {
				t.Error("the user's DSN was printed")
			}
			if match := regexp.MustCompile(pattern).FindStringSubmatch(lines.Text()); match != nil {
				return match
			}
		}
		t.Fatalf("the demo ended before it printed %s: %v", pattern, lines.Err())
		return nil
	}
	expect("UPSERT petstore.DogChange: 5 inserted")
	expect("UPSERT petstore.Dog: 3 inserted")
	expect("UPSERT petstore.Dog: 1 inserted, 1 updated, 0 deleted, 1 unchanged")
	expect("d1 .* 2 .* Rex .* adopted")
	expect("SKIPPED .dry run")
	expect("UPSERT petstore.Dog: 1 inserted, 1 updated, 0 deleted, 0 unchanged, 1 rejected")
	expect("reject +line 3, column age")
	expect("d3 .* 2 .* Luna .* adopted")
	expect("SUCCEEDED .replayed")
	expect("REVERT petstore.Dog: 0 inserted, 1 updated, 1 deleted")
	expect("d3 .* 3 .* Luna .* ready")
	paste := expect(`--queue-url (\S+) --message-body 'file://(.+)'`)
	checkReadmeExcerpt(t, printed.String())
	metrics := scrape(t, expect(`curl (\S+)`)[1])
	if !regexp.MustCompile(`(?m)^depot_replays_total.* 1$`).MatchString(metrics) ||
		regexp.MustCompile(`(?m)^depot_events_ignored_total.* [1-9]`).MatchString(metrics) {
		t.Errorf("want one replay and no ignored event, got:\n%s", metrics)
	}
	expect(`AWS_ENDPOINT_URL=http://127\.0\.0\.1:`)
	if _, err := os.Stat(expect(`DEPOT_CONFIG='(.+)'`)[1]); err != nil {
		t.Error(err)
	}
	expect("depot status")

	body, err := os.ReadFile(paste[2])
	if err != nil {
		t.Fatal(err)
	}
	config, err := awsconfig.Load(ctx)
	if err == nil {
		_, err = sqs.NewFromConfig(config).SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: &paste[1], MessageBody: new(string(body))})
	}
	if err != nil {
		t.Fatal(err)
	}
	expect("UPSERT petstore.Dog: 1 inserted")

	interrupt()
	if _, err := io.ReadAll(output); err != nil {
		t.Error(err)
	}
	left, _ := os.ReadDir(scratch)
	tables := harness.Query(t, dsn, "SELECT schemaname, (TABLE sample_source.petstore_dog) FROM pg_tables WHERE tablename = 'petstore_dog'")
	if len(left) > 0 || len(tables) != 1 || tables[0][1] != "real" {
		t.Errorf("the demo left the files %v and the tables %v", left, tables)
	}
}

// checkReadmeExcerpt finds each paragraph of the README's excerpt in the output. Only the timings may differ.
func checkReadmeExcerpt(t *testing.T, output string) {
	t.Helper()
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	excerpt := regexp.MustCompile("(?s)```text\n(.*?)```").FindStringSubmatch(strings.ReplaceAll(string(readme), "\r\n", "\n"))
	if excerpt == nil {
		t.Fatal("the README has no excerpt")
	}
	timing := regexp.MustCompile(`(?m) in [\d.]+m?s$`)
	for paragraph := range strings.SplitSeq(timing.ReplaceAllString(excerpt[1], ""), "\n\n") {
		if !strings.Contains(timing.ReplaceAllString(output, ""), paragraph) {
			t.Errorf("the demo did not print this part of the README:\n%s", paragraph)
		}
	}
}

func scrape(t *testing.T, url string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
