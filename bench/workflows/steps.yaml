document: { dsl: 1.0.3, namespace: bench, name: steps, version: 1.0.0 }
do:
  - step1: { set: { n: '${ .n + 1 }' } }
  - step2: { set: { n: '${ .n + 1 }' } }
  - step3: { set: { n: '${ .n + 1 }' } }
  - step4: { set: { n: '${ .n + 1 }' } }
  - step5: { set: { n: '${ .n + 1 }' } }
  - step6: { set: { n: '${ .n + 1 }' } }
  - step7: { set: { n: '${ .n + 1 }' } }
  - step8: { set: { n: '${ .n + 1 }' } }
  - step9: { set: { n: '${ .n + 1 }' } }
  - step10: { set: { n: '${ .n + 1 }' } }
