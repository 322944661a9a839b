package workflow

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/syntax"
)

var returns = []string{effect.Stdout: "stdout", effect.Stderr: "stderr", effect.Code: "code", effect.All: "all", effect.None: "none"}

func (c *compiler) run(t *Task, n *node) {
	f := c.fields(n, "workflow", "script", "shell", "container", "await", "return")
	result := effect.Return(c.choice(f.get("return"), returns...))
	kind, process := f.one("workflow", "script", "shell", "container")
	body := &Action{}
	switch kind {
	case "workflow":
		body = c.child(process)
	case "script":
		body = c.script(process, result)
	case "shell":
		body = c.shell(process, result)
	case "container":
		c.keyErrorf(process, "containers are not supported; run a script, a shell command or a workflow")
	}
	body.Detached = !c.flag(f.get("await"), true)
	t.Kind, t.Body = "run."+kind, body
	switch {
	case kind != "workflow" || body.Detached || result == effect.Stdout:
	case result == effect.None:
		t.Output.Transform = onNull{t.Output.Transform}
	default:
		c.errorf(f.get("return"), "return: %s is not supported for a workflow, whose result is its output; remove it", returns[result])
	}
}

// onNull is output.as for a task whose result is thrown away.
type onNull struct{ transform Template }

func (t onNull) Eval(_ any, env *expr.Env) (any, error) {
	if t.transform == nil {
		return nil, nil
	}
	return t.transform.Eval(nil, env)
}

func (c *compiler) child(n *node) *Action {
	f := c.fields(n, "namespace", "name", "version", "input")
	namespace, name := typed(c, f.need("namespace"), asName), typed(c, f.need("name"), asName)
	version := typed(c, f.get("version"), asWantedVersion)
	input := func(e *evaluation) any { return e.input }
	if f.has("input") {
		input = typed(c, f.get("input"), asIs)
	}
	return action(func(e *evaluation) effect.Request {
		return &effect.Child{Namespace: namespace(e), Name: name(e), Version: version(e), Input: input(e)}
	})
}

func asWantedVersion(v any) (string, error) {
	if v == "latest" {
		return "", nil
	}
	version, err := asVersion(v)
	if err != nil {
		return "", fmt.Errorf("%w, or latest", err)
	}
	return version.Original(), nil
}

func (c *compiler) script(n *node, result effect.Return) *Action {
	f := c.fields(n, "language", "code", "source", "arguments", "stdin", "environment")
	language, ok := c.text(f.need("language"))
	if ok && !strings.EqualFold(language, "js") && !strings.EqualFold(language, "javascript") {
		c.errorf(f.get("language"), "scripts in %.80q are not supported; use js", language)
	}
	var code string
	source := fixed[*effect.Endpoint](nil)
	switch key, n := f.one("code", "source"); key {
	case "code":
		code = c.code(n)
	case "source":
		endpoint := c.resource(n)
		source = func(e *evaluation) *effect.Endpoint { return new(endpoint(e)) }
	}
	arguments, process := typed(c, f.get("arguments"), asScriptArguments), c.process(f, result)
	return action(func(e *evaluation) effect.Request {
		given := arguments(e)
		r := &effect.Script{Code: code, Source: source(e), Globals: given.globals, Process: process(e)}
		r.Args = given.argv
		return r
	})
}

// code is never evaluated: ${ } in it is JavaScript's own.
func (c *compiler) code(n *node) string {
	code, _ := c.text(n)
	if _, whole := wholeExpression(code); whole {
		c.errorf(n, `"code" cannot be an expression, since data would run as code; pass the data in "arguments"`)
	}
	if c.plan.ScriptSize.Exceeded(len(code)) {
		c.errorf(n, "the script is %d bytes, over the scriptSize limit of %v; split it into several tasks", len(code), c.plan.ScriptSize)
	}
	return code
}

type scriptArguments struct {
	globals map[string]any
	argv    []string
}

func asScriptArguments(v any) (scriptArguments, error) {
	if globals, ok := v.(map[string]any); ok {
		return scriptArguments{globals: globals}, nil
	}
	argv, err := listOf(asTextOrJSON)(v)
	return scriptArguments{argv: argv}, err
}

func (c *compiler) process(f fields, result effect.Return) field[effect.Process] {
	stdin, environment := typed(c, f.get("stdin"), asTextOrJSON), mapped(c, f.get("environment"), asEnvironment)
	return func(e *evaluation) effect.Process {
		return effect.Process{Stdin: stdin(e), Env: environment(e), Return: result}
	}
}

func asEnvironment(v any) (map[string]string, error) {
	object, err := asObject(v)
	environment := make(map[string]string, len(object))
	for name, v := range object {
		if name == "" || strings.ContainsAny(name, "= \x00") {
			return nil, fmt.Errorf("has %.80q, which is not a variable's name; use letters, digits and _", name)
		}
		if environment[name], err = asArgument(v); err != nil {
			return nil, fmt.Errorf("has a value for %.80q that %w", name, err)
		}
	}
	return environment, err
}

func asArgument(v any) (string, error) {
	text, err := asTextOrJSON(v)
	if strings.Contains(text, "\x00") {
		err = errors.New("holds a NUL character, which a process cannot take; pass it in stdin")
	}
	return text, err
}

// shellArguments also takes the map of DSL 1.0.0, in the order written: a key
// alone is one argument, and with a value it is key=value.
func (c *compiler) shellArguments(n *node) field[[]string] {
	if !n.is(syntax.Object) {
		return typed(c, n, listOf(asArgument))
	}
	var arguments arrayTemplate
	for _, entry := range n.children() {
		argument := c.template(entry.keyNode())
		if entry.Kind != syntax.Null {
			argument = interpolation{argument, constant{"="}, c.template(entry)}
		}
		arguments = append(arguments, argument)
	}
	return converted(n.label(), arguments, listOf(asArgument))
}
