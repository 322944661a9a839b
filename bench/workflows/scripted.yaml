document: { dsl: 1.0.3, namespace: bench, name: scripted, version: 1.0.0 }
do:
  - repeat:
      for: { in: '${ [range(.n)] }' }
      do:
        - add:
            run:
              script:
                language: js
                arguments: { n: '${ .n }' }
                code: |
                  const words = JSON.parse(JSON.stringify(Array.from({ length: 50 }, (_, i) => (n * i).toString(36))));
                  return { n: n + words.sort().length / 50 };
