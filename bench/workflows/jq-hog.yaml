# It stops at 1 GiB, so that a broken cap cannot take the machine down.
document: { dsl: 1.0.3, namespace: bench, name: jq-hog, version: 1.0.0 }
do:
  - hog: { set: { n: '${ reduce range(30) as $i ("x"; . + .) | utf8bytelength }' } }
