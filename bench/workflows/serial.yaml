document:
  dsl: 1.0.3
  namespace: bench
  name: serial
  version: 1.0.0
  metadata: { weir: { concurrency: { limit: 1 } } }
do:
  - only: { set: { n: '${ .n + 1 }' } }
