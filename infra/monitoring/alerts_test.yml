rule_files: [alerts.yml]

tests:
  - name: a steady service raises nothing, and a stalled one raises the right alert
    input_series:
      - {series: 'up{job="fakesift"}', values: 1x60}
      - {series: 'fakesift_requests_total{status="200"}', values: 0+600x60}
      - {series: 'fakesift_requests_total{status="503"}', values: 0+1x60}
      - {series: 'fakesift_scans_total{modality="image",decision="clear"}', values: 0+600x60}
      - {series: 'fakesift_scans_total{modality="image",decision="flag"}', values: 0+6x60}
      - {series: 'fakesift_oldest_job_seconds{modality="video"}', values: 900x60}
      - {series: 'fakesift_oldest_job_seconds{modality="image"}', values: 1x40 0+60x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 40m, exp_samples: []}
      - expr: count by (alertname, modality) (ALERTS{alertstate="firing"})
        eval_time: 55m
        exp_samples: [{labels: '{alertname="FakesiftFallsBehind",modality="image"}', value: 1}]
