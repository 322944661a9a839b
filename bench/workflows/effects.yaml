document: { dsl: 1.0.3, namespace: bench, name: effects, version: 1.0.0 }
do:
  - first:
      call: http
      with: { method: post, endpoint: 'http://mock.invalid/next', body: { n: '${ .n }' } }
  - second:
      call: http
      with: { method: post, endpoint: 'http://mock.invalid/next', body: { n: '${ .n }' } }
  - third:
      call: http
      with: { method: post, endpoint: 'http://mock.invalid/next', body: { n: '${ .n }' } }
