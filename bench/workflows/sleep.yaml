document: { dsl: 1.0.3, namespace: bench, name: sleep, version: 1.0.0 }
do:
  - sleep: { wait: { hours: 24 } }
