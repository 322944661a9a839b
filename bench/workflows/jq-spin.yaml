document: { dsl: 1.0.3, namespace: bench, name: jq-spin, version: 1.0.0 }
do:
  - spin: { set: { n: '${ until(false; .) }' } }
