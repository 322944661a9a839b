# Sleeps until the moment n, in milliseconds since 1970, and adds one unless it woke early.
document: { dsl: 1.0.3, namespace: bench, name: alarm, version: 1.0.0 }
do:
  - sleep:
      wait: ${ "PT\([.n - now * 1000 | ceil, 0] | max / 1000)S" }
  - wake:
      set: { n: '${ if now * 1000 >= .n - 1 then .n + 1 else .n end }' }
