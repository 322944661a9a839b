package script

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/weir/weir/internal/action/calltest"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/shared"
	"github.com/weir/weir/internal/value"
)

var (
	sandbox = New()
	// patient keeps a busy machine from turning a test of size into one of time.
	patient = &Sandbox{[]lane{newLane(1, 1, time.Hour, memoryLimit)}}
)

// shown is a result's output as JSON, or its fault's detail.
func shown(result effect.Result) string {
	if result.Fault != nil {
		return "fault: " + result.Fault.Detail
	}
	text, _ := result.Output.JSON(value.MaxSize)
	return string(text)
}

func run(code string) string {
	return shown(sandbox.Run(context.Background(), &effect.Script{Code: code}, calltest.Operator))
}

func TestResults(t *testing.T) {
	for code, want := range map[string]string{
		``:                                  `""`,
		`return {a: [1, "é😀", null]}`:       `{"a":[1,"é😀",null]}`,
		`console.log("x"); return null`:     `null`,
		`return 1 // done`:                  `1`,
		"\uFEFF#!/usr/bin/node\r\nreturn 2": `2`,
		`console.log("a", 1, {b: 2n}); console.error("no"); console.log("%s=%d", "n", 3)`: `"a 1 {\"b\":2}\nn=3"`,
		`const f = async (x) => x + 1; return await f(await f(1))`:                        `3`,
		`Promise.resolve().then(() => console.log("late"))`:                               `"late"`,
		`try { await Promise.reject(1) } catch { return "handled" }`:                      `"handled"`,
		`console.log("a"); try { process.exit(0) } finally { console.log("b") }`:          `"a"`,
		`return 2n ** 64n`: `18446744073709551616`,
		`return [typeof std, typeof os, typeof fetch, typeof host].join()`: `"undefined,undefined,undefined,undefined"`,
		"const f = (n) => n && 1 + f(n - 1); return f(2000)":               `2000`,

		"let a = 1\nthrow new Error('boom')":               `fault: the script failed at line 2: Error: boom`,
		"function f() {\n  null.x\n}\nf()":                 `fault: the script failed at line 2: TypeError: cannot read property 'x' of null`,
		"let a\nlet = = 1":                                 `fault: the script failed at line 2: SyntaxError: unexpected token in expression: '='`,
		"async function f() {\nthrow Error('lost') }\nf()": `fault: the script failed at line 2: Error: lost`,
		"throw {code: 7}":                                  `fault: the script failed: {"code":7}`,
		"console.error('why'); process.exit(3)":            `fault: the script exited with code 3: why`,
		"await new Promise(() => {})":                      `fault: the script failed: it awaits a promise that nothing will settle`,
		"const a = {}; a.a = a; return a":                  `fault: the script failed: the returned value cannot be written as JSON: circular reference`,
		"return () => 1":                                   `fault: the script failed: the returned value cannot be written as JSON: it is a function`,
		"\nimport _ from 'lodash'":                         `fault: the script failed at line 2: Error: cannot load lodash: scripts have no modules`,
		"await import('os')":                               `fault: the script failed: ReferenceError: could not load module 'os'`,
		"require('fs').readFileSync('data.txt')":           `fault: the script failed at line 1: Error: scripts have no files: only stdin can be read`,
	} {
		if got := run(code); got != want {
			t.Errorf("%s\n got %s\nwant %s", code, got, want)
		}
	}
}

func TestGarbageInCyclesIsNotCountedAsMemory(t *testing.T) {
	const code = "for (let i = 0; i < 4000; i++) { const a = {b: new ArrayBuffer(1e5)}; a.a = a }; return 1"
	if got := shown(patient.Run(t.Context(), &effect.Script{Code: code}, calltest.Operator)); got != "1" {
		t.Errorf("got %s, want 1", got)
	}
}

func TestArguments(t *testing.T) {
	const order = `{"id":9007199254740993,"big":-123456789012345678901234567890,"safe":9007199254740991,"price":1.5,"text":"9007199254740993"}`
	decoded, _ := value.Decode([]byte(order))
	got := shown(sandbox.Run(t.Context(), &effect.Script{
		Code:    `return [order.id + 1n, order.big, order.safe - 1, order.price, order.text, process.argv.slice(2), process.env, process.stdin.read()]`,
		Globals: map[string]any{"order": decoded},
		Process: effect.Process{Args: []string{"a b"}, Env: map[string]string{"K": "v"}, Stdin: "in\x00put"},
	}, calltest.Operator))
	want := `[9007199254740994,-123456789012345678901234567890,9007199254740990,1.5,"9007199254740993",["a b"],{"K":"v"},"in\u0000put"]`
	if got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestReturnModes(t *testing.T) {
	const logs = `console.log("out"); console.error("err");`
	for _, c := range []struct {
		code string
		mode effect.Return
		want string
	}{
		{logs, effect.Stderr, `"err"`},
		{logs + "throw Error('x')", effect.Stderr, `"err\nError: x"`},
		{`console.error("a\n".repeat(1e4)); throw "x"`, effect.Stdout, `fault: the script failed: x`},
		{logs, effect.None, `null`},
		{logs + "return [1]", effect.All, `{"code":0,"stderr":"err","stdout":[1]}`},
		{logs + "throw 'x'", effect.All, `{"code":1,"stderr":"err\nx","stdout":"out"}`},
		{"process.exitCode = 4", effect.Code, `4`},
		{"throw 'x'", effect.None, `fault: the script failed: x`},
	} {
		if got := shown(sandbox.Run(t.Context(), &effect.Script{Code: c.code, Process: effect.Process{Return: c.mode}}, calltest.Operator)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.code, got, c.want)
		}
	}
}

func TestTheStandardsExample(t *testing.T) {
	text, err := os.ReadFile(shared.Path(t, "open-workflow/examples/run-script-with-stdin-and-arguments.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var doc struct {
		Do []map[string]struct {
			Run struct {
				Script struct {
					Code, Stdin string
					Arguments   []string
					Environment map[string]string
				}
			}
		}
	}
	if err := yaml.Unmarshal(text, &doc); err != nil {
		t.Fatal(err)
	}
	s := doc.Do[0]["runScript"].Run.Script
	got := shown(sandbox.Run(t.Context(), &effect.Script{Code: s.Code, Process: effect.Process{Args: s.Arguments, Env: s.Environment, Stdin: s.Stdin}}, calltest.Operator))
	if want := `"stdin >  Hello Workflow\narg >  hello\nenv >  bar"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNothingCarriesOver(t *testing.T) {
	for range 10 {
		if got := run(`const seen = [globalThis.left, [].left]; globalThis.left = Array.prototype.left = 1; return seen`); got != `[null,null]` {
			t.Fatal(got)
		}
	}
}

func TestSizeLimits(t *testing.T) {
	for code, limit := range map[string]string{
		`const a = []; for (;;) try { a.push(new ArrayBuffer(1e6)) } catch {}`:         "192 MiB of memory",
		`let f = Date; for (let i = 0; i < 900; i++) f = f.bind(); f(...Array(60000))`: "192 MiB of memory",
		`new ArrayBuffer(2e9)`:                                         "192 MiB of memory",
		`const f = () => f() + 1; f()`:                                 "nested calls at line 1",
		`for (const s = "x".repeat(1e5);;) console.log(s)`:             "actionOutputSize limit of 15MiB",
		`for (const s = "x".repeat(1e5);;) console.error(s)`:           "actionOutputSize limit of 15MiB",
		`return "x".repeat(16 << 20)`:                                  "actionOutputSize limit of 15MiB",
		`let a = []; for (let i = 0; i < 1100; i++) a = [a]; return a`: "1000 levels deep",
		`const f = (() => f() + 1).bind(null, ...Array(60000)); f()`:   "192 MiB of memory",
	} {
		got := shown(patient.Run(t.Context(), &effect.Script{Code: code, Process: effect.Process{Return: effect.All}}, calltest.Operator))
		if !strings.HasPrefix(got, "fault") || !strings.HasSuffix(got, limit) {
			t.Errorf("%s: got %.200s, want a fault that names %s", code, got, limit)
		}
	}
}

// The last three never check for an interrupt.
var spinners = []string{
	`for (;;) try { for (;;); } catch {}`,
	`for (;;) await 1`,
	`/(a+)+b/.test("a".repeat(50))`,
	`Array.prototype.indexOf.call({length: 2 ** 53 - 1}, 1)`,
	`Array(2 ** 32 - 1).includes(1)`,
	`"a".repeat(2e6).indexOf("a".repeat(1e6) + "b")`,
}

func TestTimeLimit(t *testing.T) {
	short := &Sandbox{[]lane{newLane(1, 1, 20*time.Millisecond, memoryLimit)}}
	for _, code := range spinners {
		if got := shown(short.Run(t.Context(), &effect.Script{Code: code}, calltest.Operator)); got != "fault: the script went over its limit of 20ms of running time" {
			t.Errorf("%s: %s", code, got)
		}
	}
}

func TestCancel(t *testing.T) {
	for _, code := range spinners {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(10*time.Millisecond, cancel)
		if got := shown(patient.Run(ctx, &effect.Script{Code: code}, calltest.Operator)); got != "fault: the script was stopped: context canceled" {
			t.Errorf("%s: %s", code, got)
		}
	}
}

// spin keeps n endless scripts in s until the test ends.
func spin(tb testing.TB, s *Sandbox, code string, n int) {
	var group sync.WaitGroup
	tb.Cleanup(group.Wait)
	for range n {
		group.Go(func() {
			for tb.Context().Err() == nil {
				s.Run(tb.Context(), &effect.Script{Code: code}, calltest.Operator)
			}
		})
	}
}

func TestQuickScriptsPassSlowOnes(t *testing.T) {
	s := &Sandbox{[]lane{newLane(1, 1, 50*time.Millisecond, memoryLimit), newLane(1, 1, time.Hour, memoryLimit)}}
	spin(t, s, spinners[0], 3)
	for len(s.lanes[1].heaps) > 1 {
		time.Sleep(time.Millisecond)
	}
	var group sync.WaitGroup
	for i := range 200 {
		group.Go(func() {
			if got := shown(s.Run(t.Context(), &effect.Script{Code: "return n * 2", Globals: map[string]any{"n": i}}, calltest.Operator)); got != fmt.Sprint(2*i) {
				t.Errorf("%d: %s", i, got)
			}
		})
	}
	group.Wait()
}

// The flood's scripts never leave the last lane, so turns alone would not do.
func TestOneOrgsSpinnersDoNotHoldUpAnothersSlowScripts(t *testing.T) {
	s := &Sandbox{[]lane{newLane(1, 1, time.Millisecond, 1<<20), newLane(1, 1, time.Hour, memoryLimit)}}
	spin(t, s, spinners[0], 50)
	for len(s.lanes[1].heaps) > 1 {
		time.Sleep(time.Millisecond)
	}
	var group sync.WaitGroup
	for range 5 {
		group.Go(func() {
			if got := shown(s.Run(t.Context(), &effect.Script{Code: "return new ArrayBuffer(8e6).byteLength"}, calltest.Org(1))); got != "8000000" {
				t.Error(got)
			}
		})
	}
	group.Wait()
}

func TestLargeInput(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector makes QuickJS take minutes over this")
	}
	var items []any
	for i := range 200_000 {
		items = append(items, map[string]any{"id": i, "name": fmt.Sprint("the customer with number ", i), "tags": []any{"a", "b"}})
	}
	items[0] = map[string]any{"id": 1 << 60}
	result := patient.Run(t.Context(), &effect.Script{Code: "return items.map(x => ({...x, id: ++x.id}))", Globals: map[string]any{"items": items}}, calltest.Operator)
	if got := shown(result); len(got) < 13<<20 || !strings.HasPrefix(got, `[{"id":1152921504606846977}`) || !strings.Contains(got[len(got)-100:], `"id":200000`) {
		t.Errorf("%d bytes: %.200s", len(got), got)
	}
}

var small = &effect.Script{Code: `return {total: items.reduce((a, b) => a + b, 0)}`, Globals: map[string]any{"items": []any{1, 2, 3}}}

func BenchmarkSmall(b *testing.B) {
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if result := sandbox.Run(b.Context(), small, calltest.Operator); result.Fault != nil {
				b.Error(result.Fault)
			}
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "scripts/s")
}

func BenchmarkBesideHogs(b *testing.B) {
	for name, code := range map[string]string{
		"loop": spinners[0], "builtin": spinners[3], "memory": `const a = []; for (;;) a.push({s: "x".repeat(1000)})`,
	} {
		b.Run(name, func(b *testing.B) {
			spin(b, sandbox, code, 4)
			reportP99(b, calltest.Operator)
		})
	}
}

// BenchmarkBesideAFlood runs one org's scripts while another keeps 1,000 spinning.
func BenchmarkBesideAFlood(b *testing.B) {
	spin(b, sandbox, spinners[0], 1000)
	reportP99(b, calltest.Org(1))
}

func reportP99(b *testing.B, terms effect.Terms) {
	var took []time.Duration
	for b.Loop() {
		due := time.Now().Add(time.Millisecond)
		time.Sleep(time.Millisecond)
		sandbox.Run(b.Context(), small, terms)
		took = append(took, time.Since(due))
	}
	slices.Sort(took)
	b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
}
