document: { dsl: 1.0.3, namespace: bench, name: call, version: 1.0.0 }
do:
  - only:
      call: http
      with: { method: post, endpoint: 'http://mock.invalid/next', body: { n: '${ .n }' } }
