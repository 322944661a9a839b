package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

type variables map[string]any

var errUnset = errors.New("unset")

func (v variables) Var(name string) (any, error) {
	if found, ok := v[name]; ok {
		return found, nil
	}
	return nil, errUnset
}

func compile(tb testing.TB, source string, vars ...string) *Expr {
	tb.Helper()
	e, err := Compile(source, vars)
	if err != nil {
		tb.Fatalf("%s: %v", source, err)
	}
	return e
}

func TestVariables(t *testing.T) {
	for source, want := range map[string][]string{
		`"$a" # $b`:                  nil,
		`. as $a | $a`:               nil,
		`def f($a): $a; f($b)`:       {"b"},
		`{$a}, "\($b)", $a`:          {"a", "b"},
		`(1 as $a | $a) + $a`:        {"a"},
		`reduce 1 as $b ($b; . + 1)`: {"b"},
	} {
		if got := compile(t, source, "a", "b").Vars(); !slices.Equal(got, want) {
			t.Errorf("%s uses %v, want %v", source, got, want)
		}
	}
	e := compile(t, `$b.n - $a`, "a", "b", "c")
	if got, err := e.Eval(nil, &Env{Scope: variables{"a": 1, "b": map[string]any{"n": 5}}}); got != 4 {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := e.Eval(nil, &Env{Scope: variables{}}); !errors.Is(err, errUnset) {
		t.Errorf("the scope's error became %v", err)
	}
	if _, err := e.Eval(nil, nil); err == nil {
		t.Error("no error without a scope")
	}
}

func TestCompileErrors(t *testing.T) {
	for source, want := range map[string]string{
		`.a + ) `:            `5: unexpected token ")"`,
		`.a |`:               `4: unexpected end of the expression`,
		`.a == 'x'`:          `6: unexpected token "'"; jq's strings take double quotes`,
		`.a + $inptu`:        `5: unknown variable $inptu; the variables here are $input, $context`,
		`.lengtt | lengtt`:   `10: unknown function lengtt/0; jq has length/0`,
		`map`:                `0: unknown function map/0; jq has map/1`,
		`context.a`:          `0: unknown function context/0; the variable is written $context`,
		`.a == approved`:     `6: unknown function approved/0; a field is written .approved and a string "approved"`,
		`1, $ENV.HOME`:       `3: expressions cannot read the server's environment`,
		`env`:                `0: expressions cannot read the server's environment`,
		`[inputs]`:           `1: input and inputs are not available`,
		`. | halt`:           `4: halt is not available`,
		`halt_error(1)`:      `0: halt_error is not available`,
		`debug("x")`:         `0: debug is not available`,
		`stderr`:             `0: stderr is not available`,
		`import "a" as a; .`: `0: expressions cannot import`,
		strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000): `-1: the expression nests`,
		strings.Repeat(" ", 1<<20):                                `-1: the expression is over the limit`,
	} {
		_, err := Compile(source, []string{"input", "context"})
		if e, ok := errors.AsType[*CompileError](err); !ok || !strings.HasPrefix(fmt.Sprintf("%d: %v", e.Offset, e), want) {
			t.Errorf("%.40s: got %#v, want %s", source, err, want)
		}
	}
}

func TestTimeIsGivenAndUTC(t *testing.T) {
	defer func(zone *time.Location) { time.Local = zone }(time.Local)
	time.Local = time.FixedZone("JST", 9*3600)
	got, err := compile(t, `now | ., localtime[3], strflocaltime("%H %Z"), todate, ("01 JST" | strptime("%H %Z")[3])`).Eval(nil, &Env{Now: time.Unix(3600, 5e8)})
	if want := `[3600.5,1,"01 UTC","1970-01-01T01:00:00Z",1]`; encode(got) != want {
		t.Errorf("got %s, %v; want %s", encode(got), err, want)
	}
}

func TestErrorsShowNoValues(t *testing.T) {
	const secret = "hunter2-(hunter2)-hunter2-hunter2-hunter2%"
	sources := []string{
		`.a`, `.[]`, `{([.]): 1}`, `[.] | .a`, `path([.] | .[0])`, `path(. + "x")`, `. + 1`, `{a: .} - 1`, `-.`, `[[.]] | @csv`, `test(. + "(")`, `test("a"; .)`,
		`format(.)`, `@urid`, `@base64d`, `. as $s | [] | .[$s] = 1`, `. as $s | [1] | .[$s:]`, `. as $s | {a: 1} | delpaths([["a", $s]])`, `[.] | .[{a: .}]`,
	}
	for _, builtin := range builtinNames() {
		name, arity, _ := strings.Cut(builtin, "/")
		sources = append(sources, name+map[string]string{"1": "(.)", "2": "(.; .)", "3": "(.; .; .)"}[arity])
	}
	failures := 0
	for _, source := range sources {
		e, err := Compile(source, nil)
		if err != nil || strings.HasPrefix(source, "error") {
			continue
		}
		for _, input := range []any{secret, []any{secret}, map[string]any{secret: secret}} {
			env := &Env{Yield: stopAfter(2)}
			if _, err = e.Eval(input, env); err == nil {
				continue
			}
			failures++
			caught, _ := compile(t, "try ("+source+" | empty) catch .").Eval(input, env)
			if text := err.Error() + encode(caught); strings.Contains(text, "hunt") || strings.Contains(text, "internally") {
				t.Errorf("%s: %s", source, text)
			}
		}
	}
	if failures < 300 {
		t.Errorf("only %d errors were looked at", failures)
	}
}

func TestErrorWording(t *testing.T) {
	for source, want := range map[string]string{
		`"a" + 1`:              "cannot add: string and number",
		`1 | .a`:               "expected an object but got: number",
		`1 / 0`:                "cannot divide by zero",
		`"x" | tonumber`:       "tonumber cannot parse the string",
		`1 | split("a")`:       "split(string) cannot be applied to: number",
		`1, error("mine (1)")`: "error: mine (1)",
		`error({a: 1})`:        `error: {"a":1}`,
		`error("x" * 5000)`:    "error: a string of more than 4096 bytes",
		dag + ` | error`:       "error: an array of more than 4096 bytes",
	} {
		if _, err := compile(t, source).Eval(nil, nil); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
	if _, err := compile(t, `type`).Eval(struct{}{}, nil); err == nil || !strings.Contains(err.Error(), "internally") {
		t.Errorf("a panic in gojq became %v", err)
	}
}

// gojq's own del writes to the constants of the compiled code.
func TestConcurrentUse(t *testing.T) {
	e := compile(t, `. as $n | {a: {b: 1, c: [2]}, d: 3} | del(.d) | .n = ("x\($n)" | test("x\($n)$"))`)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i := range 500 {
				if got, err := e.Eval(i%40, nil); encode(got) != `{"a":{"b":1,"c":[2]},"n":true}` {
					t.Errorf("got %v, %v", got, err)
				}
			}
		})
	}
	group.Wait()
}
