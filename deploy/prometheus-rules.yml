# Example rules for Assay's /metrics. The first group covers what Assay can't report when it is itself down.
groups:
  - name: assay-health
    rules:
      - alert: AssayDown
        expr: absent(up{job="assay"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: No Assay web process answers.}
      - alert: AssayBackgroundWorkStopped
        expr: time() - max(assay_background_timestamp_seconds) > 300 or absent(assay_background_timestamp_seconds)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Assay's workers or its beat process have stopped, so nothing is evaluated or sent."}
      - alert: AssayEvaluationOverdue
        expr: max by (customer, pipeline) (assay_evaluation_lag_seconds) > 900
        labels: {severity: warning}
        annotations: {summary: "The figures of {{ $labels.customer }}/{{ $labels.pipeline }} are out of date."}
      - alert: AssayDeliveryOverdue
        expr: max(assay_delivery_lag_seconds) > 300
        labels: {severity: critical}
        annotations: {summary: Messages are waiting in Assay's outbox.}
      - alert: AssayMessagesFailed
        expr: max(delta(assay_outbox_messages{state=~"failed|unsent"}[1h])) > 0
        labels: {severity: warning}
        annotations: {summary: Assay could not send a message.}
      - alert: AssayServerErrors
        expr: >
          sum(rate(assay_request_duration_seconds_count{status="5xx"}[10m]))
          / sum(rate(assay_request_duration_seconds_count[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Over 5% of Assay's requests fail.}

  # Leave these out if an Alertmanager channel already carries Assay's own alerts.
  - name: assay-findings
    rules:
      - alert: AssaySlaBreached
        expr: max by (customer, pipeline, sla) (assay_sla_status{status="breached"}) == 1
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.customer }}/{{ $labels.pipeline }} is in breach of {{ $labels.sla }}."}
      - alert: AssayMajorDrift
        expr: count by (customer, pipeline) (max by (customer, pipeline, signal) (assay_drift_level) == 2)
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.customer }}/{{ $labels.pipeline }} has major drift in {{ $value }} signals."}
