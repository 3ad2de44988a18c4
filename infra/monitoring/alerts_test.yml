rule_files: [alerts.yml]

evaluation_interval: 1m

tests:
  - name: a steady service raises nothing, and a stalled one raises the right alert
    interval: 1m
    input_series:
      - {series: 'up{job="fakesift"}', values: 1+0x60}
      - {series: 'fakesift_requests_total{status="200"}', values: 0+600x60}
      - {series: 'fakesift_requests_total{status="503"}', values: 0+1x60}
      - {series: 'fakesift_scans_total{modality="image",decision="clear"}', values: 0+600x60}
      - {series: 'fakesift_scans_total{modality="image",decision="flag"}', values: 0+6x60}
      - {series: 'fakesift_oldest_job_seconds{modality="video"}', values: 900+0x60}
      - {series: 'fakesift_oldest_job_seconds{modality="image"}', values: 1+0x40 0+60x20}
    alert_rule_test:
      - {alertname: FakesiftDown, eval_time: 55m}
      - {alertname: FakesiftRefusesRequests, eval_time: 55m}
      - {alertname: FakesiftFlagsMany, eval_time: 55m}
      - {alertname: FakesiftFallsBehind, eval_time: 40m}
      - alertname: FakesiftFallsBehind
        eval_time: 55m
        exp_alerts:
          - exp_labels: {modality: image, severity: page}
            exp_annotations: {summary: Jobs for image wait too long. Add replicas.}
