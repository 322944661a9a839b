document: { dsl: 1.0.3, namespace: bench, name: children, version: 1.0.0 }
do:
  - each:
      metadata: { weir: { parallel: 50 } }
      for: { in: '${ [range(.n)] }' }
      do:
        - child: { run: { workflow: { namespace: bench, name: call, version: 1.0.0, input: { n: 1 } } } }
      output: { as: { n: '${ map(.n) | add }' } }
