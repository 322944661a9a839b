document: { dsl: 1.0.3, namespace: bench, name: carry, version: 1.0.0 }
do:
  - step1: { set: { n: '${ .n + 1 }', text: '${ .text }' } }
  - step2: { set: { n: '${ .n + 1 }', text: '${ .text }' } }
  - step3: { set: { n: '${ .n + 1 }', text: '${ .text }' } }
  - step4: { set: { n: '${ .n + 1 }', text: '${ .text }' } }
  - step5: { set: { n: '${ .n + 1 }', text: '${ .text }' } }
  - step6: { set: { n: '${ .n + 1 }', text: '${ .text }' } }
  - step7: { set: { n: '${ .n + 1 }', text: '${ .text }' } }
  - step8: { set: { n: '${ .n + 1 }', text: '${ .text }' } }
  - step9: { set: { n: '${ .n + 1 }', text: '${ .text }' } }
  - step10: { set: { n: '${ .n + 1 }', text: '${ .text }' } }
