document: { dsl: 1.0.3, namespace: bench, name: soak, version: 1.0.0 }
do:
  - call:
      call: http
      with: { method: post, endpoint: 'http://mock.invalid/next', body: { n: '${ .n }' } }
  - grow: { set: { n: '${ .n }', list: '${ [range(.n; .n + 400)] }' } }
  - sleep: { wait: { milliseconds: 20 } }
  - child:
      run: { workflow: { namespace: bench, name: steps, version: 1.0.0, input: { n: '${ .n }' } } }
  - fail:
      if: $workflow.input.n % 10 == 0
      raise: { error: { type: 'https://example.com/errors/soak', status: 500 } }
