package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEachAlertsEntryStartsWithOneCommand(t *testing.T) {
	rules, err := os.ReadFile("../deploy/prometheus/alerts.yml")
	if err != nil {
		t.Fatal(err)
	}
	runbook, err := os.ReadFile("operate/runbook.md")
	if err != nil {
		t.Fatal(err)
	}
	alerts := regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(string(rules), -1)
	if len(alerts) == 0 {
		t.Fatal("found no alerts")
	}
	for _, alert := range alerts {
		if !regexp.MustCompile("\n## " + alert[1] + "\n\n```sh\n(depot|aws|grep) .+\n```\n").Match(runbook) {
			t.Errorf("%s has no entry that starts with one command", alert[1])
		}
	}
}

func TestTheWorkerLogsWhatTheRunbookQuotes(t *testing.T) {
	var source strings.Builder
	for _, pattern := range []string{"../worker/*.go", "../worker/*/*.go"} {
		for _, path := range must(filepath.Glob(pattern)) {
			if !strings.HasSuffix(path, "_test.go") {
				source.WriteString(read(path))
			}
		}
	}
	quotes := regexp.MustCompile("(?:log `|grep ')(.+?)(?:`|' )").FindAllStringSubmatch(read("operate/runbook.md"), -1)
	if len(quotes) == 0 {
		t.Fatal("found no log messages")
	}
	for _, quote := range quotes {
		if !strings.Contains(source.String(), `"`+quote[1]) {
			t.Errorf("no log message starts with %q", quote[1])
		}
	}
}
