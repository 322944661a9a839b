document: { dsl: 1.0.3, namespace: bench, name: limited, version: 1.0.0 }
do:
  - only:
      metadata: { weir: { limits: [api] } }
      call: http
      with: { method: post, endpoint: 'http://mock.invalid/next', body: { n: '${ .n }' } }
