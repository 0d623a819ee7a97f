//go:build deploycheck

package deploy

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml"

	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/loopback"
)

// TestMonitoring runs the Compose stack's programs without their containers, adds a worker that loses its database
// and its queue, and asks Prometheus what Grafana would ask it.
func TestMonitoring(t *testing.T) {
	parsed, alerts := readDashboard(t), readAlerts(t)
	prometheus := startStack(t)

	t.Run("every panel shows something", func(t *testing.T) {
		shown := map[string]bool{} // gauges come and go
		eventually(t, func() (missing error) {
			for _, panel := range parsed.Panels {
				for _, target := range panel.Targets {
					// An empty request queue is the one figure that this traffic may leave at zero.
					mayBeZero := panel.Title == "Waiting"
					values, err := prometheus.query(variables("sample.source").Replace(target.Expr))
					if slices.ContainsFunc(values, func(v float64) bool { return v > 0 || v == 0 && mayBeZero }) {
						shown[target.Expr] = true
					}
					if !shown[target.Expr] {
						missing = errors.Join(missing, err, fmt.Errorf("%s: got %v from %s", panel.Title, values, target.Expr))
					}
				}
			}
			return missing
		})
	})

	t.Run("the dataset filter filters", func(t *testing.T) {
		for _, panel := range parsed.Panels {
			for _, target := range panel.Targets {
				values, err := prometheus.query(variables("other").Replace(target.Expr))
				filtered := !strings.Contains(panel.Description, "all datasets") && panel.Title != "Workers"
				if err != nil || filtered != (len(values) == 0) {
					t.Errorf("%s: got %v, %v for a dataset that does not exist", panel.Title, values, err)
				}
			}
		}
	})

	t.Run("alerts see the real metrics", func(t *testing.T) {
		want := []string{"DepotOutage", "DepotQueueErrors", "DepotTransactionsFailing", "DepotDeadLetters",
			"DepotFilesReconciled", "DepotReconcileFailing", "DepotUnmatchedObjects", "DepotRowsRejected"}
		for _, alert := range alerts {
			values, err := prometheus.query(alert.Expr)
			if err != nil || (len(values) > 0) != slices.Contains(want, alert.Alert) {
				t.Errorf("%s: got %v, %v", alert.Alert, values, err)
			}
		}
	})
}

func TestEveryAlertHasItsRunbookSectionAndATest(t *testing.T) {
	runbook, tests := string(read(t, "../docs/operate/runbook.md")), string(read(t, "prometheus/alerts_test.yml"))
	for _, alert := range readAlerts(t) {
		if !strings.HasSuffix(alert.Annotations["runbook_url"], "/docs/operate/runbook.md#"+strings.ToLower(alert.Alert)) ||
			!strings.Contains(runbook, "\n## "+alert.Alert+"\n") {
			t.Errorf("%s does not point to a section of its own", alert.Alert)
		}
		if !strings.Contains(tests, "alertname: "+alert.Alert+"\n") {
			t.Errorf("%s has no test", alert.Alert)
		}
	}
}

// startStack returns once the workers have been sent their work.
func startStack(t *testing.T) prometheusServer {
	aws, working, failing, prometheus := freeAddress(t), freeAddress(t), freeAddress(t), prometheusServer(freeAddress(t))
	deploy, err := filepath.Abs(".")
	must(t, err)
	must(t, loopback.Confine("http://"+aws))
	host, port, _ := net.SplitHostPort(aws)
	serve(t, "moto_server", "--host", host, "--port", port)
	run(t, "bash", "-c", "cd cdk/example/data && bash ../../../compose/setup.sh")

	t.Setenv("PACKAGE", filepath.Join(deploy, "cdk/example/schemas"))
	// Two more triggers: one whose bucket sends no events, and one whose bucket is missing.
	folder := t.TempDir()
	run(t, "aws", "s3api", "create-bucket", "--bucket", "silent")
	extended := strings.Replace(string(read(t, "compose/depot.yaml")), `"s3://ingest/"`, `"s3://ingest/", "s3://silent/", "s3://missing/"`, 1)
	for _, bucket := range []string{"silent", "missing"} {
		extended += fmt.Sprintf("  - {name: %s, bucket: %[1]s, reconcile: 1s, dataset: sample.source, actions: [{operation: UPSERT, target: petstore.DogChange, format: JSON}]}\n", bucket)
	}
	t.Setenv("DEPOT_CONFIG", write(t, folder, "working.yaml", extended))
	t.Setenv("DATABASE_URL", harness.Postgres(t))
	t.Setenv("LISTEN", working)
	serve(t, depot, "worker", "--deploy")

	// The failing worker has a queue of its own, or it would hold the other's messages.
	run(t, "aws", "sqs", "create-queue", "--queue-name", "stuck")
	stuck := write(t, folder, "depot.yaml", strings.NewReplacer(
		"/depot\n", "/stuck\n", "${LISTEN}", failing, "${DATABASE_URL}", "postgres://"+freeAddress(t)+"/shop",
	).Replace(string(read(t, "compose/depot.yaml"))))
	serve(t, depot, "worker", "--config", stuck)

	config := write(t, folder, "prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 1s}
scrape_configs: [{job_name: depot, static_configs: [{targets: [%q, %q]}]}]`, working, failing))
	serve(t, "prometheus", "--config.file", config, "--storage.tsdb.path", filepath.Join(folder, "data"), "--web.listen-address", string(prometheus))

	// A rate needs a sample from before the work.
	prometheus.await(t, "sum(up) == 2")
	submit := func(queue, id, row string) {
		request := fmt.Sprintf(`{"id": %q, "dataset": "sample.source", "actions": [{"operation": "UPSERT", "target": "petstore.Dog", "rejects": {"max": 1}, "data": [%s]}]}`, id, row)
		run(t, "aws", "sqs", "send-message", "--queue-url", "http://"+aws+"/123456789012/"+queue, "--message-body", request)
	}
	submit("stuck", "held", `{"id": "d1", "name": "Rex"}`)
	submit("depot", "twice", `{"id": "d1", "name": "Rex"}`)
	submit("depot", "twice", `{"id": "d1", "name": "Rex"}`)
	submit("depot", "drifted", `{"id": "d3", "name": "Bo", "unknown": 1}`)
	submit("depot", "one nameless", `{"id": "d2"}, {"id": "d4", "name": "Sam"}`)
	submit("depot", "two nameless", `{"id": "d2"}, {"id": "d5"}`)
	run(t, "aws", "s3", "cp", "cdk/example/data/dogs.json", "s3://ingest/arrivals/again.json")
	run(t, "aws", "s3", "cp", "cdk/example/data/dogs.json", "s3://ingest/unmatched.json")
	run(t, "aws", "s3", "cp", "cdk/example/data/dogs.json", "s3://silent/dogs.json")
	prometheus.await(t, "depot_retries_total > 0")
	run(t, "aws", "sqs", "delete-queue", "--queue-url", "http://"+aws+"/123456789012/stuck")
	return prometheus
}

// variables fills in a query as Grafana would.
func variables(dataset string) *strings.Replacer {
	return strings.NewReplacer("$job", ".*", "$dataset", dataset, "$__rate_interval_ms", "300000", "$__rate_interval", "5m", "$__range", "1h")
}

// prometheusServer is a Prometheus's address.
type prometheusServer string

// await waits until an expression has a value.
func (p prometheusServer) await(t *testing.T, expression string) {
	t.Helper()
	eventually(t, func() error {
		if values, err := p.query(expression); len(values) == 0 {
			return errors.Join(fmt.Errorf("no value for %s", expression), err)
		}
		return nil
	})
}

// query returns the value of each series, but for NaN, which Grafana does not draw.
func (p prometheusServer) query(expression string) ([]float64, error) {
	response, err := http.PostForm("http://"+string(p)+"/api/v1/query", url.Values{"query": {expression}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Error string `json:"error"`
		Data  struct {
			Result []struct {
				Value [2]jsontext.Value `json:"value"`
			} `json:"result"`
		} `json:"data"`
	}
	if err := json.UnmarshalRead(response.Body, &answer); err != nil || answer.Error != "" {
		return nil, errors.Join(err, errors.New(answer.Error))
	}
	var values []float64
	for _, series := range answer.Data.Result {
		value, err := strconv.ParseFloat(strings.Trim(string(series.Value[1]), `"`), 64)
		if err != nil {
			return nil, err
		}
		if !math.IsNaN(value) {
			values = append(values, value)
		}
	}
	return values, nil
}

type dashboard struct {
	Panels []struct {
		Title, Description string
		Targets            []struct{ Expr string }
	}
}

func readDashboard(t *testing.T) (parsed dashboard) {
	must(t, json.Unmarshal(read(t, "grafana/depot.json"), &parsed, json.MatchCaseInsensitiveNames(true)))
	if len(parsed.Panels) < 2 || len(parsed.Panels[1].Targets) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return parsed
}

type alert struct {
	Alert, Expr string
	Annotations map[string]string
}

func readAlerts(t *testing.T) []alert {
	var file struct{ Groups []struct{ Rules []alert } }
	must(t, yaml.Unmarshal(read(t, "prometheus/alerts.yml"), &file))
	return file.Groups[0].Rules
}
