document: { dsl: 1.0.3, namespace: bench, name: replies, version: 1.0.0 }
do:
  - each:
      metadata: { weir: { parallel: 100000 } }
      for: { in: '${ [range(.n)] }' }
      do:
        - hear:
            listen: { to: { one: { with: { type: bench.reply }, correlate: { item: { from: .data.n, expect: '${ $item }' } } } } }
      output: { as: { n: '${ map(.[0].n) | add }' } }
