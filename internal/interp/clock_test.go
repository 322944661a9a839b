package interp_test

import (
	"slices"
	"testing"
	"time"
)

func permitEvery(seconds int) func(*driver) {
	return func(d *driver) { d.gap = time.Duration(seconds) * time.Second }
}

func TestTimeouts(t *testing.T) {
	check(t, []scenario{
		{name: "a wait", input: `3`, source: `do: [{a: {wait: '${ "PT\(.)S" }'}}, {b: {wait: {minutes: 1}}}]`, want: `3`, ends: 63},
		{name: "a wait as long as its timeout", source: `do: [{a: {wait: PT2S, timeout: {after: PT2S}}}]`, want: `{}`, ends: 2},
		{name: "a longer wait", source: `do: [{a: {wait: PT3S, timeout: {after: PT2S}}}]`, want: "timeout at /do/0/a", ends: 2},
		{name: "the late result of a call is ignored", source: `
use: {timeouts: {short: {after: PT2S}}}
do: [{t: {try: [{d: {do: [{a: {GET(a?takes=3)}}], timeout: short}}], catch: {errors: {with: {status: 408}}, do: [{b: {GET(b?takes=5)}}]}}}]`,
			want: `"b"`, effects: "a@0 abort@2 b@2", ends: 7},
		{name: "a try does not catch its own", source: `do: [{t: {timeout: {after: PT2S}, try: [{a: {wait: PT9S}}], catch: {}}}]`,
			want: "timeout at /do/0/t", attempts: "a:cancelled t:faulted"},
		{name: "one ends a delay", source: `do: [{t: {timeout: {after: PT5S}, try: [{a: {GET(a?fails=9)}}], catch: {retry: {delay: PT3S}}}}]`,
			want: "timeout at /do/0/t", effects: "a@0 a@3", ends: 5},
		{name: "the outermost of two", source: "timeout: {after: PT2S}\ndo: [{t: {try: [{a: {wait: PT9S, timeout: {after: PT2S}}}], catch: {}}}]", want: "timeout at /"},
		{name: "one that has ended fires no more", source: `do: [{a: {timeout: {after: PT2S}, do: [{b: {wait: PT1S}}]}}, {c: {wait: PT9S}}]`, want: `{}`, ends: 10},
	})
}

func TestARedeliveredCallHasItsWholeTimeout(t *testing.T) {
	d := newDriver(t, compile(t, `do: [{a: {GET(a?takes=9), timeout: {after: PT3S}}}]`), `{}`)
	d.in(2, d.reload)
	if d.drive(); d.outcome() != "timeout at /do/0/a" || !slices.Equal(d.effects, []string{"a@0", "abort@5"}) {
		t.Errorf("got %s after %v", d.outcome(), d.effects)
	}
}

func TestHeldTime(t *testing.T) {
	const steps = `[{a: {GET(a?takes=1)}}, {b: {GET(b?takes=1), timeout: {after: PT2S}}}, {c: {GET(c?takes=1)}}]`
	limit := permitEvery(60)
	check(t, []scenario{
		{name: "counts toward the workflow's timeout", given: limit, source: "timeout: {after: PT100S}\ndo: " + steps, want: "timeout at /", effects: "a@0 b@60", ends: 100},
		{name: "not a task's", given: limit, source: `do: [{d: {timeout: {after: PT4S}, do: ` + steps + `}}]`, want: `"c"`, effects: "a@0 b@60 c@120"},
		{name: "though work does", given: limit, source: `do: [{d: {timeout: {after: PT2.5S}, do: ` + steps + `}}]`, want: "timeout at /do/0/d", effects: "a@0 b@60 c@120 abort@120.5"},
		{name: "not an attempt's", given: limit, source: `do: [{t: {try: ` + steps + `, catch: {retry: {limit: {attempt: {duration: PT4S}}}}}}]`, want: `"c"`, effects: "a@0 b@60 c@120"},
		{name: "not a policy's", given: limit, source: `do: [{t: {try: [{a: {GET(a?fails=2)}}], catch: {retry: {delay: PT1S, limit: {duration: PT5S}}}}}]`,
			want: `"a"`, effects: "a@0 a@60 a@120"},
		{name: "not a fork's", given: limit, source: `do: [{f: {timeout: {after: PT3S}, fork: {branches: [{a: {GET(a?takes=1)}}, {b: {GET(b?takes=1)}}]}}}]`,
			want: `["a","b"]`, effects: "a@0 b@60"},
	})
}

func TestCatching(t *testing.T) {
	catching := func(catch string) string {
		return `do: [{t: {try: [{a: {raise: {error: {type: 'http://errors.test/x', status: 400, title: T, detail: '${ "D\(.)" }'}}}}], catch: ` + catch + `}}]`
	}
	const uncaught = "x at /do/0/t/try/0/a"
	check(t, []scenario{
		{name: "a filter on every field", input: `7`, want: `7`,
			source: catching(`{errors: {with: {type: 'http://errors.test/x', status: 400, title: T, detail: D7, instance: /do/0/t/try/0/a}}}`)},
		{name: "another type", source: catching(`{errors: {with: {type: 'http://errors.test/y'}}}`), want: uncaught},
		{name: "another status", source: catching(`{errors: {with: {status: 500}}}`), want: uncaught},
		{name: "when", source: catching(`{when: .status == 500}`), want: uncaught},
		{name: "exceptWhen", source: catching(`{exceptWhen: .status == 400}`), want: uncaught},
		{name: "a when that fails", source: catching(`{when: .status + "a"}`), want: "expression at /do/0/t"},
		{name: "a fault in the catch goes outward", source: catching(`{do: [{b: {RAISE(y)}}]}`), want: "y at /do/0/t/catch/do/0/b"},
		{name: "a policy's exceptWhen", source: catching(`{retry: {exceptWhen: .status == 400}}`), want: uncaught, attempts: "a:faulted t:faulted"},
		{name: "a policy's duration", source: catching(`{retry: {delay: PT2S, limit: {duration: PT5S}}}`), want: uncaught, attempts: "a:faulted a:faulted a:faulted t:faulted", ends: 4},
		{name: "an inner policy starts afresh", source: `
do:
  - outer:
      try: [{inner: {try: [{a: {GET(a?fails=3)}}], catch: {retry: {delay: PT1S, limit: {attempt: {count: 1}}}}}}]
      catch: {retry: {delay: PT10S}}`, want: `"a"`, effects: "a@0 a@1 a@11 a@12"},
	})
}

func TestJitterIsWithinItsRangeAndDiffersBetweenRuns(t *testing.T) {
	def := compile(t, `do: [{t: {try: [{a: {GET(a?fails=1)}}], catch: {retry: {delay: PT10S, jitter: {from: PT1S, to: PT3S}}}}}]`)
	var delays []time.Duration
	for id := range "abcdefghijklmnopqrst" {
		d := newDriver(t, def, `{}`)
		d.id = string(rune('a' + id))
		delays = append(delays, d.drive().now.Sub(epoch))
	}
	if least, most := slices.Min(delays), slices.Max(delays); least < 11*time.Second || most > 13*time.Second || most-least < time.Second {
		t.Errorf("the delays are %v, want them spread from 11s to 13s", delays)
	}
}

func TestOnlyARunningTimeoutReplacesTheDefault(t *testing.T) {
	d := newDriver(t, compile(t, `
use:
  functions: {f: {GET(function)}}
  extensions: [{e: {extend: call, when: '$task.name == "c"', before: [{x: {GET(extension)}}]}}]
do: [{a: {GET(plain)}}, {b: {GET(own), timeout: {after: PT1H}}}, {c: {call: f, timeout: {after: PT1H}}}]`), `{}`).drive()
	var timed []bool
	for _, call := range d.sent {
		timed = append(timed, call.Timed)
	}
	if want := []bool{false, true, false, true}; !slices.Equal(timed, want) {
		t.Errorf("of %v, the timed ones are %v, want %v", d.effects, timed, want)
	}
}
