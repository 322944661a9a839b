document: { dsl: 1.0.3, namespace: bench, name: script-spin, version: 1.0.0 }
do:
  - spin:
      run:
        script:
          language: js
          code: for (;;) {}
