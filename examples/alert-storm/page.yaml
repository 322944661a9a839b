# Turns a storm of alerts into one page for each service, and sends severity 1 first.
document:
  dsl: 1.0.3
  namespace: examples
  name: page
  version: 1.0.0
  metadata:
    weir:
      # Short, so that the example is quick. The run's input is then all the service's alerts.
      debounce: { key: '${ .service }', period: PT1S, maxWait: PT30S, keep: all }
      priority: ${ if (.severity | tonumber) == 1 then 9 else 5 end }
      # The pager takes one page at a time. Priority decides who is next.
      concurrency: { limit: 1 }
      # A page that is an hour late helps nobody.
      expire: PT1H
input:
  from:
    api: ${ .[0].api // "http://127.0.0.1:8089" }
    page:
      service: ${ .[0].service }
      severity: ${ map(.severity | tonumber) | min }
      alerts: ${ length }
      checks: ${ map(.check) | unique }
do:
  - page:
      call: http
      with:
        method: post
        endpoint: ${ .api + "/pages" }
        body: ${ .page }
output:
  as: ${ $context.page }
