# Alerts for Depot's workers. Each environment is told apart by its `job` label.
groups:
  - name: depot
    rules:
      - alert: DepotNoWorkers
        # A job that had workers in the last day has none now, or there are none at all.
        expr: |
          (group by (job) (max_over_time(depot_build_info[1d])) unless group by (job) (depot_build_info))
            or on () absent(depot_build_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Depot worker is running.
          runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotnoworkers

      - alert: DepotOutage
        expr: |
          sum by (job, reason) (rate(depot_retries_total{reason=~"database_unavailable|storage_unavailable|credentials"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Depot is holding transactions back: {{ $labels.reason }}."
          runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotoutage

      - alert: DepotQueueErrors
        expr: sum by (job, call) (rate(depot_queue_errors_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Calls to SQS or Step Functions keep failing: {{ $labels.call }}."
          runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotqueueerrors

      - alert: DepotQueueStalled
        expr: |
          max by (job) (depot_queue_messages{queue="requests", state="visible"}) > 0
            unless sum by (job) (rate(depot_transactions_total[10m])) > 0
            unless sum by (job) (rate(depot_replays_total[10m])) > 0
        for: 20m
        labels: {severity: critical}
        annotations:
          summary: Requests are waiting, and no transaction is ending.
          runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotqueuestalled

      - alert: DepotMessagesLate
        expr: histogram_quantile(0.95, sum by (job, le) (rate(depot_message_age_seconds_bucket[10m]))) > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Requests wait more than 15 minutes for a worker.
          runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotmessageslate

      - alert: DepotTransactionsFailing
        expr: sum by (job, dataset) (increase(depot_transactions_total{status="FAILED"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Transactions failed on {{ or $labels.dataset \"no known dataset\" }}."
          runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depottransactionsfailing

      - alert: DepotRowsRejected
        # A new series above zero counts too: a worker may load a waiting file before its first scrape.
        expr: |
          group by (job, dataset, target) (
            increase(depot_rows_rejected_total[1h]) > 0
              or (depot_rows_rejected_total > 0 unless last_over_time(depot_rows_rejected_total[1d] offset 1h))
          )
        labels: {severity: warning}
        annotations:
          summary: "Bad rows for {{ $labels.target }} in {{ $labels.dataset }} were set aside."
          runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotrowsrejected

      - alert: DepotDeadLetters
        expr: max by (job) (depot_queue_messages{queue="dead_letters", state="visible"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Dead letters waiting to be redriven: {{ $value }}."
          runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotdeadletters

      - alert: DepotTriggerStale
        # For daily files. It looks back a week, so that it goes on firing while workers restart or cannot read the database.
        expr: |
          time() - (max by (job, trigger) (max_over_time(depot_trigger_last_success_timestamp_seconds[7d])) > 0) > 26 * 3600
        labels: {severity: warning}
        annotations:
          summary: "Trigger {{ $labels.trigger }} has loaded nothing for 26 hours."
          runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depottriggerstale

      - alert: DepotFilesReconciled
        # A worker lists at start, often before its first scrape. increase() misses that, so a new series above zero counts too.
        expr: |
          group by (job, trigger) (
            increase(depot_trigger_files_reconciled_total[1h]) > 0
              or (depot_trigger_files_reconciled_total > 0 unless last_over_time(depot_trigger_files_reconciled_total[1d] offset 1h))
          )
        labels: {severity: warning}
        annotations:
          summary: "Trigger {{ $labels.trigger }} found files by listing, before any event for them."
          runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotfilesreconciled

      - alert: DepotReconcileFailing
        # The window spans the default reconcile of 15m, so this takes three failures in a row.
        expr: sum by (job, trigger) (increase(depot_trigger_reconcile_errors_total[20m])) > 0
        for: 40m
        labels: {severity: warning}
        annotations:
          summary: "Trigger {{ $labels.trigger }} keeps failing to look for missed files."
          runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotreconcilefailing

      - alert: DepotUnmatchedObjects
        # A new series above zero counts too: a worker may take waiting events before its first scrape.
        expr: |
          group by (job) (
            increase(depot_events_ignored_total{reason="no_trigger"}[1h]) > 0
              or (depot_events_ignored_total{reason="no_trigger"} > 0 unless last_over_time(depot_events_ignored_total[1d] offset 1h))
          )
        labels: {severity: warning}
        annotations:
          summary: Objects were created that match no trigger.
          runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotunmatchedobjects
