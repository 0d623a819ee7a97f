package docs_test

import (
	"os"
	"regexp"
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
