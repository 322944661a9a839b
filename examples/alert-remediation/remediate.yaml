# Takes an Alertmanager webhook as it comes. Restarts each host that is firing,
# and opens a ticket for any that does not recover.
document:
  dsl: 1.0.3
  namespace: examples
  name: remediate
  version: 1.0.0
input:
  schema:
    document:
      type: object
      required: [alerts]
  # One host may be in several alerts, and is restarted once.
  from:
    api: ${ .api // "http://127.0.0.1:8089" }
    hosts: >-
      ${ [.alerts[] | select(.status == "firing" and .labels.instance)
          | {host: (.labels.instance | sub(":[0-9]+$"; "")), alert: .labels.alertname}]
         | group_by(.host) | map({host: .[0].host, alerts: (map(.alert) | unique)}) }
do:
  - eachHost:
      metadata:
        weir: { parallel: 5 }
      for:
        each: target
        in: ${ .hosts }
      do:
        - recover:
            try:
              - restart:
                  run:
                    workflow:
                      namespace: examples
                      name: restart-host
                      version: 1.0.0
                      input:
                        api: ${ $context.api }
                        host: ${ $target.host }
            catch:
              do:
                - openTicket:
                    call: http
                    with:
                      method: post
                      endpoint: ${ $context.api + "/tickets" }
                      body:
                        title: ${ "\($target.host) did not recover from \($target.alerts | join(", "))" }
                        cause: ${ $error.detail }
                    output:
                      as:
                        host: ${ $target.host }
                        outcome: ticket opened
                        ticket: ${ .id }
