# promtool test rules alerts_test.yaml
# Each rule fires for the series named bad, and for none of the others. There is a sample each minute.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="weir", instance="bad"}', values: 1 0x9 }
      - { series: 'up{job="weir", instance="restarted"}', values: 1 1 1 1 0 0 }
      - { series: 'up{job="other", instance="other"}', values: 0x9 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirDown", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: '{instance="bad", job="weir"}', value: 1 }]
  - interval: 1m
    input_series:
      - { series: 'weir_commit_failed_changes_total{instance="bad"}', values: 0x8 1 1 }
      - { series: 'weir_commit_failed_changes_total{instance="recovered"}', values: 0 3x9 }
      - { series: 'weir_commit_failed_changes_total{instance="restarted"}', values: 3x7 0x2 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirCommitsFail", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ labels: '{instance="bad"}', value: 1 }]
  - interval: 1m
    input_series:
      - { series: 'weir_commit_duration_seconds_bucket{instance="bad", le="0.1"}', values: 0+90x20 }
      - { series: 'weir_commit_duration_seconds_bucket{instance="bad", le="1"}', values: 0+100x20 }
      - { series: 'weir_commit_duration_seconds_bucket{instance="bad", le="+Inf"}', values: 0+100x20 }
      - { series: 'weir_commit_duration_seconds_bucket{instance="quick", le="0.1"}', values: 0+999x20 }
      - { series: 'weir_commit_duration_seconds_bucket{instance="quick", le="+Inf"}', values: 0+1000x20 }
      - { series: 'weir_commit_duration_seconds_bucket{instance="idle", le="0.1"}', values: 0x20 }
      - { series: 'weir_commit_duration_seconds_bucket{instance="idle", le="+Inf"}', values: 5x20 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirCommitsSlow", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{ labels: '{instance="bad"}', value: 1 }]
  - interval: 1m
    input_series:
      - { series: 'weir_disk_free_bytes{instance="bad"}', values: 1500x10 }
      - { series: 'weir_disk_free_minimum_bytes{instance="bad"}', values: 512x10 }
      - { series: 'weir_disk_free_bytes{instance="roomy"}', values: 2500x10 }
      - { series: 'weir_disk_free_minimum_bytes{instance="roomy"}', values: 512x10 }
      - { series: 'weir_disk_free_bytes{instance="postgres"}', values: 0x10 }
      - { series: 'weir_disk_free_minimum_bytes{instance="postgres"}', values: 0x10 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirDiskLow", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ labels: '{instance="bad"}', value: 1 }]
  - interval: 1m
    input_series:
      - { series: 'weir_memory_bytes{instance="bad"}', values: 95x15 }
      - { series: 'weir_memory_limit_bytes{instance="bad"}', values: 100x15 }
      - { series: 'weir_memory_bytes{instance="peak"}', values: 50x11 95x3 }
      - { series: 'weir_memory_limit_bytes{instance="peak"}', values: 100x15 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirMemoryHigh", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{ labels: '{instance="bad"}', value: 1 }]
  - interval: 1m
    input_series:
      - { series: 'weir_throttle_engaged{instance="bad", reason="load"}', values: 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 }
      - { series: 'weir_throttle_engaged{instance="burst", reason="load"}', values: 0x14 1 1 1 0x2 }
      - { series: 'weir_throttle_engaged{instance="paused", reason="manual"}', values: 1x20 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirThrottled", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{ labels: '{instance="bad", reason="load"}', value: 1 }]
  - interval: 1m
    input_series:
      - { series: 'weir_throttle_engaged{instance="bad", reason="manual"}', values: 1x35 }
      - { series: 'weir_throttle_engaged{instance="lately", reason="startup"}', values: 0x19 1x15 }
      - { series: 'weir_throttle_engaged{instance="loaded", reason="load"}', values: 1x35 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirPaused", alertstate="firing"})
        eval_time: 35m
        exp_samples: [{ labels: '{instance="bad", reason="manual"}', value: 1 }]
  - interval: 1m
    input_series:
      - { series: 'weir_worker_active{instance="bad", worker="task"}', values: 0x35 }
      - { series: 'weir_worker_active{instance="bad", worker="job"}', values: 1x19 0x15 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirWorkerOff", alertstate="firing"})
        eval_time: 35m
        exp_samples: [{ labels: '{instance="bad", worker="task"}', value: 1 }]
  - interval: 1m
    input_series:
      - { series: 'weir_backlog_oldest_wait_seconds{org="bad", instance="a"}', values: 0+60x40 }
      - { series: 'weir_backlog_oldest_wait_seconds{org="bad", instance="b"}', values: 0+60x40 }
      - { series: 'weir_backlog_oldest_wait_seconds{org="moving"}', values: 600x40 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirBacklogOld", alertstate="firing"})
        eval_time: 40m
        exp_samples: [{ labels: '{org="bad"}', value: 1 }]
  - interval: 1m
    input_series:
      - { series: 'weir_backlog_runs{org="bad"}', values: 90x15 }
      - { series: 'weir_backlog_limit_runs{org="bad"}', values: 100x15 }
      - { series: 'weir_backlog_runs{org="half"}', values: 50x15 }
      - { series: 'weir_backlog_limit_runs{org="half"}', values: 100x15 }
      - { series: 'weir_backlog_runs{org="unbuffered"}', values: 1x15 }
      - { series: 'weir_backlog_limit_runs{org="unbuffered"}', values: 0x15 }
      - { series: 'weir_backlog_runs{org="unlimited"}', values: 9000x15 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirBufferNearlyFull", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{ labels: '{org="bad"}', value: 1 }]
  - interval: 1m
    input_series:
      - { series: 'weir_refusals_total{org="bad", gate="buffer", reason="full"}', values: 0+2x20 }
      - { series: 'weir_refusals_total{org="burst", gate="buffer", reason="full"}', values: 0x15 500x4 }
      - { series: 'weir_refusals_total{org="throttled", gate="system_throttle", reason="load"}', values: 0+2x20 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirRefusing", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{ labels: '{gate="buffer", org="bad", reason="full"}', value: 1 }]
  - interval: 1m
    input_series:
      - { series: 'weir_deferred_oldest_wait_seconds{org="bad"}', values: 0+60x10 }
      - { series: 'weir_deferred_oldest_wait_seconds{org="moving"}', values: 2x10 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirDeliveryBehind", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ labels: '{org="bad"}', value: 1 }]
  - interval: 1m
    input_series:
      - { series: 'weir_runs_ended_total{org="bad", status="faulted"}', values: 0+2x25 }
      - { series: 'weir_runs_ended_total{org="bad", status="completed"}', values: 0+8x25 }
      - { series: 'weir_runs_ended_total{org="busy", status="faulted"}', values: 0+2x25 }
      - { series: 'weir_runs_ended_total{org="busy", status="completed"}', values: 0+100x25 }
      - { series: 'weir_runs_ended_total{org="small", status="faulted"}', values: 0x14 2x10 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirRunsFault", alertstate="firing"})
        eval_time: 25m
        exp_samples: [{ labels: '{org="bad"}', value: 1 }]
  - interval: 1m
    input_series:
      - { series: 'weir_limit_pushed_back{org="o", limit="bad"}', values: 1 1 1 1 1 1 0 1 1 1 1 1 1 0 1 1 1 1 1 1 0 }
      - { series: 'weir_limit_waiting_tasks{org="o", limit="bad"}', values: 9x20 }
      - { series: 'weir_limit_pushed_back{org="o", limit="once"}', values: 0x15 1x2 0x1 }
      - { series: 'weir_limit_waiting_tasks{org="o", limit="once"}', values: 9x20 }
      - { series: 'weir_limit_pushed_back{org="o", limit="unused"}', values: 1x20 }
      - { series: 'weir_limit_waiting_tasks{org="o", limit="unused"}', values: 0x20 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirLimitPushedBack", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{ labels: '{limit="bad", org="o"}', value: 1 }]
  - interval: 1m
    input_series:
      - { series: 'weir_sink_backlog_events{org="bad"}', values: 0+500x20 }
      - { series: 'weir_sink_backlog_events{org="burst"}', values: 0x15 9000x4 }
      - { series: 'weir_sink_backlog_events{org="a few set aside"}', values: 3x20 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirSinkBehind", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{ labels: '{org="bad"}', value: 1 }]
  - interval: 1m
    input_series:
      - { series: 'weir_spans_total{instance="bad", outcome="failed"}', values: 0+5x20 }
      - { series: 'weir_spans_total{instance="good", outcome="sent"}', values: 0+5x20 }
      - { series: 'weir_spans_total{instance="once", outcome="dropped"}', values: 0x16 50x3 }
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="WeirSpansLost", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{ labels: '{instance="bad"}', value: 1 }]
