document: { dsl: 1.0.3, namespace: bench, name: script, version: 1.0.0 }
do:
  - add:
      run:
        script:
          language: js
          arguments: { n: '${ .n }' }
          code: 'return { n: n + 1 }'
