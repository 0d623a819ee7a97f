package main

// The label matchers for the dashboard's two filters. Only some metrics have a dataset.
const (
	inJob     = `job=~"$job"`
	inDataset = inJob + `, dataset=~"$dataset"`
)

const allDatasets = " It covers all datasets."

// staleAfter is the limit of the DepotTriggerStale alert, in seconds.
const staleAfter = 26 * 3600

var questions = []question{failing, stale, keepingUp}

var failing = question{
	title: "Is anything failing?",
	figures: []figure{
		{
			title: "Workers", help: "Workers that Prometheus can reach.",
			query: `count(depot_build_info{` + inJob + `}) or vector(0)`,
			unit:  "short", first: "red", limit: 1, past: "green",
		},
		{
			title: "Failed", help: "Transactions that failed in the time range.",
			query: total(`depot_transactions_total{`+inDataset+`, status="FAILED"}`, "$__range"),
			unit:  "short", first: "green", limit: 1, past: "red",
		},
		{
			title: "Outage retries", help: "Attempts in the last 5 minutes that found the database, S3 or credentials out of reach." + allDatasets,
			query: total(`depot_retries_total{`+inJob+`, reason=~"database_unavailable|storage_unavailable|credentials"}`, "5m"),
			unit:  "short", first: "green", limit: 1, past: "red",
		},
		{
			title: "Dead letters", help: "Failed messages that wait for `depot redrive`." + allDatasets,
			query: `sum(` + queued(`queue="dead_letters", state="visible"`) + `)`,
			unit:  "short", first: "green", limit: 1, past: "red",
		},
	},
	charts: []chart{
		{
			title: "Failures a minute, by dataset", help: "`depot status --status FAILED` lists them.",
			unit: "short", stacked: true,
			lines: []line{{"{{dataset}}", happening("dataset", `depot_transactions_total{`+inDataset+`, status="FAILED"}`)}},
		},
		{
			title: "Errors a minute, by code", help: "The transaction's result has the message, the file and the line." + allDatasets,
			unit: "short", stacked: true,
			lines: []line{{"{{code}}", happening("code", `depot_errors_total{`+inJob+`}`)}},
		},
		{
			title: "Rejected rows a minute, by table", help: "Bad rows that were set aside while the rest loaded. `depot rejects` lists them.",
			unit: "short", stacked: true,
			lines: []line{{"{{dataset}} {{target}}", happening("dataset, target", `depot_rows_rejected_total{`+inDataset+`}`)}},
		},
		{
			title: "Retries a minute, by reason", help: "An outage is retried for as long as it lasts; most other faults get ten attempts." + allDatasets,
			unit: "short", stacked: true,
			lines: []line{{"{{reason}}", happening("reason", `depot_retries_total{`+inJob+`}`)}},
		},
		{
			title: "Failed calls a minute", help: "Calls to SQS or Step Functions. The worker's log has the error." + allDatasets,
			unit: "short", stacked: true,
			lines: []line{{"{{call}}", happening("call", `depot_queue_errors_total{`+inJob+`}`)}},
		},
		{
			title: "Failed reconciliations a minute", help: "While they fail, a file whose event is lost is not loaded. The worker's log has the error." + allDatasets,
			unit: "short", stacked: true,
			lines: []line{{"{{trigger}}", happening("trigger", `depot_trigger_reconcile_errors_total{`+inJob+`}`)}},
		},
	},
}

var stale = question{
	title: "Is anything stale?",
	figures: []figure{
		{
			title: "Stalest table", help: "The longest time since a table's last load. `depot status --tables` lists them all.",
			query: "max(" + since("dataset, target", `depot_table_last_success_timestamp_seconds{`+inDataset+`}`) + ")",
			unit:  "s", first: "green", limit: staleAfter, past: "orange",
		},
		{
			title: "Stalest trigger", help: "The longest time since a trigger's last success." + allDatasets,
			query: "max(" + since("trigger", `depot_trigger_last_success_timestamp_seconds{`+inJob+`}`) + ")",
			unit:  "s", first: "green", limit: staleAfter, past: "orange",
		},
	},
	charts: []chart{
		{
			title: "Since the last load, by table", help: "The 20 stalest at the end of the time range. A table that has never been loaded is left out.", unit: "s",
			lines: []line{{"{{dataset}} {{target}}", stalest(20, "dataset, target", `depot_table_last_success_timestamp_seconds{`+inDataset+`}`)}},
		},
		{
			title: "Since the last success, by dataset", help: "Of any transaction.", unit: "s",
			lines: []line{{"{{dataset}}", since("dataset", `depot_last_success_timestamp_seconds{`+inDataset+`}`)}},
		},
		{
			title: "Since the last success, by trigger", help: "Of its newest upload." + allDatasets, unit: "s",
			lines: []line{{"{{trigger}}", since("trigger", `depot_trigger_last_success_timestamp_seconds{`+inJob+`}`)}},
		},
		{
			// A running total, because a rate misses what a worker finds before its first scrape.
			title: "Files found by reconciliation", help: "Uploads that a listing, not an event, found and ran, since each worker started." + allDatasets,
			unit: "short", stacked: true,
			lines: []line{{"{{trigger}}", `sum by (trigger) (depot_trigger_files_reconciled_total{` + inJob + `}) > 0`}},
		},
		{
			title: "Objects that match no trigger", help: "Since each worker started. The worker's log has their keys." + allDatasets,
			unit:  "short",
			lines: []line{{"objects", `sum(depot_events_ignored_total{` + inJob + `, reason="no_trigger"}) > 0`}},
		},
		{
			title: "Ignored columns", help: "Source columns that filled no property, since each worker started. An action's result names them.",
			unit:  "short",
			lines: []line{{"{{target}}", `sum by (target) (depot_ignored_columns_total{` + inDataset + `})`}},
		},
	},
}

var keepingUp = question{
	title: "Is it keeping up?",
	figures: []figure{
		{
			title: "Waiting", help: "Requests that no worker has taken yet." + allDatasets,
			query: `sum(` + queued(`queue="requests", state="visible"`) + `)`,
			unit:  "short", first: "green", limit: 100, past: "orange",
		},
		{
			title: "Wait, p95", help: "The age of messages when a worker took them, over the last 15 minutes." + allDatasets,
			query: quantile(0.95, "depot_message_age_seconds", inJob, "le", "15m"),
			unit:  "s", first: "green", limit: 300, past: "orange",
		},
		{
			title: "Succeeded", help: "Transactions that succeeded in the time range, without replays.",
			query: total(`depot_transactions_total{`+inDataset+`, status="SUCCEEDED"}`, "$__range"),
			unit:  "short", first: "text", limit: 1, past: "green",
		},
		{
			title: "Rows written", help: "Rows inserted, updated or deleted in the time range.",
			query: total(`depot_rows_total{`+inDataset+`, verb=~"inserted|updated|deleted"}`, "$__range"),
			unit:  "short", first: "text", limit: 1, past: "green",
		},
	},
	charts: []chart{
		{
			title: "Messages in the queues", help: "As SQS estimates them." + allDatasets, unit: "short",
			lines: []line{{"{{queue}} {{state}}", `sum by (queue, state) (` + queued(`queue!="results"`) + `)`}},
		},
		{
			title: "Age when received", help: "How long messages waited for a worker." + allDatasets, unit: "s",
			lines: []line{
				{"p50", quantile(0.5, "depot_message_age_seconds", inJob, "le", "$__rate_interval")},
				{"p95", quantile(0.95, "depot_message_age_seconds", inJob, "le", "$__rate_interval")},
			},
		},
		{
			title: "In flight, by worker", help: "Messages that a worker holds." + allDatasets,
			unit: "short", stacked: true,
			lines: []line{{"{{instance}}", `depot_in_flight{` + inJob + `}`}},
		},
		{
			title: "Transactions a minute", help: "A replay is a message whose transaction had already ended.",
			unit: "short", stacked: true,
			lines: []line{
				{"{{status}}", perMinute("status", `depot_transactions_total{`+inDataset+`}`)},
				{"replayed", perMinute("", `depot_replays_total{`+inDataset+`}`)},
			},
		},
		{
			title: "Transaction time", help: "Of the transactions that succeeded.", unit: "s",
			lines: []line{
				{"{{dataset}} p50", quantile(0.5, "depot_transaction_duration_seconds", inDataset+`, status="SUCCEEDED"`, "le, dataset", "$__rate_interval")},
				{"{{dataset}} p95", quantile(0.95, "depot_transaction_duration_seconds", inDataset+`, status="SUCCEEDED"`, "le, dataset", "$__rate_interval")},
			},
		},
		{
			title: "Time by phase", help: "Seconds spent in each phase for each second that passes, counted when the phase ends." + allDatasets,
			unit: "s", stacked: true,
			lines: []line{{"{{phase}}", perSecond("phase", `depot_phase_duration_seconds_sum{`+inJob+`}`)}},
		},
		{
			title: "Rows by verb", help: "Each source id counts once. Unchanged and notFound rows cause no write.",
			unit: "rowsps", stacked: true,
			lines: []line{{"{{verb}}", perSecond("verb", `depot_rows_total{`+inDataset+`}`)}},
		},
		{
			title: "Rows written, by table", help: "Inserted, updated and deleted rows.",
			unit: "rowsps", stacked: true,
			lines: []line{{"{{dataset}} {{target}}", perSecond("dataset, target", `depot_rows_total{`+inDataset+`, verb=~"inserted|updated|deleted"}`)}},
		},
		{
			title: "Bytes read", help: "The size of the files loaded, as they are stored.",
			unit: "Bps", stacked: true,
			lines: []line{{"{{dataset}}", perSecond("dataset", `depot_source_bytes_total{`+inDataset+`}`)}},
		},
	},
}
