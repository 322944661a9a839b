package interp_test

import (
	"testing"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/plan"
)

// everyWait has each kind of wait under way at second 1.
const everyWait = `
do:
  - first: {GET(first), export: {as: '{from: .}'}}
  - all:
      timeout: {after: PT1H}
      fork:
        branches:
          - done: {set: {n: 1}}
          - call: {GET(call?takes=3)}
          - child: {run: {workflow: {namespace: test, name: kid}}}
          - approval: {call: approval, with: {title: Ship, approvers: [x, y], quorum: 2}, output: {as: .choice}}
          - event: {listen: {to: {all: [{with: {type: a}, correlate: {id: {from: .data}}}, {with: {type: b}, correlate: {id: {from: .data}}}]}}}
          - time: {wait: PT4S}
          - retry: {try: [{flaky: {GET(flaky?fails=1)}}], catch: {retry: {delay: PT6S, limit: {duration: PT1M}}}}
          - caught: {try: [{x: {RAISE(x)}}], catch: {do: [{l: {for: {in: '[1, 2]'}, do: [{nap: {wait: PT1S}}, {s: {set: '${ [$item, $error.status, $context] }'}}]}}]}}`

func TestCancelAndAbort(t *testing.T) {
	const effects = "first@0 call@0 child:kid@0 ask@0 flaky@0 abort@1 cancel-child-1@1 closed:@1"
	check(t, []scenario{
		{name: "cancel gives up every wait", source: everyWait, want: "cancelled", effects: effects,
			given: func(d *driver) { d.in(1, func() { d.run.Cancel(d.now) }) }},
		{name: "so does abort, past any try", source: everyWait, want: "timeout at /", effects: effects,
			given: func(d *driver) { d.in(1, func() { d.run.Abort(fault.Timeout.New("too long"), d.now) }) }},
		{name: "an endless loop", source: `do: [{a: {set: {}, then: a}}]`, want: "cancelled", attempts: "a:completed a:completed a:completed",
			given: func(d *driver) {
				permitEvery(2)(d)
				d.in(5, func() { d.run.Cancel(d.now) })
			}},
	})
}

func TestRetry(t *testing.T) {
	// Until mended, this expression fails.
	const secret, broken = "use: {secrets: [token]}\n", `($secrets.token + 1)`
	mend := func(d *driver) { d.secrets = map[string]any{"token": 1} }
	after := func(task string) string { return secret + `do: [{a: {GET(a)}}, {b: {` + task + `}}]` }
	expression := []string{"expression at /do/1/b"}
	check(t, []scenario{
		{name: "a call", source: after(`GET(b?fails=2)`), faults: []string{"communication at /do/1/b", "communication at /do/1/b"},
			want: `"b"`, effects: "a@0 b@0 b@0 b@0", attempts: "a:completed b:faulted b:faulted b:completed"},
		{name: "if", source: after(`if: '` + broken + `', GET(b)`), faults: expression, mend: mend, want: `"b"`, effects: "a@0 b@0"},
		{name: "input", source: after(`input: {from: '` + broken + `'}, GET(${ . })`), faults: expression, mend: mend, want: `"2"`, effects: "a@0 2@0"},
		{name: "a call's output is asked for again", source: after(`GET(b), output: {as: '` + broken + `'}`), faults: expression, mend: mend, want: `2`, effects: "a@0 b@0 b@0"},
		{name: "a wait's is not", source: after(`wait: PT5S, export: {as: '` + broken + `'}`), faults: expression, mend: mend, want: `"a"`, effects: "a@0", ends: 5},
		{name: "nor a group's", source: after(`do: [{c: {GET(c)}}], output: {as: '` + broken + `'}`), faults: expression, mend: mend, want: `2`, effects: "a@0 c@0"},
		{name: "nor a detached process's", source: after(`run: {await: false, shell: {command: 'true'}}, output: {as: '` + broken + `'}`),
			faults: expression, mend: mend, want: `2`, effects: "a@0 detach@0"},
		{name: "a mocked call stays mocked", mend: mend, faults: []string{"expression at /do/0/a"}, want: `2`, source: `
use: {secrets: [token], extensions: [{mock: {extend: call, before: [{x: {set: {}, then: exit}}]}}]}
do: [{a: {GET(a), output: {as: '` + broken + `'}}}]`},
		{name: "an extension after the task", faults: []string{"communication at /use/extensions/0/e/after/0/x"}, want: `"a"`, effects: "a@0 x@0 x@0", source: `
use: {extensions: [{e: {extend: call, after: [{x: {GET(x?fails=1)}}]}}]}
do: [{a: {GET(a)}}]`},
		{name: "for.in", source: after(`for: {in: '[` + broken + `]'}, do: [{c: {GET(c)}}]`), faults: expression, mend: mend, want: `"c"`, effects: "a@0 c@0"},
		{name: "while", source: after(`for: {in: '[1, 2]'}, while: '$item == 1 or ` + broken + `', do: [{c: {GET(${ $item })}}]`),
			faults: expression, mend: mend, want: `"2"`, effects: "a@0 1@0 2@0"},
		{name: "the workflow's input", source: secret + "input: {from: '" + broken + "'}\ndo: [{a: {set: '${ $context }'}}]", faults: []string{"expression at /"}, mend: mend, want: `2`},
		{name: "the workflow's output", source: "output: {as: '" + broken + "'}\n" + after(`GET(b)`), faults: []string{"expression at /"}, mend: mend, want: `2`, effects: "a@0 b@0"},
		{name: "the workflow's timeout", source: "timeout: {after: PT5S}\ndo: [{a: {GET(a?takes=3)}}, {b: {GET(b?takes=3)}}]",
			faults: []string{"timeout at /"}, want: `"b"`, effects: "a@0 b@3 abort@5 b@5"},
		{name: "a group's timeout", source: `do: [{d: {timeout: {after: PT5S}, do: [{a: {GET(a?takes=3)}}, {b: {GET(b?takes=3)}}, {c: {wait: PT3S}}]}}]`,
			faults: []string{"timeout at /do/0/d", "timeout at /do/0/d"}, want: `"b"`, effects: "a@0 b@3 abort@5 b@5", ends: 13},
		{name: "a policy starts afresh", source: `do: [{t: {try: [{a: {GET(a?fails=3)}}], catch: {retry: {delay: PT1S, limit: {attempt: {count: 1}}}}}}]`,
			faults: []string{"communication at /do/0/t/try/0/a"}, want: `"a"`, effects: "a@0 a@1 a@1 a@2"},
		{name: "a catch", source: `do: [{t: {try: [{a: {GET(a?fails=1)}}], catch: {do: [{b: {GET(b?fails=1), output: {as: $error.detail}}}]}}}]`,
			faults: []string{"communication at /do/0/t/catch/do/0/b"}, want: `"a is down"`, effects: "a@0 b@0 b@0"},
		{name: "parallel items", faults: []string{"communication at /do/0/l/do/0/a"}, want: `["0","1","2","3"]`, effects: "0@0 1@0 2@1 abort@2 2@2 1@2 3@3", source: `
do:
  - l:
      for: {in: '[[1, 0], [9, 0], [1, 1], [1, 0]]'}
      metadata: {weir: {parallel: 2}}
      do: [{a: {GET(${ $index }?takes=${ $item[0] }&fails=${ $item[1] })}}]`},
		{name: "a result that had come but was not yet used", source: `do: [{a: {GET(a?takes=1)}}]`, want: `"a"`, effects: "a@0", faults: []string{"timeout at /"},
			given: func(d *driver) {
				d.in(1, func() {
					d.arrive()
					d.now = d.now.Add(1e9)
					d.run.Abort(fault.Timeout.New("too long"), d.now)
				})
			}},
		{name: "a listen keeps its events", given: func(d *driver) { d.publish(1, "a", "1"); d.publish(7, "b", "2") }, faults: []string{"timeout at /do/0/l"},
			source: `do: [{l: {timeout: {after: PT5S}, listen: {to: {all: [{with: {type: a}}, {with: {type: b}}]}}}}]`, want: `[1,2]`, effects: "consume-1@1 consume-2@7"},
		{name: "until", given: events("a 1"), source: after(`listen: {to: {any: [], until: '` + broken + `'}}`), faults: expression, mend: mend, want: `[1]`, effects: "a@0 consume-1@1"},
		{name: "foreach", given: events("a 0", "a 1"), source: after(`listen: {to: {any: [], until: length == 2}}, foreach: {do: [{c: {GET(${ . }?fails=${ . })}}]}`),
			faults: []string{"communication at /do/1/b/foreach/do/0/c"}, want: `["0","1"]`, effects: "a@0 consume-1@1 0@1 consume-2@2 1@2 1@2"},
		{name: "an approval is asked again", given: func(d *driver) { d.answer(7, "x", "approve", nil) }, faults: []string{"timeout at /do/1/b"},
			source: after(`call: approval, with: {title: Ship}, timeout: {after: PT5S}, output: {as: .by}`), want: `"x"`, effects: "a@0 ask@0 closed:@5 ask@5 closed:approve@7"},
		{name: "a limit that has been raised", source: `do: [{a: {GET(a)}}, {b: {GET(b)}}]`, faults: []string{"runtime at /do/1/b"}, want: `"b"`, effects: "a@0 b@0",
			given: func(d *driver) { d.plan.StepOutputsSize = 5 }, mend: func(d *driver) { d.plan.StepOutputsSize = 6 }},
	})
}

func TestLimits(t *testing.T) {
	iterations := func(n plan.Count) func(*driver) { return func(d *driver) { d.plan.Iterations = n } }
	output := func(n plan.Size) func(*driver) { return func(d *driver) { d.plan.OutputSize = n } }
	steps := func(n plan.Size) func(*driver) { return func(d *driver) { d.plan.StepOutputsSize = n } }
	const loop = `do: [{l: {for: {in: '[1, 2, 3]'}, do: [{a: {GET(a)}}]}}]`
	check(t, []scenario{
		{name: "iterations at the limit", given: iterations(3), source: loop, want: `"a"`, effects: "a@0 a@0 a@0"},
		{name: "iterations past it", given: iterations(2), source: loop, want: "runtime at /do/0/l"},
		{name: "outputSize at the limit", given: output(3), source: loop, want: `"a"`, effects: "a@0 a@0 a@0"},
		{name: "outputSize past it", given: output(2), source: loop, want: "runtime at /", effects: "a@0 a@0 a@0"},
		{name: "stepOutputsSize at the limit", given: steps(9), source: loop, want: `"a"`, effects: "a@0 a@0 a@0"},
		{name: "stepOutputsSize past it", given: steps(8), source: loop, want: "runtime at /do/0/l/do/0/a", effects: "a@0 a@0 a@0"},
		{name: "stepOutputsSize counts what output.as leaves", given: steps(1), source: `do: [{a: {GET(long), output: {as: length}}}]`, want: `4`, effects: "long@0"},
		{name: "stepOutputsSize cannot be caught", given: steps(2), source: `do: [{t: {try: [{a: {GET(a)}}], catch: {}}}]`, want: "runtime at /do/0/t/try/0/a", effects: "a@0"},
	})
}
