# Each step adds one the slow way, so that a run costs far more than a refusal.
document: { dsl: 1.0.3, namespace: bench, name: heavy, version: 1.0.0 }
do:
  - step1: { set: { n: '${ reduce range(10000) as $i (.n - 9999; . + 1) }' } }
  - step2: { set: { n: '${ reduce range(10000) as $i (.n - 9999; . + 1) }' } }
  - step3: { set: { n: '${ reduce range(10000) as $i (.n - 9999; . + 1) }' } }
  - step4: { set: { n: '${ reduce range(10000) as $i (.n - 9999; . + 1) }' } }
  - step5: { set: { n: '${ reduce range(10000) as $i (.n - 9999; . + 1) }' } }
  - step6: { set: { n: '${ reduce range(10000) as $i (.n - 9999; . + 1) }' } }
  - step7: { set: { n: '${ reduce range(10000) as $i (.n - 9999; . + 1) }' } }
  - step8: { set: { n: '${ reduce range(10000) as $i (.n - 9999; . + 1) }' } }
  - step9: { set: { n: '${ reduce range(10000) as $i (.n - 9999; . + 1) }' } }
  - step10: { set: { n: '${ reduce range(10000) as $i (.n - 9999; . + 1) }' } }
