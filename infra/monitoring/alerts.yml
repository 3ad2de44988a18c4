groups:
  - name: fakesift
    rules:
      - alert: FakesiftDown
        expr: up{job="fakesift"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: The service or its database is not answering, or the key for metrics is wrong. Run fakesift doctor.

      - alert: FakesiftRefusesRequests
        expr: sum(rate(fakesift_requests_total{status=~"5.."}[5m])) > 0.05 * sum(rate(fakesift_requests_total[5m]))
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Over 5% of requests fail. The media store or a disk is likely to be down or full.

      - alert: FakesiftFallsBehind
        expr: fakesift_oldest_job_seconds{modality="image"} > 300 or fakesift_oldest_job_seconds > 3600
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Jobs for {{ $labels.modality }} wait too long. Add replicas.

      - alert: FakesiftReplicasDie
        expr: sum(increase(fakesift_scan_crashes_total[30m])) > 20
        labels: {severity: ticket}
        annotations:
          summary: Replicas keep dying. Check their memory.

      - alert: FakesiftCannotReadUploads
        expr: sum(increase(fakesift_scans_total{decision="error"}[1h])) > 20 + 0.05 * sum(increase(fakesift_scans_total[1h]))
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Over 5% of uploads cannot be read. Their reports give the cause.

      - alert: FakesiftFlagsMany
        expr: >-
          sum by (modality) (increase(fakesift_scans_total{decision="flag"}[6h]))
          > 20 + 0.1 * sum by (modality) (increase(fakesift_scans_total[6h]))
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Over 10% of {{ $labels.modality }} uploads are flagged. Look for a campaign, or a new kind of real file.

      - alert: FakesiftWebhooksFail
        expr: >-
          sum(rate(fakesift_webhook_attempts_total{outcome!="delivered"}[15m]))
          > 0.5 * sum(rate(fakesift_webhook_attempts_total[15m]))
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Most calls to webhooks fail.
