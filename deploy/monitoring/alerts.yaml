# Prometheus alert rules for Weir. The thresholds are a start: a backlog that
# is hours long may be just what a quota is for.
groups:
  - name: weir
    rules:
      - alert: WeirDown
        expr: up{job="weir"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus"
          description: Check that the node runs, and that the token of the scrape is still valid.
      - alert: WeirCommitsFail
        expr: increase(weir_commit_failed_changes_total[5m]) > 0
        labels: { severity: critical }
        annotations:
          summary: The store of {{ $labels.instance }} refuses writes
          description: Accepted runs are safe, and go on when it takes writes again. The log has the cause under "A commit failed".
      - alert: WeirCommitsSlow
        expr: histogram_quantile(0.99, rate(weir_commit_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Commits on {{ $labels.instance }} take {{ $value | humanizeDuration }}
          description: Every start and every call waits for a commit. Look at the disk or the database.
      - alert: WeirDiskLow
        expr: weir_disk_free_bytes < 4 * weir_disk_free_minimum_bytes
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanize1024 }}B of disk left"
          description: Below systemThrottle.minimumFreeDisk it refuses new work.
      - alert: WeirMemoryHigh
        expr: weir_memory_bytes / weir_memory_limit_bytes > 0.9
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its memory limit"
          description: Above systemThrottle.maximumMemory it refuses new work.
      # Under load the throttle engages and releases by turns, so this takes its share of the time.
      - alert: WeirThrottled
        expr: avg_over_time(weir_throttle_engaged{reason!~"manual|startup"}[10m]) > 0.5
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} refuses new work, for {{ $labels.reason }}"
          description: "`weir status` names the setting and the reading."
      - alert: WeirPaused
        expr: weir_throttle_engaged{reason=~"manual|startup"} == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Pickups on {{ $labels.instance }} are still paused
          description: "`weir throttle restart` lifts the pause."
      - alert: WeirWorkerOff
        expr: weir_worker_active == 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.worker }} worker of {{ $labels.instance }} is still off
          description: "`weir workers activate` turns the task worker on, and with --jobs the job worker."
      - alert: WeirBacklogOld
        expr: max by (org) (weir_backlog_oldest_wait_seconds) > 1800
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A run of {{ $labels.org }} has waited {{ $value | humanizeDuration }} to start
          description: "`weir status --org {{ $labels.org }}` names the limit that holds it."
      - alert: WeirBufferNearlyFull
        expr: max by (org) (weir_backlog_runs / (weir_backlog_limit_runs > 0)) > 0.8
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The buffer of {{ $labels.org }} is {{ $value | humanizePercentage }} full
          description: When it is full, starts get 429. Raise the plan's runs or buffer, or slow the sender.
      - alert: WeirRefusing
        expr: sum by (org, gate, reason) (rate(weir_refusals_total{gate!="system_throttle"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.gate }} keeps refusing work of {{ $labels.org }} ({{ $labels.reason }})"
          description: Senders that do not obey Retry-After lose this work.
      - alert: WeirDeliveryBehind
        expr: max by (org) (weir_deferred_oldest_wait_seconds) > 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: An event of {{ $labels.org }} has waited {{ $value | humanizeDuration }} for the deliverer
          description: "`weir throttle delivery` shows both paths."
      - alert: WeirRunsFault
        expr: >-
          sum by (org) (increase(weir_runs_ended_total{status="faulted"}[15m])) / sum by (org) (increase(weir_runs_ended_total[15m])) > 0.1
          and sum by (org) (increase(weir_runs_ended_total{status="faulted"}[15m])) >= 5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the runs of {{ $labels.org }} fault"
          description: "`weir runs --status faulted --org {{ $labels.org }}` lists them."
      # Each pause ends with a call that asks again, so this too takes its share of the time.
      - alert: WeirLimitPushedBack
        expr: max by (org, limit) (avg_over_time(weir_limit_pushed_back[10m])) > 0.5 and max by (org, limit) (weir_limit_waiting_tasks) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The service behind {{ $labels.limit }} of {{ $labels.org }} keeps asking callers to stay away
          description: "`weir limits get {{ $labels.limit }} --org {{ $labels.org }}` shows which keys, and until when."
      - alert: WeirSinkBehind
        expr: max by (org) (weir_sink_backlog_events) > 1000
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanize }} events wait for the sink of {{ $labels.org }}"
          description: "Past 100,000 the oldest are dropped. `weir events outbox --org {{ $labels.org }}` has the last error."
      - alert: WeirSpansLost
        expr: sum by (instance) (rate(weir_spans_total{outcome!="sent"}[5m])) > 0
        for: 15m
        labels: { severity: info }
        annotations:
          summary: Traces of {{ $labels.instance }} have gaps
          description: The collector is down or too slow. Runs are not affected. OTEL_TRACES_SAMPLER sends fewer.
