document: { dsl: 1.0.3, namespace: bench, name: count, version: 1.0.0 }
do:
  - repeat:
      for: { in: '${ [range(.n)] }' }
      do:
        - next: { set: { n: '${ .n + 1 }' } }
