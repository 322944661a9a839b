package interp_test

import "testing"

// TestAnswers has the rows of "Where the standard is silent" in docs/language.md.
func TestAnswers(t *testing.T) {
	retrying := func(path, policy string) string {
		return `do: [{t: {try: [{a: {GET(` + path + `)}}], catch: {retry: ` + policy + `}}}]`
	}
	const exhausted = "communication at /do/0/t/try/0/a"
	check(t, []scenario{
		{name: "initial context", input: `{"a":1}`, source: "input: {from: .a}\ndo: [{a: {set: {}}}, {b: {set: '${ $context }'}}]", want: `1`},
		{name: "dot in export.as", source: `do: [{a: {set: {n: 1}, output: {as: .n}, export: {as: '[.]'}}}, {b: {set: '${ $context }'}}]`, want: `[1]`},
		{name: "export in parallel branches", input: `[]`, source: `
output: {as: $context}
do: [{f: {fork: {branches: [{a: {GET(a?takes=2), export: {as: '$context + [.]'}}}, {b: {GET(b?takes=1), export: {as: '$context + [.]'}}}]}}}]`,
			want: `["b","a"]`, effects: "a@0 b@0"},
		{name: "task names may repeat", input: `0`, source: `do: [{a: {set: '${ . + 1 }'}}, {a: {set: '${ . * 5 }'}}]`, want: `5`},
		{name: "fork outputs in declaration order", source: `do: [{f: {fork: {branches: [{a: {GET(a?takes=2)}}, {b: {GET(b?takes=1)}}]}}}]`,
			want: `["a","b"]`, effects: "a@0 b@0", ends: 2},
		{name: "fork with compete", source: `do: [{f: {fork: {compete: true, branches: [{a: {GET(a?takes=2)}}, {b: {GET(b?takes=1)}}]}}}, {w: {wait: PT5S}}]`,
			want: `"b"`, effects: "a@0 b@0 abort@1", attempts: "b:completed a:cancelled f:completed w:completed"},
		{name: "for feeds each output to the next", input: `0`, source: `do: [{l: {for: {in: '[1, 2, 3]'}, do: [{a: {set: '${ . * 10 + $item }'}}]}}]`, want: `123`},
		{name: "for checks while before each", input: `0`, source: `
do: [{l: {for: {in: '[1, 2, 3, 4]'}, while: . + $item < 6, do: [{a: {set: '${ . + $item }'}}]}}]`, want: `3`},
		{name: "for is left by exit", source: `
do: [{l: {for: {in: '[1, 2, 3]'}, do: [{a: {GET(${ $item })}}, {s: {switch: [{two: {when: $item == 2, then: exit}}]}}]}}, {b: {set: '${ [.] }'}}]`,
			want: `["2"]`, effects: "1@0 2@0"},
		{name: "for with parallel", input: `"in"`, source: `
do:
  - l:
      for: {in: '[5, 1, 2, 1]'}
      metadata: {weir: {parallel: 2}}
      do: [{a: {GET(${ . }${ $index }?takes=${ $item })}}]`, want: `["in0","in1","in2","in3"]`, effects: "in0@0 in1@0 in2@1 in3@3", ends: 5},
		{name: "attempt.count", source: retrying("a?fails=9", `{limit: {attempt: {count: 2}}}`), want: exhausted, effects: "a@0 a@0 a@0"},
		{name: "attempt.duration", source: retrying("a?takes=9", `{limit: {attempt: {count: 1, duration: PT2S}}}`),
			want: "timeout at /do/0/t/try/0/a", effects: "a@0 abort@2 a@2 abort@4"},
		{name: "delay is constant", source: retrying("a?fails=3", `{delay: PT2S}`), want: `"a"`, effects: "a@0 a@2 a@4 a@6"},
		{name: "delay is linear", source: retrying("a?fails=3", `{delay: PT2S, backoff: {linear: {}}}`), want: `"a"`, effects: "a@0 a@2 a@6 a@12"},
		{name: "delay is exponential and capped", source: retrying("a?fails=4", `{delay: PT1000S, backoff: {exponential: {}}}`),
			want: `"a"`, effects: "a@0 a@1000 a@3000 a@6600 a@10200"},
		{name: "delay is never less than Retry-After", source: retrying("a?fails=2&retryAfter=3", `{delay: PT2S, backoff: {linear: {}}}`), want: `"a"`, effects: "a@0 a@3 a@7"},
		{name: "catch.do with retry", source: retrying("a?fails=9", `{limit: {attempt: {count: 1}}}, do: [{b: {GET(b)}}]`), want: `"b"`, effects: "a@0 a@0 b@0"},
		{name: "catch.then with retry", input: `7`, source: retrying("a?fails=9", `{limit: {attempt: {count: 1}}}, then: end`), want: `7`, effects: "a@0 a@0"},
		{name: "dot in catch.when", source: `
do: [{t: {try: [{a: {RAISE(x)}}], catch: {as: e, when: '.status == 400 and . == $e and . == $error', do: [{b: {GET(b)}}]}}}]`, want: `"b"`, effects: "b@0"},
		{name: "standard error types", source: `
do:
  - t:
      try: [{a: {set: '${ error }'}}]
      catch: {errors: {with: {type: 'https://serverlessworkflow.io/dsl/errors/types/expression'}}, do: [{b: {set: '${ $error.type }'}}]}`,
			want: `"https://open-workflow-specification.org/spec/1.0.0/errors/expression"`},
		{name: "functions", input: `{"n":1}`, source: `
use: {functions: {inc: {set: {n: '${ .n + 1 }'}}, twice: {do: [{a: {call: inc}}, {b: {call: inc}}]}}}
do: [{a: {call: twice}}, {b: {call: inc, with: {n: '${ .n * 10 }'}, output: {as: .n}}}]`, want: `31`},
		{name: "extensions", source: `
use:
  functions: {log: {do: [{send: {GET(${ .about })}}]}}
  extensions: [{e: {extend: composite, before: [{x: {do: [{y: {call: log, with: {about: '${ $task.name }'}}}]}}]}}]
do: [{d: {do: [{f: {fork: {branches: [{l: {for: {in: '[1]'}, do: [{s: {set: {}}}]}}]}}}]}}]`, want: `[{}]`, effects: "d@0 f@0"},
		{name: "run.workflow", input: `{"n":1}`, source: `
do:
  - a: {run: {workflow: {namespace: test, name: kid}}}
  - b: {run: {workflow: {namespace: test, name: kid, version: 2.0.0, input: {got: '${ . }'}}}}`, want: `{"got":{"n":1}}`, effects: "child:kid@0 child:kid2.0.0@5"},
		{name: "events before listen", given: func(d *driver) { d.publish(1, "a", `1`) },
			source: `do: [{w: {wait: PT5S}}, {l: {listen: {to: {one: {with: {type: a}}}}}}]`, want: `[1]`, effects: "consume-1@5"},
		{name: "timing out a parent", source: "timeout: {after: PT2S}\ndo: [{a: {run: {workflow: {namespace: test, name: kid}}}}]",
			want: "timeout at /", effects: "child:kid@0 cancel-child-1@2"},
	})
}
