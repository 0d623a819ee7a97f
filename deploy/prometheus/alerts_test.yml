rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: one job loses its workers, while another only replaces one
    interval: 1m
    input_series:
      - {series: 'depot_build_info{job="prod", instance="a"}', values: 1x10 stale}
      - {series: 'depot_build_info{job="test", instance="b"}', values: 1x5 stale}
      - {series: 'depot_build_info{job="test", instance="c"}', values: _x6 1x30}
    alert_rule_test:
      - {alertname: DepotNoWorkers, eval_time: 14m, exp_alerts: []}
      - alertname: DepotNoWorkers
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations:
              summary: "No Depot worker is running."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotnoworkers

  - name: there never was a worker
    interval: 1m
    input_series: []
    alert_rule_test:
      - {alertname: DepotNoWorkers, eval_time: 4m, exp_alerts: []}
      - alertname: DepotNoWorkers
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No Depot worker is running."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotnoworkers

  - name: a long outage counts, and a short one or a deadlock does not
    interval: 1m
    input_series:
      - {series: 'depot_retries_total{job="prod", reason="database_unavailable"}', values: 0+2x20 40x20}
      - {series: 'depot_retries_total{job="prod", reason="storage_unavailable"}', values: 0+2x2 4x40}
      - {series: 'depot_retries_total{job="prod", reason="conflict"}', values: 0+2x40}
    alert_rule_test:
      - {alertname: DepotOutage, eval_time: 9m, exp_alerts: []}
      - alertname: DepotOutage
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: prod, reason: database_unavailable, severity: critical}
            exp_annotations:
              summary: "Depot is holding transactions back: database_unavailable."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotoutage
      - {alertname: DepotOutage, eval_time: 30m, exp_alerts: []}

  - name: calls that keep failing count, and a single one does not
    interval: 1m
    input_series:
      - {series: 'depot_queue_errors_total{job="prod", call="publish"}', values: 0+2x20}
      - {series: 'depot_queue_errors_total{job="prod", call="receive"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: DepotQueueErrors, eval_time: 9m, exp_alerts: []}
      - alertname: DepotQueueErrors
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: prod, call: publish, severity: critical}
            exp_annotations:
              summary: "Calls to SQS or Step Functions keep failing: publish."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotqueueerrors

  - name: a backlog is a stall only if nothing ends
    interval: 1m
    input_series:
      - {series: 'depot_queue_messages{job="prod", instance="a", queue="requests", state="visible"}', values: 5x40}
      - {series: 'depot_transactions_total{job="prod", status="SUCCEEDED"}', values: 7x40}
      - {series: 'depot_queue_messages{job="busy", instance="b", queue="requests", state="visible"}', values: 500x40}
      - {series: 'depot_transactions_total{job="busy", status="SUCCEEDED"}', values: 0+9x40}
      - {series: 'depot_queue_messages{job="replaying", instance="c", queue="requests", state="visible"}', values: 500x40}
      - {series: 'depot_replays_total{job="replaying"}', values: 0+9x40}
      - {series: 'depot_queue_messages{job="idle", instance="d", queue="requests", state="visible"}', values: 0x40}
    alert_rule_test:
      - {alertname: DepotQueueStalled, eval_time: 19m, exp_alerts: []}
      - alertname: DepotQueueStalled
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations:
              summary: "Requests are waiting, and no transaction is ending."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotqueuestalled

  - name: old messages are late, and fresh ones are not
    interval: 1m
    input_series:
      - {series: 'depot_message_age_seconds_bucket{job="prod", le="600"}', values: 0x30}
      - {series: 'depot_message_age_seconds_bucket{job="prod", le="3600"}', values: 0+9x30}
      - {series: 'depot_message_age_seconds_bucket{job="prod", le="+Inf"}', values: 0+9x30}
      - {series: 'depot_message_age_seconds_bucket{job="quick", le="600"}', values: 0+9x30}
      - {series: 'depot_message_age_seconds_bucket{job="quick", le="3600"}', values: 0+9x30}
      - {series: 'depot_message_age_seconds_bucket{job="quick", le="+Inf"}', values: 0+9x30}
    alert_rule_test:
      - {alertname: DepotMessagesLate, eval_time: 14m, exp_alerts: []}
      - alertname: DepotMessagesLate
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: prod, severity: warning}
            exp_annotations:
              summary: "Requests wait more than 15 minutes for a worker."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotmessageslate

  - name: one failure is enough
    interval: 1m
    input_series:
      - {series: 'depot_transactions_total{job="prod", dataset="pets", status="FAILED"}', values: 0x5 1x30}
      - {series: 'depot_transactions_total{job="prod", dataset="shop", status="SUCCEEDED"}', values: 0+9x35}
    alert_rule_test:
      - {alertname: DepotTransactionsFailing, eval_time: 5m, exp_alerts: []}
      - alertname: DepotTransactionsFailing
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: prod, dataset: pets, severity: warning}
            exp_annotations:
              summary: "Transactions failed on pets."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depottransactionsfailing
      - {alertname: DepotTransactionsFailing, eval_time: 25m, exp_alerts: []}

  - name: dead letters that two workers report count once
    interval: 1m
    input_series:
      - {series: 'depot_queue_messages{job="prod", instance="a", queue="dead_letters", state="visible"}', values: 3x20 0x5}
      - {series: 'depot_queue_messages{job="prod", instance="b", queue="dead_letters", state="visible"}', values: 3x20 0x5}
      - {series: 'depot_queue_messages{job="prod", instance="a", queue="requests", state="visible"}', values: 9x25}
    alert_rule_test:
      - {alertname: DepotDeadLetters, eval_time: 14m, exp_alerts: []}
      - alertname: DepotDeadLetters
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, severity: warning}
            exp_annotations:
              summary: "Dead letters waiting to be redriven: 3."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotdeadletters
      - {alertname: DepotDeadLetters, eval_time: 22m, exp_alerts: []}

  - name: a trigger's last success outlives its worker
    interval: 1h
    input_series:
      - {series: 'depot_trigger_last_success_timestamp_seconds{job="prod", instance="a", trigger="dogs"}', values: _ 3600 stale}
      - {series: 'depot_trigger_last_success_timestamp_seconds{job="prod", instance="b", trigger="cats"}', values: 0+3600x30}
      - {series: 'depot_trigger_last_success_timestamp_seconds{job="prod", instance="b", trigger="new"}', values: 0x30}
    alert_rule_test:
      - {alertname: DepotTriggerStale, eval_time: 26h, exp_alerts: []}
      - alertname: DepotTriggerStale
        eval_time: 28h
        exp_alerts:
          - exp_labels: {job: prod, trigger: dogs, severity: warning}
            exp_annotations:
              summary: "Trigger dogs has loaded nothing for 26 hours."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depottriggerstale

  - name: a file found by listing counts, also before the worker's first scrape
    interval: 1m
    input_series:
      - {series: 'depot_trigger_files_reconciled_total{job="prod", instance="a", trigger="dogs"}', values: 0x70 1x90}
      - {series: 'depot_trigger_files_reconciled_total{job="prod", instance="b", trigger="cats"}', values: _x70 4x90}
      - {series: 'depot_trigger_files_reconciled_total{job="prod", instance="b", trigger="fish"}', values: _x70 0x90}
    alert_rule_test:
      - {alertname: DepotFilesReconciled, eval_time: 65m, exp_alerts: []}
      - alertname: DepotFilesReconciled
        eval_time: 75m
        exp_alerts:
          - exp_labels: {job: prod, trigger: dogs, severity: warning}
            exp_annotations:
              summary: "Trigger dogs found files by listing, before any event for them."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotfilesreconciled
          - exp_labels: {job: prod, trigger: cats, severity: warning}
            exp_annotations:
              summary: "Trigger cats found files by listing, before any event for them."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotfilesreconciled
      - {alertname: DepotFilesReconciled, eval_time: 140m, exp_alerts: []}

  - name: three failed reconciliations in a row count, and two on each of two workers do not
    interval: 1m
    input_series:
      - {series: 'depot_trigger_reconcile_errors_total{job="prod", instance="a", trigger="dogs"}', values: 0x4 1x14 2x14 3x50}
      - {series: 'depot_trigger_reconcile_errors_total{job="prod", instance="a", trigger="cats"}', values: 0x4 1x14 2x65}
      - {series: 'depot_trigger_reconcile_errors_total{job="prod", instance="b", trigger="cats"}', values: 0x4 1x14 2x65}
    alert_rule_test:
      - {alertname: DepotReconcileFailing, eval_time: 36m, exp_alerts: []}
      - alertname: DepotReconcileFailing
        eval_time: 47m
        exp_alerts:
          - exp_labels: {job: prod, trigger: dogs, severity: warning}
            exp_annotations:
              summary: "Trigger dogs keeps failing to look for missed files."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotreconcilefailing
      - {alertname: DepotReconcileFailing, eval_time: 60m, exp_alerts: []}

  - name: an unmatched object counts, also before the worker's first scrape, and a hidden one does not
    interval: 1m
    input_series:
      - {series: 'depot_events_ignored_total{job="prod", reason="no_trigger"}', values: 0x70 1x90}
      - {series: 'depot_events_ignored_total{job="new", reason="no_trigger"}', values: _x70 3x90}
      - {series: 'depot_events_ignored_total{job="spark", reason="no_trigger"}', values: 0x160}
      - {series: 'depot_events_ignored_total{job="spark", reason="hidden"}', values: 1+1x160}
    alert_rule_test:
      - {alertname: DepotUnmatchedObjects, eval_time: 65m, exp_alerts: []}
      - alertname: DepotUnmatchedObjects
        eval_time: 75m
        exp_alerts:
          - exp_labels: {job: prod, severity: warning}
            exp_annotations:
              summary: "Objects were created that match no trigger."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotunmatchedobjects
          - exp_labels: {job: new, severity: warning}
            exp_annotations:
              summary: "Objects were created that match no trigger."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotunmatchedobjects
      - {alertname: DepotUnmatchedObjects, eval_time: 140m, exp_alerts: []}

  - name: rejected rows count for an hour, also before the worker's first scrape
    interval: 1m
    input_series:
      - {series: 'depot_rows_rejected_total{job="prod", dataset="shop", target="Price"}', values: 0x70 30x90}
      - {series: 'depot_rows_rejected_total{job="new", dataset="shop", target="Price"}', values: _x70 3x90}
      - {series: 'depot_rows_rejected_total{job="prod", dataset="shop", target="Clean"}', values: 0x160}
    alert_rule_test:
      - {alertname: DepotRowsRejected, eval_time: 65m, exp_alerts: []}
      - alertname: DepotRowsRejected
        eval_time: 75m
        exp_alerts:
          - exp_labels: {job: prod, dataset: shop, target: Price, severity: warning}
            exp_annotations:
              summary: "Bad rows for Price in shop were set aside."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotrowsrejected
          - exp_labels: {job: new, dataset: shop, target: Price, severity: warning}
            exp_annotations:
              summary: "Bad rows for Price in shop were set aside."
              runbook_url: https://github.com/depot/depot/blob/main/docs/operate/runbook.md#depotrowsrejected
      - {alertname: DepotRowsRejected, eval_time: 140m, exp_alerts: []}
