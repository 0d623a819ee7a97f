package builtin

import (
	"fmt"
	"strings"
)

// Report is the whole run.
type Report struct {
	Depot    string   `json:"depot"`
	Database string   `json:"database"`
	Passed   int      `json:"passed"`
	Failed   int      `json:"failed"`
	Skipped  int      `json:"skipped"`
	Features []Result `json:"features"`
}

// Status is how a feature went.
type Status string

// The statuses.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Result is one feature's part of the report.
type Result struct {
	Feature string `json:"feature"`
	Status  Status `json:"status"`
	// Message is why it failed or was skipped.
	Message string `json:"message,omitzero"`
	// Statement is the one that the database refused, or else the SQL of the last transaction.
	Statement string `json:"statement,omitzero"`

	setUpFailed bool
}

func (r *Report) add(result Result) {
	r.Features = append(r.Features, result)
	switch result.Status {
	case Passed:
		r.Passed++
	case Failed:
		r.Failed++
	case Skipped:
		r.Skipped++
	}
}

var labels = map[Status]string{Passed: "ok", Failed: "FAIL", Skipped: "skip"}

// String is the result's lines in the readable report.
func (r Result) String() string {
	text := fmt.Sprintf("%-5s %s\n", labels[r.Status], r.Feature) + indent("      ", r.Message)
	if r.Statement != "" {
		text += "      Statement:\n" + indent("        ", r.Statement)
	}
	return text
}

func indent(margin, text string) string {
	var out strings.Builder
	for line := range strings.Lines(strings.TrimSpace(text)) {
		out.WriteString(margin + strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.String()
}
