# It stops at 2 GiB, so that a broken cap cannot take the machine down.
document: { dsl: 1.0.3, namespace: bench, name: script-hog, version: 1.0.0 }
do:
  - hog:
      run:
        script:
          language: js
          code: |
            const kept = []
            while (kept.length < 2048) kept.push(new Uint8Array(1 << 20).fill(1))
            return { n: kept.length }
