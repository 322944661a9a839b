# The workflow effects, with a key, a priority, an expiry and a named limit.
document:
  dsl: 1.0.3
  namespace: bench
  name: effects
  version: 2.0.0
  metadata:
    weir: { priority: 6, expire: PT1H, concurrency: [{ key: '${ .n }', limit: 1 }] }
do:
  - first:
      metadata: { weir: { limits: [loose] } }
      call: http
      with: { method: post, endpoint: 'http://mock.invalid/next', body: { n: '${ .n }' } }
  - second:
      metadata: { weir: { limits: [loose] } }
      call: http
      with: { method: post, endpoint: 'http://mock.invalid/next', body: { n: '${ .n }' } }
  - third:
      metadata: { weir: { limits: [loose] } }
      call: http
      with: { method: post, endpoint: 'http://mock.invalid/next', body: { n: '${ .n }' } }
