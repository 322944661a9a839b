# Restarts one host, and faults unless it becomes healthy.
document:
  dsl: 1.0.3
  namespace: examples
  name: restart-host
  version: 1.0.0
input:
  from:
    host: ${ .host }
    url: ${ (.api // "http://127.0.0.1:8089") + "/hosts/" + (.host | @uri) }
use:
  retries:
    # Short, so that the example is quick. A real host needs seconds.
    briefly:
      delay: { milliseconds: 100 }
      backoff: { exponential: {} }
      limit:
        attempt: { count: 3 }
do:
  # Every attempt has the same Idempotency-Key, so the service can restart just once.
  - restart:
      try:
        - askForRestart:
            call: http
            with:
              method: post
              endpoint: ${ $context.url + "/restart" }
      catch:
        when: .status >= 500
        retry: briefly
  - awaitHealth:
      try:
        - checkHealth:
            call: http
            with:
              method: get
              endpoint: ${ $context.url + "/health" }
      catch:
        retry: briefly
output:
  as:
    host: ${ $context.host }
    outcome: restarted
