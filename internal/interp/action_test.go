package interp_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/interp"
)

func TestActions(t *testing.T) {
	check(t, []scenario{
		{name: "each kind", source: `
do:
  - a: {emit: {event: {with: {type: a}}}}
  - b: {call: openapi, with: {document: {endpoint: 'http://service.test/'}, operationId: op}}
  - c: {call: email, with: {to: a@example.com, subject: s, text: t}}
  - d: {run: {script: {language: js, code: return 1}}}
  - e: {run: {shell: {command: 'true'}}}`, want: `"Shell"`, effects: "Emit@0 OpenAPI@0 Email@0 Script@0 Shell@0"},
		{name: "a missing child", source: `do: [{a: {run: {workflow: {namespace: test, name: missing}}}}]`, want: "configuration at /do/0/a"},
		{name: "a child that is not awaited outlives its parent", input: `7`, source: `
do: [{a: {run: {await: false, workflow: {namespace: test, name: kid, input: {}}}}}, {b: {if: . == 7, RAISE(x)}}]`, want: "x at /do/1/b", effects: "child:kid@0"},
		{name: "a process that is not awaited", input: `7`, source: `do: [{a: {run: {await: false, shell: {command: 'true'}}}}]`, want: `7`, effects: "detach@0"},
	})
}

func TestApprovals(t *testing.T) {
	approval := func(with string) string {
		return `do: [{a: {call: approval, with: {title: Ship, ` + with + `}, output: {as: '[.choice, .by, (.answers | length)]'}}}]`
	}
	answers := func(all ...string) func(*driver) {
		return func(d *driver) {
			for i, answer := range all {
				by, choice, _ := strings.Cut(answer, " ")
				d.answer(i+1, by, choice, nil)
			}
		}
	}
	const three, choices = "approvers: [x, y, z], quorum: 2", ", choices: [approve, defer, reject]"
	check(t, []scenario{
		{name: "the output", given: answers("x approve"), source: `do: [{a: {call: approval, with: {title: Ship}, output: {as: del(.answers)}}}]`,
			want: `{"choice":"approve","by":"x","comment":"says x","at":"2030-01-01T00:00:01.000000Z"}`, effects: "ask@0 closed:approve@1"},
		{name: "a quorum", given: answers("x approve", "y reject", "z approve"), source: approval(three), want: `["approve","z",3]`, effects: "ask@0 closed:approve@3"},
		{name: "a quorum of anyone", given: answers("x approve", "y reject"), source: approval("quorum: 2"), want: "waiting", effects: "ask@0"},
		{name: "a rejection that cannot be outvoted", given: answers("x reject"), source: approval("approvers: [x, y], quorum: 2"), want: `["reject","x",1]`, effects: "ask@0 closed:reject@1"},
		{name: "is put down to who gave it", given: answers("x approve", "y reject", "z defer"), source: approval(three + choices), want: `["reject","y",3]`, effects: "ask@0 closed:reject@3"},
		{name: "a disagreement is no rejection", given: answers("x approve", "y defer"), source: approval("approvers: [x, y], quorum: 2" + choices), want: "runtime at /do/0/a", effects: "ask@0 closed:@2"},
		{name: "refused answers change nothing", source: approval(three), want: `["approve","y",2]`, effects: "ask@0 closed:approve@5", given: func(d *driver) {
			d.answer(1, "stranger", "approve", interp.ErrNotApprover)
			d.answer(2, "x", "maybe", interp.ErrUnknownChoice)
			d.answer(3, "x", "approve", nil)
			d.answer(4, "x", "approve", interp.ErrAnsweredTwice)
			d.answer(5, "y", "approve", nil)
		}},
		{name: "escalation", given: func(d *driver) { d.answer(6, "x", "approve", interp.ErrApprovalClosed) }, source: `
do: [{t: {try: [{a: {call: approval, with: {title: Ship}, timeout: {after: PT5S}}}], catch: {do: [{b: {GET(boss?takes=5)}}]}}}]`,
			want: `"boss"`, effects: "ask@0 closed:@5 boss@5"},
	})
}

func TestADetachedProcessIsARunOfItsOwn(t *testing.T) {
	def := compile(t, `
do:
  - l:
      listen: {to: {one: {with: {type: a}}}}
      timeout: {after: PT5S}
      foreach:
        item: e
        do:
          - t:
              try: [{each: {for: {in: '["x"]'}, do: [{p: {run: {await: false, script: {language: js, code: return 1, arguments: ['${ $e + $item }']}}}}]}}]
              catch: {}
  - never: {GET(parent)}`)
	parent := newDriver(t, def, `{}`)
	parent.publish(1, "a", `"event-"`)
	d := newDriver(t, def, `{}`)
	d.decode(parent.drive().asides[0])
	d.run.Resume(d.now)

	// The tasks around it neither catch its fault nor come to life on a retry.
	d.startLeaf()
	call := d.run.Commands()[0].(interp.Call)
	d.run.Deliver(call.Visit, effect.Result{Fault: fault.Runtime.New("killed")}, d.now)
	if got := d.drive().fault().Detail; got != "killed" {
		t.Fatalf("the fault is %q", got)
	}
	if d.retry(); d.outcome() != `"Script"` || d.attempts() != "p:faulted p:completed" || !slices.Equal(d.effects, []string{"Script@0"}) {
		t.Fatalf("got %s, with %s and %v", d.outcome(), d.attempts(), d.effects)
	}
	if args := d.sent[0].Request.(*effect.Script).Args; !slices.Equal(args, []string{"event-x"}) {
		t.Errorf("its arguments are %q", args)
	}
}

// TestIdempotencyKeys spells keys as letters, in the order that they first appear.
// That they survive a redelivery is checked by every scenario's crashes.
func TestIdempotencyKeys(t *testing.T) {
	for _, test := range []struct{ name, source, want string }{
		{"retries", `do: [{t: {try: [{a: {GET(a)}}, {b: {GET(b?fails=2)}}], catch: {retry: {}}}}]`, "ABABAB"},
		{"an operator's retry", `do: [{a: {GET(a?fails=1)}}]`, "AA"},
		{"tasks of one name", `do: [{a: {GET(a)}}, {a: {GET(a)}}]`, "AB"},
		{"iterations", `do: [{l: {for: {in: '[1, 1]'}, do: [{m: {for: {in: '[1, 1]'}, do: [{a: {GET(a)}}]}}]}}]`, "ABCD"},
		{"parallel items", `do: [{l: {for: {in: '[1, 1]'}, metadata: {weir: {parallel: 2}}, do: [{a: {GET(a)}}]}}]`, "AB"},
		{"laps", `do: [{d: {do: [{a: {GET(a)}}], export: {as: $context + 1}}}, {b: {GET(b)}}, {s: {switch: [{more: {when: $context < 2, then: d}}]}}]`, "ABCD"},
		{"branches that call one function", "use: {functions: {f: {GET(a)}}}\ndo: [{f: {fork: {branches: [{a: {call: f}}, {b: {call: f}}]}}}]", "AB"},
		{"an extension around two tasks", "use: {extensions: [{e: {extend: set, before: [{x: {GET(a)}}]}}]}\ndo: [{a: {set: {}}}, {b: {set: {}}}]", "AB"},
		{"the events of a retried listen", `
do: [{t: {try: [{l: {listen: {to: {one: {with: {type: a}}}}, foreach: {do: [{a: {GET(a)}}, {b: {if: $item == 1, RAISE(x)}}]}}}], catch: {retry: {}}}}]`, "AB"},
	} {
		t.Run(test.name, func(t *testing.T) {
			def, letters := compile(t, test.source), map[string]rune{}
			spell := func(id string) (word string) {
				d := newDriver(t, def, `0`)
				d.id = id
				events("a 1", "a 2")(d)
				if d.drive().run.Outcome().Fault != nil {
					d.retry()
				}
				for _, key := range d.keys() {
					if letters[key] == 0 {
						letters[key] = 'A' + rune(len(letters))
					}
					word += string(letters[key])
				}
				return word
			}
			if got := spell("run-1"); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
			if other := spell("run-2"); strings.ContainsAny(other, test.want) {
				t.Errorf("another run has %s", other)
			}
		})
	}
}

func TestAnnounce(t *testing.T) {
	d := newDriver(t, compile(t, `do: [{d: {do: [{a: {GET(a)}}]}}]`), `{}`)
	d.run.Announce = true
	if got := strings.Join(d.drive().effects, " "); got != "start-d@0 start-a@0 a@0" {
		t.Errorf("got %s", got)
	}
}
