package interp_test

import (
	"strings"
	"testing"
)

// events publishes "TYPE DATA" pairs, one a second from second 1.
func events(all ...string) func(*driver) {
	return func(d *driver) {
		for i, event := range all {
			kind, data, _ := strings.Cut(event, " ")
			d.publish(i+1, kind, data)
		}
	}
}

func TestListen(t *testing.T) {
	const a, b = `{with: {type: a}}`, `{with: {type: b}}`
	listen := func(to string) string { return `do: [{l: {listen: {to: ` + to + `}}}]` }
	check(t, []scenario{
		{name: "one", given: events("b 1", "a 2", "a 3"), source: listen(`{one: ` + a + `}`), want: `[2]`, effects: "consume-2@2"},
		{name: "none comes", given: events("b 1"), source: listen(`{one: ` + a + `}`), want: "waiting"},
		{name: "any", given: events("c 1", "b 2", "a 3"), source: listen(`{any: [` + a + `, ` + b + `]}`), want: `[2]`, effects: "consume-2@2"},
		{name: "any at all", given: events("c 1"), source: listen(`{any: []}`), want: `[1]`, effects: "consume-1@1"},
		{name: "all", given: events("b 1", "b 2", "a 3"), source: listen(`{all: [` + a + `, ` + b + `]}`), want: `[1,3]`, effects: "consume-1@1 consume-3@3"},
		{name: "all wants an event for each filter", given: events("a 1", "a 2"), source: listen(`{all: [` + a + `, ` + a + `]}`), want: `[1,2]`, effects: "consume-1@1 consume-2@2"},
		{name: "until a condition", given: events("a 1", "a 2", "a 3"), source: listen(`{any: [` + a + `], until: add >= 3}`), want: `[1,2]`, effects: "consume-1@1 consume-2@2"},
		{name: "until other events", given: events("a 1", "b 2", "a 3", "c 4", "a 5"), source: listen(`{any: [], until: {all: [` + b + `, {with: {type: c}}]}}`),
			want: `[1,3]`, effects: "consume-1@1 consume-2@2 consume-3@3 consume-4@4"},
		{name: "a test on the data passes over malformed events", given: events(`a "text"`, `a {"n":1}`, `a {"n":9}`),
			source: listen(`{one: {with: {type: a, data: '${ .n > 5 }'}}}`), want: `[{"n":9}]`, effects: "consume-3@3"},
		{name: "the envelope", given: events("a 1"), source: `do: [{l: {listen: {read: envelope, to: {one: ` + a + `}}}}]`, want: `[{"type":"a","data":1}]`, effects: "consume-1@1"},
		{name: "correlate with an expectation", input: `{"id":7}`, given: events("a 6", `a "7"`),
			source: listen(`{one: {with: {type: a}, correlate: {id: {from: .data, expect: .id}}}}`), want: `["7"]`, effects: "consume-2@2"},
		{name: "an expectation of null", source: listen(`{one: {with: {type: a}, correlate: {id: {from: .data, expect: .id}}}}`), want: "expression at /do/0/l"},
		{name: "the first event sets a correlation", given: events("a 1", "b 2", "a 2", "b 1"),
			source: listen(`{all: [{with: {type: a}, correlate: {id: {from: .data}}}, {with: {type: b}, correlate: {id: {from: .data}}}]}`),
			want:   `[1,1]`, effects: "consume-1@1 consume-4@4"},
		{name: "a timeout", given: events("a 1"), source: `do: [{l: {timeout: {after: PT5S}, listen: {to: {all: [` + a + `, ` + b + `]}}}}]`,
			want: "timeout at /do/0/l", effects: "consume-1@1"},
		{name: "an event is consumed once", given: events("a 1", "a 2"),
			source: `do: [{f: {fork: {branches: [{x: {listen: {to: {one: ` + a + `}}}}, {y: {listen: {to: {one: ` + a + `}}}}]}, output: {as: add | sort}}}]`,
			want:   `[1,2]`, effects: "consume-1@1 consume-2@2"},
		{name: "an event that one visit passed over is there for the next", given: events("a 1", "a 2", "a 3"), source: `
do: [{each: {for: {in: '[3, 1, 2]'}, do: [{l: {input: {from: $item}, listen: {to: {one: {with: {type: a, data: '${ . == $input }'}}}}}}]}}]`,
			want: `[2]`, effects: "consume-3@3 consume-1@3 consume-2@3"},
		{name: "foreach takes one event at a time", given: events("a 1", "a 2", "a 3", "a 4", "b 0"), source: `
do:
  - l:
      listen: {to: {any: [` + a + `], until: {one: ` + b + `}}}
      foreach: {item: e, do: [{c: {GET(${ $index }-${ $e }?takes=10)}}], output: {as: '[.]'}}`,
			want: `[["0-1"],["1-2"],["2-3"],["3-4"]]`, effects: "consume-1@1 0-1@1 consume-2@11 1-2@11 consume-3@21 2-3@21 consume-4@31 3-4@31 consume-5@41"},
		{name: "until sees the events, and what foreach exported", input: `0`, given: events("a 1", "a 2", "a 3"), source: `
do:
  - l:
      listen: {to: {any: [` + a + `], until: '. == [1, 2] and $context == 3'}}
      foreach: {output: {as: . * 10}, export: {as: $context + $item}}`, want: `[10,20]`, effects: "consume-1@1 consume-2@2"},
		{name: "for ever", given: events("a 1", "a 2"), source: `
do: [{l: {listen: {to: {any: [` + a + `], until: false}}, foreach: {do: [{c: {GET(${ . })}}]}}}]`, want: "waiting", effects: "consume-1@1 1@1 consume-2@2 2@2"},
	})
}

func TestALoopOfListensDoesNotReadTheLogAgain(t *testing.T) {
	d := newDriver(t, compile(t, `do: [{each: {for: {in: '[1, 2, 3]'}, do: [{l: {listen: {to: {one: {with: {type: a}}}}}}]}}]`), `{}`)
	events("a 1", "a 2", "a 3")(d)
	if last := d.drive().looks[len(d.looks)-1]; last.After != 2 {
		t.Errorf("the third visit looks after event %d, want 2", last.After)
	}
}
