document: { dsl: 1.0.3, namespace: bench, name: broadcast, version: 1.0.0 }
do:
  - hear:
      listen: { to: { one: { with: { type: bench.all } } } }
      output: { as: { n: '${ $input.n + .[0].n }' } }
