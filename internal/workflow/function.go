package workflow

import (
	"slices"
	"strings"
)

// A caller is a function or an extension.
type caller struct {
	task  *Task // of a function
	tasks []*Task
	calls []functionCall
	// running and checked are the marks of checkRecursion.
	running, checked bool
	// inExtension says that an extension runs it.
	inExtension bool
}

type functionCall struct {
	node   *node
	callee *caller
}

var (
	builtinCalls     = []string{"http", "openapi", "email", "approval"}
	unsupportedCalls = []string{"grpc", "asyncapi", "a2a", "mcp"}
)

func (c *compiler) functions(n *node) {
	entries := c.entries(n)
	c.use.callable = slices.Clone(builtinCalls)
	c.use.functions = make(map[string]*caller, len(entries))
	for _, entry := range entries {
		// A function may be called email or approval, which other runtimes leave free.
		if entry.name == "http" || entry.name == "openapi" || slices.Contains(unsupportedCalls, entry.name) {
			c.keyErrorf(entry, "%s is a call of the standard; give the function another name", entry.label())
			continue
		}
		c.use.functions[entry.name] = &caller{task: &Task{Name: entry.name}}
		c.use.callable = append(c.use.callable, entry.name)
	}
	for _, entry := range entries {
		if c.caller = c.use.functions[entry.name]; c.caller != nil {
			c.task(c.caller.task, entry, &siblings{noJumps: "a function"})
		}
	}
	c.caller = nil
}

func (c *compiler) call(f fields) (kind string, _ Body) {
	n := f.get("call")
	name, ok := c.text(n)
	if callee := c.use.functions[name]; ok && callee != nil {
		if c.caller != nil {
			c.caller.calls = append(c.caller.calls, functionCall{n, callee})
		}
		body := &Function{Task: callee.task}
		if with := f.get("with"); with != nil && with.Value() != nil {
			body.With = c.template(with)
		}
		return "call.function", body
	}
	switch {
	case !ok:
	case name == "http":
		return "call.http", c.http(f.need("with"))
	case name == "openapi":
		return "call.openapi", c.openAPI(f.need("with"))
	case name == "email":
		return "call.email", c.email(f.need("with"))
	case name == "approval":
		return "call.approval", c.approval(f.need("with"))
	case slices.Contains(unsupportedCalls, name):
		c.errorf(n, "call: %s is not supported; use %s", name, either(builtinCalls))
	case strings.ContainsAny(name, ":@"):
		c.errorf(n, "functions from catalogs and URLs are not supported; copy this one into use.functions")
	case !c.use.muddled:
		c.errorf(n, "there is no function %.80q; %s", name, c.advise(name, c.use.callable,
			"declare it in use.functions, or call "+either(builtinCalls)))
	}
	return "call", nil
}

func (c *compiler) checkRecursion() {
	var visit func(*caller)
	visit = func(from *caller) {
		if from.checked {
			return
		}
		from.running = true
		for _, call := range from.calls {
			if call.callee.running {
				c.errorf(call.node, "this call makes the function %.80q call itself; use a loop or a child workflow", call.callee.task.Name)
			} else {
				visit(call.callee)
			}
		}
		from.running, from.checked = false, true
	}
	for _, name := range c.use.callable[len(builtinCalls):] {
		visit(c.use.functions[name])
	}
}

type extension struct {
	*Extension
	extends string
	caller  *caller
}

var extendable = []string{"all", "call", "composite", "emit", "for", "listen", "raise", "run", "set", "switch", "try", "wait"}

const maxExtensions = 100

func (c *compiler) extension(n *node) {
	if len(c.extensions) == maxExtensions {
		c.keyErrorf(n, "the workflow has more than %d extensions; merge some", maxExtensions)
		return
	}
	f := c.fields(n, "extend", "when", "before", "after")
	c.caller = &caller{}
	c.extensions = append(c.extensions, extension{
		Extension: &Extension{When: c.expression(f.get("when")), Before: c.sequence(f.get("before")), After: c.sequence(f.get("after"))},
		extends:   extendable[c.choice(f.need("extend"), extendable...)],
		caller:    c.caller,
	})
	c.caller = nil
}

// extend attaches extensions to tasks. It leaves out the functions that an
// extension calls, which would set that extension off again without end.
func (c *compiler) extend() {
	for _, e := range c.extensions {
		e.caller.markInExtension()
	}
	tasks := c.main
	for _, function := range c.use.functions {
		if !function.inExtension {
			tasks = append(tasks, function.tasks...)
		}
	}
	for _, t := range tasks {
		kind, _, _ := strings.Cut(t.Kind, ".")
		if kind == "do" || kind == "fork" {
			kind = "composite"
		}
		for _, e := range c.extensions {
			if e.extends == "all" || e.extends == kind {
				t.Extensions = append(t.Extensions, e.Extension)
			}
		}
	}
}

func (from *caller) markInExtension() {
	if !from.inExtension {
		from.inExtension = true
		for _, call := range from.calls {
			call.callee.markInExtension()
		}
	}
}
