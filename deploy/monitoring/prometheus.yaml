# A Prometheus configuration for one node. List every node of a cluster: each counts its own work.
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: weir
    scrape_interval: 15s
    authorization: { credentials_file: /etc/prometheus/weir.token }
    static_configs:
      - targets: ["127.0.0.1:3000"]
