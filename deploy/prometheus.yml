global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # Any one API process has the metrics of the whole installation.
  - job_name: bearingwatch
    authorization:
      credentials_file: /run/metrics/token
    static_configs:
      - targets: ["api:8000"]
