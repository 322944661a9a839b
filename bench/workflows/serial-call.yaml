document:
  dsl: 1.0.3
  namespace: bench
  name: serial-call
  version: 1.0.0
  metadata: { weir: { concurrency: { limit: 1 } } }
do:
  - only:
      call: http
      with: { method: post, endpoint: 'http://mock.invalid/next', body: { n: '${ .n }' } }
