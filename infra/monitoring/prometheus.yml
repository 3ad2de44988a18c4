global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: fakesift
    authorization:
      credentials_file: /run/secrets/metrics_key
    static_configs:
      - targets: [fakesift:8000]
