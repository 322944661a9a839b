document:
  dsl: 1.0.3
  namespace: bench
  name: queued
  version: 1.0.0
  metadata: { weir: { concurrency: { limit: 1 } } }
do:
  - sleep: { wait: { hours: 24 } }
