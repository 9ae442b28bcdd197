# Each alert has an entry in docs/monitoring.md. The scrape job must be named `rumen`.
# Every replica of the API reports the same figures, so the rules leave `instance` out.
groups:
  - name: rumen
    rules:
      - alert: RumenNotScraped
        expr: absent(up{job="rumen"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Rumen API answers Prometheus, so no other alert can fire.
          runbook: docs/monitoring.md#rumennotscraped
      - alert: RumenServiceDown
        expr: min without (instance, pod) (rumen_healthy{stage=~"store|broker|connector|capture"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Changes do not reach Rumen: {{ $labels.stage }} is unhealthy."
          runbook: docs/monitoring.md#rumenservicedown
      - alert: RumenNoWorker
        expr: max without (instance, pod) (rumen_workers) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is ready.
          runbook: docs/monitoring.md#rumennoworker
      - alert: RumenStageStalled
        expr: >
          min without (instance, pod) (rumen_healthy{stage=~"route|live|bulk|gate|calls"}) == 0
          and ignoring (stage) max without (instance, pod) (rumen_workers) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Workers run, but {{ $labels.stage }} is stalled."
          runbook: docs/monitoring.md#rumenstagestalled
      - alert: RumenLagHigh
        expr: max without (instance, pod) (rumen_lag_seconds{stage=~"capture|route|live"}) > 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Live changes wait more than 20 s at {{ $labels.stage }}."
          runbook: docs/monitoring.md#rumenlaghigh
      - alert: RumenKeyRejected
        expr: min without (instance, pod) (rumen_healthy{stage=~"writer|embedder"}) == 0
        labels: {severity: critical}
        annotations:
          summary: "The provider rejects the {{ $labels.stage }}'s key or account."
          runbook: docs/monitoring.md#rumenkeyrejected
      - alert: RumenProviderFailing
        expr: max without (instance, pod) (rumen_provider_paused) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Requests of the {{ $labels.role }} have failed for half an hour."
          runbook: docs/monitoring.md#rumenproviderfailing
      - alert: RumenBudgetNearlyUsed
        expr: >
          max without (instance, pod) (
            rumen_spend_usd / (rumen_cap_usd > 0) > 0.9
            or rumen_spend_calls / ignoring (cap) (rumen_cap_calls{cap="hard"} > 0) > 0.9)
        labels: {severity: warning}
        annotations:
          summary: More than 90% of a hard cap is used today.
          runbook: docs/monitoring.md#rumenbudgetnearlyused
      - alert: RumenWorkFailed
        expr: max without (instance, pod) (rumen_failed) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Failed work waits for a retry.
          runbook: docs/monitoring.md#rumenworkfailed
      - alert: RumenWalRetained
        expr: >
          max without (instance, pod) (
            rumen_retained_wal_bytes > 2^30 or rumen_retained_wal_bytes > rumen_wal_headroom_bytes)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The replication slot holds more than 1 GiB of WAL, or half of what it may.
          runbook: docs/monitoring.md#rumenwalretained
