document: { dsl: 1.0.3, namespace: bench, name: loop, version: 1.0.0 }
do:
  - repeat:
      for: { in: '${ [range(.n)] }' }
      do:
        - next:
            call: http
            with: { method: post, endpoint: 'http://mock.invalid/next', body: { n: '${ .n }' } }
