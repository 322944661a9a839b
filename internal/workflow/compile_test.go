package workflow_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// header goes last, so that a test's positions are those of its own text.
const header = "\ndocument: {dsl: 1.0.3, namespace: test, name: test, version: 1.0.0}\n"

func compile(t testing.TB, source string) *workflow.Definition {
	t.Helper()
	def, err := workflow.Compile([]byte(source + header))
	if err != nil {
		t.Fatalf("%s\n%v", source, err)
	}
	return def
}

func mistakes(t *testing.T, source string) workflow.Errors {
	t.Helper()
	_, err := workflow.Compile([]byte(source))
	errs, ok := errors.AsType[workflow.Errors](err)
	if !ok {
		t.Fatalf("%.300s\ngave %v, want Errors", source, err)
	}
	return errs
}

// oneTask is a workflow whose only task, /do/0/t, starts on line 3, column 5.
func oneTask(task string) string {
	return "do:\n- t:\n    " + strings.ReplaceAll(task, "\n", "\n    ")
}

type variables map[string]any

func (v variables) Var(name string) (any, error) { return v[name], nil }

func decode(t testing.TB, text string) any {
	t.Helper()
	v, err := value.Decode([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func TestModel(t *testing.T) {
	def := compile(t, `
use:
  secrets: [b]
  timeouts: {short: {after: PT5S}}
  retries: {again: {when: $e.status == 503, delay: {seconds: 2}, backoff: {linear: {}}, limit: {attempt: {count: 03}}}}
  errors: {bad: {type: 'urn:bad', status: 400, detail: 'item ${ $item }'}}
  functions:
    f: {call: http, with: {method: get, endpoint: {uri: 'http://example.com', authentication: {bearer: {use: a}}}}}
timeout: short
do:
- a/b:
    try:
    - loop:
        metadata: {weir: {parallel: 4}}
        for: {in: .items}
        do: [{fail: {raise: {error: bad}}}]
    catch: {as: e, errors: {with: {status: 503}}, retry: again, then: last}
- both:
    fork: {compete: true, branches: [{x: {call: f}}, {y: {wait: PT1S, then: end}}]}
- last:
    switch: [{otherwise: {then: exit}}, {back: {when: .again, then: both}}]`)

	var got []string
	for path, task := range def.Tasks {
		got = append(got, fmt.Sprintf("%s %s %d", path, task.Kind, task.Index))
	}
	slices.Sort(got)
	want := []string{
		" do 0", "/do/0/a~1b try 0", "/do/0/a~1b/try/0/loop for 0", "/do/0/a~1b/try/0/loop/do/0/fail raise 0",
		"/do/1/both fork 1", "/do/1/both/fork/branches/0/x call.function 0", "/do/1/both/fork/branches/1/y wait 1",
		"/do/2/last switch 2", "/use/functions/f call.http 0",
	}
	if !slices.Equal(got, want) || def.Leaves != 5 || !slices.Equal(def.Secrets, []string{"a", "b"}) {
		t.Errorf("tasks %q, %d leaves, secrets %q", got, def.Leaves, def.Secrets)
	}

	catch := def.Tasks["/do/0/a~1b"].Body.(*workflow.Try).Catch
	if r := catch.Retry; catch.As != "e" || catch.Filter != (fault.Fault{Status: 503}) || catch.Then.Target != def.Tasks["/do/2/last"] ||
		r.Count != 3 || r.Backoff != workflow.Linear || r.JitterFrom != nil || r.TotalLimit != nil {
		t.Errorf("catch %+v with retry %+v", catch, r)
	}
	if loop := def.Tasks["/do/0/a~1b/try/0/loop"].Body.(*workflow.For); loop.Each != "item" || loop.At != "index" || loop.Parallel != 4 {
		t.Errorf("loop %+v", loop)
	}
	last := def.Tasks["/do/2/last"]
	if s := last.Body.(*workflow.Switch); s.Default.Flow != workflow.Exit || len(s.Cases) != 1 || s.Cases[0].Then.Target != def.Tasks["/do/1/both"] {
		t.Errorf("switch %+v", s)
	}
	if last.If != nil || last.Timeout != nil || last.Input != (workflow.Stage{}) || def.Schedule != nil || def.Source != nil {
		t.Errorf("what is absent is not nil: %+v", last)
	}
	if d, err := def.Root.Timeout.Eval(nil, nil); d != 5*time.Second {
		t.Errorf("timeout %v, %v", d, err)
	}
	raise := def.Tasks["/do/0/a~1b/try/0/loop/do/0/fail"].Body.(*workflow.Raise)
	if f, err := raise.Fault(nil, &expr.Env{Scope: variables{"item": 7}}); err != nil || *f != (fault.Fault{Type: "urn:bad", Status: 400, Detail: "item 7"}) {
		t.Errorf("raised %+v, %v", f, err)
	}
}

func TestExtensions(t *testing.T) {
	def := compile(t, `
use:
  functions: {log: {set: {a: 1}}, work: {set: {a: 1}}}
  extensions:
  - every: {extend: all, before: [{log: {call: log}}]}
  - groups: {extend: composite}
  - calls: {extend: call}
do:
- group: {do: [{work: {call: work}}]}`)
	for path, want := range map[string]int{
		"": 0, "/do/0/group": 2, "/do/0/group/do/0/work": 2, "/use/functions/work": 1,
		"/use/functions/log": 0, "/use/extensions/0/every/before/0/log": 0,
	} {
		if got := len(def.Tasks[path].Extensions); got != want {
			t.Errorf("%q has %d extensions, want %d", path, got, want)
		}
	}
}

func TestListen(t *testing.T) {
	def := compile(t, oneTask(`listen:
  read: envelope
  to:
    any:
    - with: {type: com.example.a, source: 'urn:(a|b)', id: 7, data: '${ .n > 1 }'}
      correlate: {z: {from: .subject, expect: fixed}, order: {from: .data.id, expect: .id}}
    until: {any: []}
foreach: {item: event, output: {as: $event}}`))
	listen := def.Tasks["/do/0/t"].Body.(*workflow.Listen)
	filter := listen.To.Filters[0]
	data, id, source, kind := filter.With[0], filter.With[1], filter.With[2], filter.With[3]
	if data.Test == nil || data.Value != nil || *id.Literal != "7" || *kind.Literal != "com.example.a" || kind.Pattern != nil ||
		!source.Pattern.MatchString("urn:b") || source.Pattern.MatchString("urn:bc") {
		t.Errorf("attributes %+v", filter.With)
	}
	for i, want := range []any{5, "fixed"} {
		if got, err := filter.Correlate[i].Expect.Eval(map[string]any{"id": 5}, &expr.Env{}); got != want {
			t.Errorf("correlation %d expects %v, %v", i, got, err)
		}
	}
	if filter.Path != "/do/0/t/listen/to/any/0" || listen.Read != workflow.ReadEnvelope || len(listen.To.UntilEvents.Filters) != 1 ||
		listen.Foreach.Task != def.Tasks["/do/0/t/foreach"] {
		t.Errorf("listen %+v", listen)
	}
}

func TestDocumentIsTheSameInYAMLAndJSON(t *testing.T) {
	fromYAML := compile(t, "do:\n- a: &same {set: {on: yes, n: 0x10, f: .5, id: 12345678901234567890123, day: 2024-01-02}}\n- b: *same")
	const task = `{"set": {"day": "2024-01-02", "f": 0.5, "id": 12345678901234567890123, "n": 16, "on": "yes"}}`
	fromJSON, err := workflow.Compile([]byte(`{"document": {"dsl": "1.0.3", "namespace": "test", "name": "test", "version": "1.0.0"},
	"do": [{"a": ` + task + `}, {"b": ` + task + `}]}`))
	if err != nil || !reflect.DeepEqual(fromYAML.Document, fromJSON.Document) {
		t.Errorf("%v\ndiffers from\n%v, %v", fromYAML.Document, fromJSON, err)
	}
}

func TestSchemas(t *testing.T) {
	schema := compile(t, `
input:
  schema:
    document:
      required: [id]
      properties: {id: {type: integer, maximum: 99999999999999999999}, parts: {items: {$ref: '#'}}}
do: []`).Root.Input.Schema
	for input, want := range map[string]string{
		`{"id": 99999999999999999999}`:          "<nil>",
		`{"id": 100000000000000000000}`:         "at /id: maximum",
		`{}`:                                    "missing property 'id'",
		`{"id": 1, "parts": [{"id": "seven"}]}`: "at /parts/0/id: got string, want integer",
		`{"id": 1e999999999}`:                   "a number is too long",
	} {
		v := decode(t, input)
		if got := fmt.Sprint(schema.Validate(v)); !strings.Contains(got, want) || !reflect.DeepEqual(v, decode(t, input)) {
			t.Errorf("%s gave %s and became %v, want %s", input, got, v, want)
		}
	}
}

func TestCompareVersions(t *testing.T) {
	ordered := []string{"nonsense", "0.9.0", "1.0.0-alpha.2", "1.0.0-alpha.10", "1.0.0", "1.0.0+b", "1.2.0", "1.10.0"}
	for i, a := range ordered {
		for j, b := range ordered {
			if got := workflow.CompareVersions(a, b); got != min(max(i-j, -1), 1) {
				t.Errorf("%s against %s gave %d", a, b, got)
			}
		}
	}
}

func steps(n int) string {
	var source strings.Builder
	source.WriteString("do:\n")
	for i := range n {
		fmt.Fprintf(&source, `- step%d:
    call: http
    with: {method: post, endpoint: 'https://example.com/{id}', body: {n: '${ .n + %[1]d }'}}
    then: step%d
`, i, (i+1)%n)
	}
	return source.String()
}

func BenchmarkCompile(b *testing.B) {
	for _, n := range []int{20, 200, 2000} {
		source := steps(n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				compile(b, source)
			}
		})
	}
}
