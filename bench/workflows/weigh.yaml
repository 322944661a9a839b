document: { dsl: 1.0.3, namespace: bench, name: weigh, version: 1.0.0 }
do:
  - weigh: { set: { n: '${ .text | utf8bytelength }' } }
