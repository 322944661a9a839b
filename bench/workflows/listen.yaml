document: { dsl: 1.0.3, namespace: bench, name: listen, version: 1.0.0 }
do:
  - reply:
      listen:
        to:
          one:
            with: { type: bench.reply }
            correlate:
              number: { from: '${ .subject }', expect: '${ .n | tostring }' }
      output: { as: '${ .[0] }' }
