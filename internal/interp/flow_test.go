package interp_test

import "testing"

func TestDataFlow(t *testing.T) {
	check(t, []scenario{
		{name: "every stage in order", input: `{"order":{"n":2}}`, source: `
input: {schema: {document: {required: [order]}}, from: .order}
output: {as: '{last: ., context: $context}', schema: {document: {required: [last]}}}
do:
  - double:
      if: .n == 2
      input: {schema: {document: {required: [n]}}, from: .n}
      set: {twice: '${ . * 2 }'}
      output: {as: .twice + $input, schema: {document: {type: integer}}}
      export: {as: '{was: $context, output: $output, raw: $task.output, given: $task.input}', schema: {document: {required: [was]}}}`,
			want: `{"last":6,"context":{"was":{"n":2},"output":6,"raw":{"twice":4},"given":{"n":2}}}`},
		{name: "a skipped task passes its input on and steers nothing", input: `1`, source: `
do: [{a: {if: 'false', input: {from: '5'}, GET(a), then: end}}, {b: {set: '${ . + 1 }'}}]`, want: `2`, attempts: "b:completed"},
		{name: "workflow input schema", source: "input: {schema: {document: {type: array}}}\ndo: [{a: {GET(a)}}]", want: "validation at /"},
		{name: "workflow output schema", source: "output: {schema: {document: {type: array}}}\ndo: [{a: {set: {}}}]", want: "validation at /"},
		{name: "task input schema", source: `do: [{a: {input: {schema: {document: {type: array}}}, GET(a)}}]`, want: "validation at /do/0/a"},
		{name: "task output schema", source: `do: [{a: {output: {schema: {document: {type: array}}}, GET(a)}}]`, want: "validation at /do/0/a", effects: "a@0"},
		{name: "a refused export leaves the context", input: `"first"`, source: `
do:
  - guard:
      try: [{a: {set: {}, export: {as: '1', schema: {document: {type: string}}}}}]
      catch: {do: [{b: {set: '${ [$context, $error.status] }'}}]}`, want: `["first",400]`},
		{name: "a failing expression", source: `do: [{a: {set: '${ 1 + "a" }'}}]`, want: "expression at /do/0/a"},
		{name: "a value too deep to store", source: `do: [{a: {set: '${ reduce range(1001) as $i (0; [.]) }'}}]`, want: "runtime at /do/0/a"},
		{name: "data is never evaluated", input: `{"a":"${ 1 + 1 }"}`, source: `do: [{a: {set: {b: '${ .a }'}}}, {b: {set: '${ .b }'}}]`, want: `"${ 1 + 1 }"`},
		{name: "integers keep every digit", input: `123456789012345678901234567890`, source: `do: [{a: {set: '${ . + 1 }'}}, {b: {set: '${ . + 1 }'}}]`,
			want: `123456789012345678901234567892`},
		{name: "large values", source: `do: [{a: {set: '${ "x" * 5000 }', export: {as: .}}}, {b: {wait: PT1S}}, {c: {set: '${ length + ($context | length) }'}}]`, want: `10000`},
	})
}

func TestVariables(t *testing.T) {
	check(t, []scenario{
		{name: "descriptors", input: `{"n":1}`, source: `
use: {secrets: [token]}
input: {from: .n}
do:
  - nap: {wait: PT2S}
  - look:
      set: '${ [$workflow.id, $workflow.input, $workflow.definition.document.name, $workflow.startedAt.iso8601, $runtime.name, $secrets.token,
        $task.name, $task.reference, ($task.definition | keys), $task.startedAt.epoch.seconds - $workflow.startedAt.epoch.seconds, $output, $authorization] }'`,
			want: `["run-1",{"n":1},"flow","2030-01-01T00:00:00.000000Z","Weir","hush","look","/do/1/look",["set"],2,null,null]`},
		{name: "authorization", source: `do: [{a: {GET(a), output: {as: $authorization}}}]`, want: `{"scheme":"Bearer","parameter":"granted"}`, effects: "a@0"},
		{name: "the innermost loop wins", source: `
do:
  - rows:
      for: {in: '["a", "b"]', at: row}
      do: [{cells: {for: {in: '[$item + "1", $item + "2"]'}, do: [{add: {set: '${ . + [[$row, $index, $item]] }'}}]}}]`,
			input: `[]`, want: `[[0,0,"a1"],[0,1,"a2"],[1,0,"b1"],[1,1,"b2"]]`},
		{name: "nested catches", source: `
do:
  - outer:
      try: [{a: {RAISE(one)}}]
      catch:
        as: first
        do: [{inner: {try: [{b: {RAISE(two)}}], catch: {do: [{c: {set: '${ [$first.type, $error.type] }'}}]}}}]`,
			want: `["http://errors.test/one","http://errors.test/two"]`},
	})
}

func TestFlowDirectives(t *testing.T) {
	const route = `
do:
  - route: {switch: [{one: {when: . == 1, then: b}}, {small: {when: . < 3, then: end}}]}
  - a: {GET(a), then: end}
  - b: {GET(b)}`
	check(t, []scenario{
		{name: "the first case that matches", source: route, input: `1`, want: `"b"`, effects: "b@0"},
		{name: "a case that ends", source: route, input: `2`, want: `2`},
		{name: "no case", source: route, input: `3`, want: `"a"`, effects: "a@0"},
		{name: "the default is last wherever it stands", source: `
do: [{s: {switch: [{other: {then: end}}, {yes: {when: 'true', then: continue}}]}}, {a: {GET(a)}}]`, want: `"a"`, effects: "a@0"},
		{name: "a backward jump", input: `0`, source: `
do: [{add: {set: '${ . + 1 }'}}, {again: {switch: [{more: {when: . < 3, then: add}}]}}]`, want: `3`},
		{name: "exit leaves one list", source: `
do: [{group: {do: [{a: {GET(a), then: exit}}, {b: {GET(b)}}], output: {as: . + "!"}}}, {c: {set: '${ [.] }'}}]`, want: `["a!"]`, effects: "a@0"},
		{name: "end goes to the workflow's output and cancels the rest", source: `
output: {as: '[.]'}
do:
  - both: {fork: {branches: [{slow: {GET(slow?takes=9)}}, {quick: {do: [{a: {GET(a?takes=1), then: end}}]}}]}}
  - never: {GET(never)}`,
			want: `["a"]`, effects: "slow@0 a@0 abort@1", attempts: "a:completed quick:completed slow:cancelled both:completed"},
		{name: "a catch's then", source: `
do: [{t: {try: [{a: {RAISE(x)}}], catch: {do: [{b: {GET(b)}}], then: d}}}, {c: {GET(c)}}, {d: {GET(d)}}]`, want: `"d"`, effects: "b@0 d@0"},
		{name: "a catch's then is only for faults", source: `do: [{t: {try: [{a: {GET(a)}}], catch: {then: end}}}, {b: {GET(b)}}]`, want: `"b"`, effects: "a@0 b@0"},
	})
}

func TestLoopsAndForks(t *testing.T) {
	check(t, []scenario{
		{name: "no items", input: `7`, source: `do: [{l: {for: {in: '[]'}, do: [{a: {GET(a)}}]}}]`, want: `7`},
		{name: "no parallel items", source: `do: [{l: {for: {in: '[]'}, metadata: {weir: {parallel: 2}}, do: [{a: {GET(a)}}]}}]`, want: `[]`},
		{name: "not an array", source: `do: [{l: {for: {in: .missing}, do: [{a: {GET(a)}}]}}]`, want: "expression at /do/0/l"},
		{name: "exit starts no more parallel items", source: `
do:
  - l:
      for: {in: '[3, 1, 1]'}
      metadata: {weir: {parallel: 2}}
      do: [{a: {GET(${ $index }?takes=${ $item }), then: exit}}]`, want: `["0","1"]`, effects: "0@0 1@0", ends: 3},
		{name: "a fault cancels the other branches", source: `
do: [{f: {fork: {branches: [{a: {GET(a?takes=9)}}, {b: {GET(b?takes=1&fails=1)}}, {c: {wait: PT9S}}]}}}]`,
			want: "communication at /do/0/f/fork/branches/1/b", effects: "a@0 b@0 abort@1", attempts: "a:cancelled b:faulted c:cancelled f:faulted"},
		{name: "a skipped branch wins no race", source: `
do: [{f: {fork: {compete: true, branches: [{a: {if: 'false', GET(a)}}, {b: {GET(b?takes=1)}}]}}}]`, want: `"b"`, effects: "b@0"},
		{name: "a race in which all are skipped", input: `7`, source: `
do: [{f: {fork: {compete: true, branches: [{a: {if: 'false', GET(a)}}, {b: {if: 'false', GET(b)}}]}}}]`, want: `7`},
		{name: "branches take turns at a limit", given: permitEvery(1), source: `
do:
  - f:
      fork:
        branches:
          - a: {for: {in: '[1, 2, 3]'}, do: [{a: {GET(a)}}]}
          - b: {for: {in: '[1, 2, 3]'}, do: [{b: {GET(b)}}]}
          - c: {for: {in: '[1]'}, do: [{c: {GET(c)}}]}`, want: `["a","b","c"]`, effects: "a@0 b@1 c@2 a@3 b@4 a@5 b@6"},
	})
}

func TestExtensions(t *testing.T) {
	check(t, []scenario{
		{name: "before and after in order, and their outputs dropped", source: `
use:
  extensions:
    - one: {extend: call, before: [{x: {GET(before-${ $task.name })}}], after: [{x: {GET(after-${ $task.output })}}]}
    - two: {extend: call, when: '$task.name == "b"', before: [{x: {GET(only)}}]}
do: [{a: {GET(a)}}, {b: {GET(b), then: end}}, {c: {GET(c)}}]`,
			want: `"b"`, effects: "before-a@0 a@0 after-a@0 before-b@0 only@0 b@0 after-b@0"},
		{name: "exit stands in for the task", source: `
use: {extensions: [{mock: {extend: call, before: [{x: {set: {pet: rex}, then: exit}}]}}]}
do: [{a: {GET(a), output: {as: .pet}}}]`, want: `"rex"`},
		{name: "a fault in one is the task's to catch", source: `
use: {extensions: [{e: {extend: call, after: [{x: {RAISE(late)}}]}}]}
do: [{t: {try: [{a: {GET(a)}}], catch: {do: [{b: {set: '${ $error.instance }'}}]}}}]`, want: `"/use/extensions/0/e/after/0/x"`, effects: "a@0"},
		{name: "a try does not catch its own extension's fault", source: `
use: {extensions: [{e: {extend: try, before: [{x: {RAISE(early)}}]}}]}
do: [{t: {try: [{a: {GET(a)}}], catch: {}}}]`, want: "early at /use/extensions/0/e/before/0/x"},
	})
}
