# All items are under way at once, and the limit lets their calls through one by one.
document: { dsl: 1.0.3, namespace: bench, name: trickle, version: 1.0.0 }
do:
  - each:
      metadata: { weir: { parallel: 100000 } }
      for: { in: '${ [range(.n)] }' }
      do:
        - one:
            metadata: { weir: { limits: [single] } }
            call: http
            with: { method: post, endpoint: 'http://mock.invalid/next', body: { n: 1 } }
      output: { as: { n: '${ map(.n) | add }' } }
