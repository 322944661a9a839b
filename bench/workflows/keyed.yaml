document:
  dsl: 1.0.3
  namespace: bench
  name: keyed
  version: 1.0.0
  metadata: { weir: { concurrency: { key: 'device-${ .n }', limit: 1 } } }
do:
  - sleep: { wait: { hours: 24 } }
