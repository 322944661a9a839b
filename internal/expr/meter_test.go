package expr

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"testing"
	"time"
)

const (
	dag       = `reduce range(60) as $_ (1; [., .])`
	objectDAG = `reduce range(60) as $_ (1; {a: ., b: .})`
	deep      = `reduce range(2e4) as $_ (1; [.])`
	megabyte  = `("x" * 1e6)`
)

var hogs = []string{
	`"x" | until(false; . + .)`, `[1] | until(false; . + .)`, `"x" | until(false; "\(.)\(.)")`, `"x" | until(false; [., .] | add)`,
	`"x" * 1e9`, `.[1e9] = 1`, `.[4e8] |= 1`, `setpath([4e8]; 1)`, `fromstream([[4e8], 1])`, `[1] | until(false; .[0:0] = .)`,
	`[range(1e12)]`, `repeat(1)`, `[repeat({a: .})]`, `def f: 1 + f; f`, `def f: f, 1; f`, `until(false; [.])`,
	`[repeat(` + megabyte + `)]`, `[repeat(` + megabyte + `[:1])]`, `[repeat([` + megabyte + `, 1][1:])]`,
	`[repeat(` + megabyte + ` + ",a" | split(",")[1])]`, `def f: [` + megabyte + `, 1, 2][] | numbers | f; f`,
	`[range(1e5)] as $a | def f: $a[] | f; f`,
	dag + ` | tojson`, dag + ` | tostring`, dag + ` | flatten`, dag + ` | @text "\(.)"`, dag + ` | @base64`, dag + ` | INDEX(.)`, objectDAG + ` | . * .`,
	deep + ` | tojson`, deep + ` | . == .`, deep + ` | flatten`, deep + ` | contains(.)`, deep + ` | [., .] | sort`, `setpath([range(1e5) | 0]; 1)`,
	`[range(1e4)] | join(` + megabyte + `)`, `"x" * 1e7 | explode`, `"x" * 1e7 | split("")`, `"x" * 1e6 | [match(""; "g")]`,
	megabyte + ` as $s | "x" * 1e3 | gsub("x"; $s)`, `"[" + "{}," * 1e6 + "1]" | fromjson`, `[range(1e4)] | [., (.[] | [])] | transpose`,
	`3 | until(false; . * .)`, `"9" * 1e6 | tonumber`, `("9" * 9e3 | tonumber) as $n | [range($n; $n * 2)]`, `0 | strftime("%1000Y" * 1e6)`,
	`"" | test("a{1000}" * 1000)`, `jn(1e15; 1e15)`,
}

var spinners = []string{
	`def f: f; f`, `last(range(1e12))`, dag + ` | . == .`, dag + ` | contains(.)`, dag + ` | [., .] | unique`, dag + ` | [.] - [.]`,
	dag + ` | [.] | index(.)`, dag + ` | [.] | .[.]`, dag + ` | [..] | length`, objectDAG + ` | [., .] | max`, `[range(1e5)] | . - .`,
	`"a" * 1e6 | test("(a|b){900}c")`, `"a" * 1e6 | [scan("a*b|a")]`, `"a" * 1e7 | until(length < 0; .)`, `[range(5e5)] | until(first(.[]) < 0; .)`,
}

func TestHogsFail(t *testing.T) {
	for _, source := range hogs {
		e := compile(t, `try (`+source+`) catch "caught"`)
		e.memory = 8 << 20 // BenchmarkHogs takes the time to fill the real limit
		if _, err := e.Eval(nil, nil); !errors.Is(err, errLimit) {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestYieldStopsSpinners(t *testing.T) {
	for _, source := range spinners {
		calls := 0
		_, err := compile(t, `try (`+source+`) catch "caught"`).Eval(nil, &Env{Yield: func(n int) error {
			if calls++; n != calls {
				t.Errorf("%s: call %d was numbered %d", source, calls, n)
			}
			return stopAfter(120)(n)
		}})
		if !errors.Is(err, errEnough) || calls != 120 {
			t.Errorf("%s: got %v after %d calls", source, err, calls)
		}
	}
}

func TestSmallWorkNeverYields(t *testing.T) {
	input := map[string]any{"items": customers(10_000), "n": 1}
	for _, source := range []string{`.items | length`, `.items != null`, `.n += 1`, `del(.n)`, `. + {m: 2}`, `.items[5].name | ascii_upcase`, `.items[:20] | map(.id)`} {
		if _, err := compile(t, source).Eval(input, &Env{Yield: stopAfter(1)}); err != nil {
			t.Errorf("%s: %v", source, err)
		}
	}
}

// customers takes about 100 bytes of JSON for each.
func customers(n int) []any {
	items := make([]any, n)
	for i := range items {
		items[i] = map[string]any{"id": i, "name": fmt.Sprint("customer ", i*7919%n), "email": fmt.Sprintf("person%d@example.com", i), "team": i % 50, "tags": []any{"a", "b"}}
	}
	return items
}

func TestHonestWorkPasses(t *testing.T) {
	input := customers(165_000) // 15 MiB
	for source, want := range map[string]int{
		`reduce .[:10000][] as $x ([]; . + [$x])`:                     10_000,
		`reduce .[:2000][] as $x ({}; .[$x.name] = $x)`:               2000,
		`map(. + {seen: true}) | map({id, name}) | sort_by(.name)`:    165_000,
		`group_by(.team) | map({team: .[0].team, ids: map(.id)})`:     50,
		`.[].id += 1 | del(.[].tags)`:                                 165_000,
		`tojson | fromjson`:                                           165_000,
		`.[:10000] | def f: if . == [] then [] else .[1:] | f end; f`: 0,
	} {
		if got, err := compile(t, source+` | length`).Eval(input, nil); got != want {
			t.Errorf("%s: got %v, %v", source, got, err)
		}
	}
}

// BenchmarkHogs reports the most that any hog adds to the process's memory.
func BenchmarkHogs(b *testing.B) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	held := func() float64 {
		metrics.Read(samples)
		return float64(samples[0].Value.Uint64()-samples[1].Value.Uint64()) / (1 << 20)
	}
	worst := 0.0
	for b.Loop() {
		for _, source := range hogs {
			debug.FreeOSMemory()
			before, peak := held(), 0.0
			_, err := compile(b, source).Eval(nil, &Env{Yield: func(int) error { peak = max(peak, held()); return nil }})
			if !errors.Is(err, errLimit) {
				b.Errorf("%s: got %v", source, err)
			}
			worst = max(worst, max(peak, held())-before)
		}
	}
	b.ReportMetric(worst, "peak-MiB")
}

// BenchmarkQuantum reports the time between two calls of Yield.
func BenchmarkQuantum(b *testing.B) {
	for i, source := range spinners {
		b.Run(fmt.Sprint(i), func(b *testing.B) {
			var gaps []time.Duration
			for b.Loop() {
				runtime.GC()
				last := time.Now()
				_, _ = compile(b, source).Eval(nil, &Env{Yield: func(n int) error {
					gaps, last = append(gaps, time.Since(last)), time.Now()
					return stopAfter(1000)(n)
				}})
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(len(gaps)), "mean-ms")
			b.ReportMetric(slices.Max(gaps).Seconds()*1000, "max-ms")
		})
	}
}
