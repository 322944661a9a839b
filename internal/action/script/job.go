package script

import (
	"context"
	_ "embed"
	"errors"
	"regexp"
	"strings"
	"sync"
	"time"

	js "modernc.org/libquickjs"

	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/action/process"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fair"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
)

//go:embed prelude.js
var preludeSource string

// prelude is compiled once, because parsing it takes longer than most scripts.
var prelude = sync.OnceValues(func() (bytecode []byte, err error) {
	h := &heap{limit: memoryLimit}
	defer func() { h.revoke(); h.recycled() }()
	err = withVM(context.Background(), h, time.Hour, func(m *vm) { bytecode = m.compile(preludeSource, "prelude") })
	return bytecode, err
})

// A job is a request in the form that each attempt at it needs.
type job struct {
	*effect.Script
	party   fair.Party
	output  outcome.Limit
	prelude []byte
	input   string // JSON
	// longIntegers says that the input may have an integer beyond 2^53.
	longIntegers bool
}

func newJob(request *effect.Script, terms effect.Terms) (*job, *fault.Fault) {
	bytecode, err := prelude()
	if err != nil {
		return nil, fault.Runtime.New("%s could not run: %v", subject, err)
	}
	input, f := encodeInput(request, outcome.Input(terms))
	if f != nil {
		return nil, f
	}
	return &job{request, terms.Party, outcome.Output(terms), bytecode, string(input), hasLongIntegers(input)}, nil
}

// encodeInput writes [globals, argv, env] for the prelude.
func encodeInput(request *effect.Script, limit outcome.Limit) ([]byte, *fault.Fault) {
	input, err := value.Append(append(make([]byte, 0, 128), '['), request.Globals, limit.Measured())
	if _, stopped := errors.AsType[*value.SizeError](err); stopped {
		return nil, limit.Reached(subject+"'s input", limit.Measured())
	}
	globals := 0
	if len(request.Globals) > 0 {
		globals = len(input) - len("[")
	}
	if f := process.CheckInput(subject, &request.Process, globals, limit); f != nil {
		return nil, f
	}
	argv, env := []any{"weir", file}, make(map[string]any, len(request.Env))
	for _, arg := range request.Args {
		argv = append(argv, arg)
	}
	for name, text := range request.Env {
		env[name] = text
	}
	for _, part := range []any{argv, env} {
		if err == nil {
			input, err = value.Append(append(input, ','), part, memoryLimit/4)
		}
	}
	if err != nil {
		return nil, fault.Runtime.New("%s cannot take its arguments: %v", subject, err)
	}
	return append(input, ']'), nil
}

func hasLongIntegers(text []byte) bool {
	digits := 0
	for _, c := range text {
		if digits++; c < '0' || c > '9' {
			digits = 0
		} else if digits == len("9007199254740992") {
			return true
		}
	}
	return false
}

func (j *job) attempt(ctx context.Context, h *heap, allowed time.Duration) (effect.Result, error) {
	e := ending{limit: j.output, exit: process.NewExit(subject, j.output), lines: 1 + strings.Count(strings.TrimRight(j.Code, "\r\n"), "\n")}
	err := withVM(ctx, h, allowed, func(m *vm) {
		m.report = e.record
		flag := func(on bool) js.TJSValue {
			if on {
				return js.XNewInt32(m.tls, m.context, 1)
			}
			return undefined
		}
		finish := m.call(m.load(j.prelude), m.hostFunction(), m.newString(j.input), flag(j.longIntegers), m.newString(strings.ToValidUTF8(j.Stdin, "\uFFFD")))
		if thrown(finish) {
			panic(errors.New("an argument has the name of a constant, such as undefined or NaN"))
		}
		failed, v := j.execute(m)
		m.call(finish, flag(failed), v)
		e.threw("it threw something that cannot be shown", "") // finish does not return otherwise
	})
	if err != nil {
		return effect.Result{}, err
	}
	return e.result(j.Return), nil
}

// execute returns what the code returned or threw.
func (j *job) execute(m *vm) (failed bool, v js.TJSValue) {
	if v = m.eval(asFunction(j.Code), file, js.MJS_EVAL_TYPE_GLOBAL); thrown(v) {
		if code := importsAsRequire(j.Code); code != j.Code {
			v = m.eval(asFunction(code), file, js.MJS_EVAL_TYPE_GLOBAL)
		}
	}
	if !thrown(v) {
		v = m.call(v)
	}
	if thrown(v) {
		return true, m.exception()
	}
	state, v := m.await(v)
	if state == js.EJS_PROMISE_PENDING {
		return true, m.newString("it awaits a promise that nothing will settle")
	}
	return state == js.EJS_PROMISE_REJECTED, v
}

// file is the name of the author's code in stack traces.
const file = "script.js"

// asFunction adds no line before the code, so that its line numbers hold.
func asFunction(code string) string {
	code = strings.TrimPrefix(code, "\uFEFF")
	if strings.HasPrefix(code, "#!") {
		code = "//" + code
	}
	return "(async function () {" + code + "\n})"
}

var importStatement = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^([ \t]*)import(\s*\{[\w\s,]*\}\s*|\s+\w+\s+|\s*\*\s*as\s+\w+\s+)from\s*('[^'\n]*'|"[^"\n]*")`)
})

// importsAsRequire rewrites import statements, which a function body cannot
// have. The standard's example imports fs to read stdin, and require says of
// any other module that there is none.
func importsAsRequire(code string) string {
	return importStatement().ReplaceAllStringFunc(code, func(statement string) string {
		part := importStatement().FindStringSubmatch(statement)
		names := strings.NewReplacer("* as ", "", " as ", ": ").Replace(part[2])
		return part[1] + "const " + names + "= require(" + part[3] + ")"
	})
}
