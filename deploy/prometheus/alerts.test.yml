# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: one replica is enough
    interval: 1m
    input_series:
      - {series: 'up{job="rumen", instance="a"}', values: 0x60}
      - {series: 'up{job="rumen", instance="b"}', values: 1x9 0x50}
    alert_rule_test:
      - {alertname: RumenNotScraped, eval_time: 9m}
      - alertname: RumenNotScraped
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No Rumen API answers Prometheus, so no other alert can fire."
              runbook: docs/monitoring.md#rumennotscraped
  - name: a connector that heals within a minute is not reported
    interval: 1m
    input_series:
      - {series: 'rumen_healthy{stage="connector", instance="a"}', values: 1 0 1 1 1 0x10}
    alert_rule_test:
      - {alertname: RumenServiceDown, eval_time: 2m}
      - alertname: RumenServiceDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, stage: connector}
            exp_annotations:
              summary: "Changes do not reach Rumen: connector is unhealthy."
              runbook: docs/monitoring.md#rumenservicedown
  - name: a restart is not reported
    interval: 1m
    input_series:
      - {series: 'rumen_workers{instance="a"}', values: 1 0 1 1 1 0x10}
    alert_rule_test:
      - {alertname: RumenNoWorker, eval_time: 2m}
      - alertname: RumenNoWorker
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No worker is ready."
              runbook: docs/monitoring.md#rumennoworker
  - name: with no worker, only that is reported
    interval: 1m
    input_series:
      - {series: 'rumen_healthy{stage="live", instance="a"}', values: 0x30}
      - {series: 'rumen_workers{instance="a"}', values: 0x9 1x20}
    alert_rule_test:
      - {alertname: RumenStageStalled, eval_time: 9m}
      - alertname: RumenStageStalled
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, stage: live}
            exp_annotations:
              summary: "Workers run, but live is stalled."
              runbook: docs/monitoring.md#rumenstagestalled
  - name: a backfill may lag
    interval: 1m
    input_series:
      - {series: 'rumen_lag_seconds{stage="bulk", instance="a"}', values: 900x40}
      - {series: 'rumen_lag_seconds{stage="live", instance="a"}', values: 1x14 30x25}
    alert_rule_test:
      - {alertname: RumenLagHigh, eval_time: 14m}
      - alertname: RumenLagHigh
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning, stage: live}
            exp_annotations:
              summary: "Live changes wait more than 20 s at live."
              runbook: docs/monitoring.md#rumenlaghigh
  - name: a rejected key is reported at once
    interval: 1m
    input_series:
      - {series: 'rumen_healthy{stage="writer", instance="a"}', values: 1 1 0}
    alert_rule_test:
      - {alertname: RumenKeyRejected, eval_time: 1m}
      - alertname: RumenKeyRejected
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, stage: writer}
            exp_annotations:
              summary: "The provider rejects the writer's key or account."
              runbook: docs/monitoring.md#rumenkeyrejected
  - name: a short outage is not reported
    interval: 1m
    input_series:
      - {series: 'rumen_provider_paused{role="writer", instance="a"}', values: 1x40}
    alert_rule_test:
      - {alertname: RumenProviderFailing, eval_time: 20m}
      - alertname: RumenProviderFailing
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, role: writer}
            exp_annotations:
              summary: "Requests of the writer have failed for half an hour."
              runbook: docs/monitoring.md#rumenproviderfailing
  - name: the soft cap is not reported
    interval: 1m
    input_series:
      - {series: 'rumen_spend_calls{instance="a"}', values: 100 460}
      - {series: 'rumen_cap_calls{cap="soft", instance="a"}', values: 100 100}
      - {series: 'rumen_cap_calls{cap="hard", instance="a"}', values: 500 500}
    alert_rule_test:
      - {alertname: RumenBudgetNearlyUsed, eval_time: 0m}
      - alertname: RumenBudgetNearlyUsed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "More than 90% of a hard cap is used today."
              runbook: docs/monitoring.md#rumenbudgetnearlyused
  - name: dollars count too
    interval: 1m
    input_series:
      - {series: 'rumen_spend_usd{instance="a"}', values: 1 1.9}
      - {series: 'rumen_cap_usd{instance="a"}', values: 2 2}
    alert_rule_test:
      - {alertname: RumenBudgetNearlyUsed, eval_time: 0m}
      - alertname: RumenBudgetNearlyUsed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "More than 90% of a hard cap is used today."
              runbook: docs/monitoring.md#rumenbudgetnearlyused
  - name: a dead letter that stays is reported
    interval: 1m
    input_series:
      - {series: 'rumen_failed{instance="a"}', values: 0x4 1x30}
    alert_rule_test:
      - {alertname: RumenWorkFailed, eval_time: 10m}
      - alertname: RumenWorkFailed
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Failed work waits for a retry."
              runbook: docs/monitoring.md#rumenworkfailed
  - name: half of a small limit is reported
    interval: 1m
    input_series:
      - {series: 'rumen_retained_wal_bytes{instance="a"}', values: 1e8x14 3e8x20}
      - {series: 'rumen_wal_headroom_bytes{instance="a"}', values: 4e8x14 2e8x20}
    alert_rule_test:
      - {alertname: RumenWalRetained, eval_time: 14m}
      - alertname: RumenWalRetained
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The replication slot holds more than 1 GiB of WAL, or half of what it may."
              runbook: docs/monitoring.md#rumenwalretained
  - name: so is a slot with no limit
    interval: 1m
    input_series:
      - {series: 'rumen_retained_wal_bytes{instance="a"}', values: 1e8x14 2e9x20}
    alert_rule_test:
      - {alertname: RumenWalRetained, eval_time: 14m}
      - alertname: RumenWalRetained
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The replication slot holds more than 1 GiB of WAL, or half of what it may."
              runbook: docs/monitoring.md#rumenwalretained
