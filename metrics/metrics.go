// Package metrics holds the worker's Prometheus collectors, and serves them beside the health endpoints.
//
// Every label value comes from the config or from a closed set, so no message can add a series.
package metrics

import (
	"cmp"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// seconds reaches from a small commit to the longest lease.
var seconds = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 10800, 43200}

// Metrics is one worker's collectors. It is safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry

	transactions, rows, errors, retries, replays, sourceBytes *prometheus.CounterVec
	ignoredEvents, ignoredColumns, queueErrors                *prometheus.CounterVec
	rejected, reconciled, reconcileErrors                     *prometheus.CounterVec
	duration, phases                                          *prometheus.HistogramVec
	lastSuccess, tableLastSuccess, triggerLastSuccess         *timestamps
	queueMessages                                             *prometheus.GaugeVec
	messageAge                                                prometheus.Histogram
	inFlight                                                  prometheus.Gauge
}

// New makes the collectors, with only the series that an alert needs. The others appear at their first use.
func New(c *catalog.Catalog, version string) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	timing := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: seconds}
	}
	m := &Metrics{
		registry:       registry,
		transactions:   counter("depot_transactions_total", "Transactions that ended, without replays.", "dataset", "status"),
		rows:           counter("depot_rows_total", "Source ids of committed transactions, by what became of them.", "dataset", "target", "verb"),
		rejected:       counter("depot_rows_rejected_total", "Bad rows that committed transactions set aside.", "dataset", "target"),
		errors:         counter("depot_errors_total", "Transactions that failed.", "code"),
		retries:        counter("depot_retries_total", "Attempts that were given up for another.", "reason"),
		replays:        counter("depot_replays_total", "Requests that the ledger answered.", "dataset"),
		sourceBytes:    counter("depot_source_bytes_total", "Bytes of files read.", "dataset"),
		ignoredColumns: counter("depot_ignored_columns_total", "Source columns that filled no property, once for each committed action.", "dataset", "target"),
		ignoredEvents:  counter("depot_events_ignored_total", "S3 events that were acknowledged with no result.", "reason"),
		queueErrors:    counter("depot_queue_errors_total", "Calls to SQS or Step Functions that failed.", "call"),

		reconciled:      counter("depot_trigger_files_reconciled_total", "Uploads that a listing, not an event, found and ran.", "trigger"),
		reconcileErrors: counter("depot_trigger_reconcile_errors_total", "Reconciliations that could not finish.", "trigger"),

		duration:   with.NewHistogramVec(timing("depot_transaction_duration_seconds", "Time from a transaction's start to its end."), []string{"dataset", "status"}),
		phases:     with.NewHistogramVec(timing("depot_phase_duration_seconds", "Time spent in each phase."), []string{"phase"}),
		messageAge: with.NewHistogram(timing("depot_message_age_seconds", "Time from a message's sending to its receipt.")),

		lastSuccess:        newTimestamps(gauge("depot_last_success_timestamp_seconds", "When the dataset last had a success.", "dataset")),
		tableLastSuccess:   newTimestamps(gauge("depot_table_last_success_timestamp_seconds", "When the table was last loaded.", "dataset", "target")),
		triggerLastSuccess: newTimestamps(gauge("depot_trigger_last_success_timestamp_seconds", "When the trigger last had a success.", "trigger")),
		queueMessages:      gauge("depot_queue_messages", "SQS's estimate of a queue's messages.", "queue", "state"),
		inFlight:           gauge("depot_in_flight", "Messages that this worker holds.").WithLabelValues(),
	}
	gauge("depot_build_info", "Always 1.", "version", "goversion").WithLabelValues(version, runtime.Version()).Set(1)
	m.startAtZero(c)
	return m
}

// startAtZero makes the counters of deploy/prometheus/alerts.yml, since increase() misses a series' first sample.
func (m *Metrics) startAtZero(c *catalog.Catalog) {
	touch(m.retries, []txn.Reason{txn.DatabaseDown, txn.StorageDown, txn.Credentials})
	touch(m.ignoredEvents, []Ignored{NoTrigger})
	touch(m.queueErrors, calls)
	m.transactions.WithLabelValues("", string(txn.Failed)) // a request for no known dataset
	for _, trigger := range c.Triggers {
		m.reconciled.WithLabelValues(trigger.Name)
		m.reconcileErrors.WithLabelValues(trigger.Name)
	}
	for _, dataset := range c.Datasets {
		m.transactions.WithLabelValues(dataset.Name, string(txn.Failed))
		m.transactions.WithLabelValues(dataset.Name, string(txn.Succeeded)) // or a first success would look like a stall
		for _, schema := range dataset.Schemas {
			if schema.HasTable() {
				m.rejected.WithLabelValues(dataset.Name, schema.Name)
			}
		}
	}
}

func touch[Label ~string](counter *prometheus.CounterVec, values []Label) {
	for _, value := range values {
		counter.WithLabelValues(string(value))
	}
}

// Phase records the time that a transaction spent in a phase.
func (m *Metrics) Phase(phase txn.Phase, took time.Duration) {
	m.phases.WithLabelValues(string(phase)).Observe(took.Seconds())
}

// Retry counts an attempt that is to be repeated.
func (m *Metrics) Retry(reason txn.Reason) { m.retries.WithLabelValues(string(reason)).Inc() }

// SourceBytes counts bytes read from files.
func (m *Metrics) SourceBytes(dataset string, n int64) {
	m.sourceBytes.WithLabelValues(dataset).Add(float64(n))
}

// Finished counts a result, which must have its action results. A replay counts only as a replay.
func (m *Metrics) Finished(result txn.Result) {
	dataset, status := result.Dataset.Name, string(result.Status)
	if result.Replayed {
		m.replays.WithLabelValues(dataset).Inc()
		return
	}
	if result.DryRun {
		// Even one that fails is no trouble. It still shows that the queue moves.
		m.transactions.WithLabelValues(dataset, string(txn.Skipped)).Inc()
		return
	}
	m.transactions.WithLabelValues(dataset, status).Inc()
	if !result.StartedAt.IsZero() {
		m.duration.WithLabelValues(dataset, status).Observe(max(0, result.FinishedAt.Sub(result.StartedAt).Seconds()))
	}
	if result.Error != nil {
		m.errors.WithLabelValues(string(result.Error.Code)).Inc()
	}
	if result.Status != txn.Succeeded {
		return
	}
	m.lastSuccess.advance(result.FinishedAt, dataset)
	for _, target := range result.Written() {
		m.TableLoaded(dataset, target, result.FinishedAt)
	}
	for _, action := range result.ActionResults {
		if action.Target != nil && action.Counts != nil {
			m.countRows(dataset, *action.Target, *action.Counts)
		}
		if len(action.IgnoredColumns) > 0 {
			m.ignoredColumns.WithLabelValues(dataset, *cmp.Or(action.Target, new(""))).Add(float64(len(action.IgnoredColumns)))
		}
		for _, part := range action.Targets {
			m.countRows(dataset, part.Target, part.Counts)
		}
	}
}

func (m *Metrics) countRows(dataset, target string, counts txn.Counts) {
	add := func(verb string, n int64) {
		if n > 0 {
			m.rows.WithLabelValues(dataset, target, verb).Add(float64(n))
		}
	}
	add("inserted", counts.Inserted)
	add("updated", counts.Updated)
	add("deleted", counts.Deleted)
	add("unchanged", counts.Unchanged)
	add("notFound", counts.NotFound)
	add("skipped", counts.Skipped)
	m.rejected.WithLabelValues(dataset, target).Add(float64(counts.Rejected))
}
