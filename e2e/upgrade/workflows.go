package main

// workflows are those of the namespace fixture. While a fixture is made, a call
// to /hold is never answered and one to /fail gets 503. Afterwards every call
// gets its own path as its reply.
var workflows = map[string]string{
	"double": `
do:
  - double: {set: '${ .n * 2 }'}`,

	"bulk": `
do:
  - same: {set: '${ .n }'}`,

	"call": `
do:
  - first: {call: http, with: {method: post, endpoint: 'DOWNSTREAM/once/call'}, export: {as: '${ {first: .} }'}}
  - held: {call: http, with: {method: post, endpoint: 'DOWNSTREAM/hold/call'}}
output: {as: '${ [$context.first, .] }'}`,

	"sleep": `
do:
  - sleep: {wait: {hours: 1}}`,

	"backoff": `
do:
  - persist:
      try:
        - send: {call: http, with: {method: post, endpoint: DOWNSTREAM/fail/backoff}}
      catch:
        retry: {delay: {hours: 1}, limit: {attempt: {count: 1}}}`,

	"fault": `
do:
  - first: {call: http, with: {method: post, endpoint: DOWNSTREAM/once/fault}}
  - send: {call: http, with: {method: post, endpoint: DOWNSTREAM/fail/fault}}`,

	"listen": `
do:
  - hear:
      listen:
        to:
          one:
            with: {type: fixture.go}
            correlate: {key: {from: .data.key, expect: '${ .key }'}}
output: {as: '${ .[0].key }'}`,

	"ask": `
do:
  - ask: {call: approval, with: {title: 'Ship it?'}}
output: {as: '${ .choice }'}`,

	"parent": `
do:
  - delegate: {run: {workflow: {namespace: fixture, name: ask, version: 1.0.0}}}
output: {as: '${ {child: .} }'}`,

	"fork": `
do:
  - together:
      fork:
        branches:
          - done: {set: '${ "done" }'}
          - sleep: {wait: {hours: 1}, output: {as: '${ "slept" }'}}
          - held: {call: http, with: {method: post, endpoint: DOWNSTREAM/hold/fork}}`,

	"loop": `
do:
  - each:
      metadata: {weir: {parallel: 2}}
      for: {in: '${ [range(6)] }'}
      do:
        - send: {call: http, with: {method: post, endpoint: 'DOWNSTREAM/${ if $item < 2 then "once" else "hold" end }/${ $item }'}}`,

	"secret": `
use: {secrets: [password]}
do:
  - read: {set: {before: '${ $secrets.password }'}}
  - sleep: {wait: {hours: 1}}
  - compare: {set: '${ [.before == $secrets.password, (.before | length)] }'}`,

	"blob": `
do:
  - grow:
      for: {in: '${ [range(40)] }'}
      do:
        - add: {set: {numbers: '${ .numbers + [$item] }'}}
  - sleep: {wait: {hours: 1}}
  - sum: {set: '${ [(.numbers | add), ($workflow.input.numbers | length)] }'}`,

	"every": `
schedule: {every: {minutes: 30}}
do:
  - tick: {set: '${ "tick" }'}`,

	"cron": `
schedule: {cron: '0 * * * *'}
do:
  - tick: {set: '${ "tick" }'}`,

	"on": `
schedule: {on: {one: {with: {type: fixture.start}}}}
do:
  - read: {set: '${ .[0].data.key }'}`,

	"pair": `
schedule: {on: {all: [{with: {type: fixture.half}}, {with: {type: fixture.go}}]}}
do:
  - read: {set: '${ map(.data.key) }'}`,
}
