package workflow_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/workflow"
)

func setter(t testing.TB, source string) workflow.Template {
	t.Helper()
	return compile(t, source).Tasks["/do/0/t"].Body.(*workflow.Set).Value
}

func TestTemplates(t *testing.T) {
	const loose = "\nevaluate: {mode: loose}"
	input := decode(t, `{"n": 2, "name": "Ann", "list": [1, 2], "trap": "${ .n }"}`)
	env := &expr.Env{Scope: variables{"secrets": map[string]any{"key": "k"}}}
	for _, test := range [][3]string{
		{`{a: '${ .n + 1 }', b: [1, '${.name}'], c: .n}`, "", `{"a": 3, "b": [1, "Ann"], "c": ".n"}`},
		{`.n`, "", `2`},
		{`' ${{a: .n}} '`, "", `{"a": 2}`},
		{`{a: '${ .list[] }', b: '${ empty }'}`, "", `{"a": [1, 2], "b": null}`},
		{`Dear ${ .name }, ${ .list } and ${.none}`, "", `"Dear Ann, [1,2] and null"`},
		{`{a: '${ .n } of ${ "}\({b: "}"}.b)" }'}`, "", `{"a": "2 of }}"}`},
		{`{a: 'in ${HOME} or ${{ x }}, ${ "${" } .n }'}`, "", `{"a": "in ${HOME} or ${{ x }}, ${ .n }"}`},
		{`'"${ \(.n) }"'`, "", `"${ 2 }"`},
		{`{a: '${ .trap }', b: 'x ${ .trap }'}`, "", `{"a": "${ .n }", "b": "x ${ .n }"}`},
		{`{'${ .name }': 1}`, "", `{"Ann": 1}`},
		{`'[$secrets.key, $secret.key]'`, "\nuse: {secrets: [key]}", `["k", "k"]`},
		{`{a: .n + 1, b: Hello there, c: .name + 1, d: length, e: 2024-01-02, f: .trap}`, loose,
			`{"a": 3, "b": "Hello there", "c": ".name + 1", "d": "length", "e": "2024-01-02", "f": "${ .n }"}`},
	} {
		got, err := setter(t, oneTask("set: "+test[0])+test[1]).Eval(input, env)
		if err != nil || !reflect.DeepEqual(got, decode(t, test[2])) {
			t.Errorf("%s gave %v, %v; want %s", test[0], got, err, test[2])
		}
	}
}

func TestComputedKeyCannotReplaceAnother(t *testing.T) {
	_, err := setter(t, oneTask(`set: {admin: false, '${ . }': true}`)).Eval("admin", &expr.Env{})
	if !strings.Contains(fmt.Sprint(err), "repeats the key") {
		t.Errorf("got %v", err)
	}
}

func TestTemplatesShareValues(t *testing.T) {
	input := map[string]any{"a": 1}
	for _, set := range []string{`'${ . }'`, `{a: {b: [1]}}`} {
		template := setter(t, oneTask("set: "+set))
		first, _ := template.Eval(input, &expr.Env{})
		second, _ := template.Eval(input, &expr.Env{})
		if reflect.ValueOf(first).UnsafePointer() != reflect.ValueOf(second).UnsafePointer() {
			t.Errorf("%s built its object anew", set)
		}
	}
}

type brokenScope struct{}

func (brokenScope) Var(string) (any, error) { return nil, errors.ErrUnsupported }

func TestLooseModeHidesOnlyTheFailuresOfJQ(t *testing.T) {
	template := setter(t, oneTask("set: {a: $context.a}")+"\nevaluate: {mode: loose}")
	if _, err := template.Eval(nil, &expr.Env{Scope: brokenScope{}}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func TestDurations(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"PT0S": 0, "PT0.001S": time.Millisecond, "pt1,5m": 90 * time.Second, "P1DT2H": 26 * time.Hour, "P1Y1M1W": 402 * day,
	} {
		if got, err := workflow.ParseDuration(text); err != nil || got != want {
			t.Errorf("%s gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "P", "PT", "P1DT", "P1H", "PT1S1M", "-PT1S", "5s", "P300Y", "PT" + strings.Repeat("9", 400) + "S"} {
		if got, err := workflow.ParseDuration(text); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
	for wait, want := range map[string]string{
		`{minutes: 1, seconds: '${ . }'}`: "1m5s <nil>",
		`'PT${ . }M'`:                     "5m0s <nil>",
		`'${ {hours: .} }'`:               "5h0m0s <nil>",
		`'${ . }'`:                        `"wait" is a number; it must be a duration`,
	} {
		got := fmt.Sprint(compile(t, oneTask("wait: "+wait)).Tasks["/do/0/t"].Body.(*workflow.Wait).For.Eval(5, &expr.Env{}))
		if !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", wait, got, want)
		}
	}
}
