# A negative number has a key of its own, and ends at once. The others share 1,000 keys.
document:
  dsl: 1.0.3
  namespace: bench
  name: blocked
  version: 1.0.0
  metadata: { weir: { concurrency: { key: '${ if .n < 0 then .n else .n % 1000 end }', limit: 1 } } }
do:
  - sleep: { if: .n >= 0, wait: { hours: 24 } }
  - add: { set: { n: '${ .n + 1 }' } }
