document: { dsl: 1.0.3, namespace: bench, name: nest, version: 1.0.0 }
do:
  - deeper:
      if: .n > 0
      run: { workflow: { namespace: bench, name: nest, version: 1.0.0, input: { n: '${ .n - 1 }' } } }
      output: { as: { n: '${ .n + 2 }' } }
