package workflow

import (
	"slices"

	"github.com/weir/weir/internal/syntax"
)

var (
	// taskKinds are the keys that say what a task is. A for task has a do too.
	taskKinds = []string{"for", "try", "call", "do", "emit", "fork", "listen", "raise", "run", "set", "switch", "wait"}
	// companions are the other keys that belong to one kind of task.
	companions = [][2]string{{"with", "call"}, {"while", "for"}, {"catch", "try"}, {"foreach", "listen"}}
	taskKeys   = append([]string{
		"if", "input", "output", "export", "timeout", "then", "metadata", "with", "while", "catch", "foreach",
	}, taskKinds...)
)

// siblings are the tasks that a directive may jump to.
type siblings struct {
	names  []string         // the flows too
	byName map[string]*Task // nil for a name that several tasks have
	// noJumps says why there can be no jump, if so.
	noJumps string
}

// sequence compiles tasks that run in order.
func (c *compiler) sequence(n *node) []*Task { return c.list(n, "") }

func (c *compiler) list(n *node, noJumps string) []*Task {
	nodes := c.named(n, "task")
	tasks := make([]*Task, len(nodes))
	s := &siblings{names: slices.Clone(flows), byName: make(map[string]*Task, len(nodes)), noJumps: noJumps}
	for i, n := range nodes {
		tasks[i] = &Task{Name: n.name, Index: i}
		if _, taken := s.byName[n.name]; taken {
			s.byName[n.name] = nil
		} else {
			s.byName[n.name], s.names = tasks[i], append(s.names, n.name)
		}
	}
	for i, n := range nodes {
		c.task(tasks[i], n, s)
	}
	return tasks
}

// register gives a task its place, and reports whether that is within limits.
func (c *compiler) register(t *Task, n *node) bool {
	if !c.spend(&c.left.tasks, 1, n) {
		return false
	}
	c.nodes[t] = n
	if t.Path = n.path(); len(t.Path) > maxPath {
		c.keyErrorf(n, "this task's path is longer than %d bytes; use shorter names or less nesting", maxPath)
		return false
	}
	t.Document, _ = n.Value().(map[string]any)
	c.def.Tasks[t.Path] = t
	return true
}

func (c *compiler) task(t *Task, n *node, s *siblings) {
	if n.broken || !c.register(t, n) {
		return
	}
	if n.Kind != syntax.Object {
		c.wrong(n, "a task, such as {set: {done: true}}")
		return
	}
	f := c.fields(n, taskKeys...)
	t.Kind = c.kind(f)
	if c.caller != nil {
		c.caller.tasks = append(c.caller.tasks, t)
	} else {
		c.main = append(c.main, t)
	}
	if t.Kind != "" && !isComposite(t.Kind) {
		if c.def.Leaves++; c.firstExtra == nil && c.plan.Steps.Exceeded(c.def.Leaves) {
			c.firstExtra = n
		}
	}
	t.If = c.expression(f.get("if"))
	c.common(t, f)
	if then := c.directive(f.get("then"), s); then != nil {
		t.Then = *then
	}
	weir := c.weir(f.get("metadata"), "parallel", "limits")
	c.limits(t, weir.get("limits"))
	parallel := weir.get("parallel")
	if parallel != nil && t.Kind != "for" && t.Kind != "" {
		c.keyErrorf(parallel, `"parallel" is for a "for" task; move it to the loop`)
	}

	// An empty body beside unknown keys is one whose content was not indented.
	if !f.muddled || !f.get(t.Kind).is(syntax.Null) {
		c.body(t, f, parallel, s)
	}
}

func (c *compiler) body(t *Task, f fields, parallel *node, s *siblings) {
	switch body := f.get(t.Kind); t.Kind {
	case "do":
		t.Body = &Do{Tasks: c.sequence(body)}
	case "for":
		t.Body = c.loop(t, f, parallel)
	case "fork":
		t.Body = c.fork(body)
	case "try":
		t.Body = &Try{Tasks: c.sequence(body), Catch: c.catch(f.need("catch"), s)}
	case "set":
		t.Body = &Set{Value: c.transform(body)}
	case "switch":
		t.Body = c.cases(body, s)
	case "raise":
		t.Body = c.raise(body)
	case "wait":
		t.Body = &Wait{For: c.duration(body)}
	case "listen":
		t.Body = c.listen(body, f.get("foreach"))
	case "emit":
		t.Body = c.emit(body)
	case "call":
		t.Kind, t.Body = c.call(f)
	case "run":
		c.run(t, body)
	}
}

// isUnnamed reports whether what stands for a task's name is its first key.
func isUnnamed(n *node) bool {
	return slices.Contains(taskKeys, n.name) && !n.is(syntax.Null) &&
		!slices.ContainsFunc(n.children(), func(key *node) bool { return slices.Contains(taskKinds, key.name) })
}

// kind returns the key that says what a task is, or "".
func (c *compiler) kind(f fields) string {
	kinds := taskKinds
	if f.has("for") {
		kinds = slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return kind == "do" })
	}
	kind, _ := f.one(kinds...)
	for _, pair := range companions {
		if key, owner := pair[0], pair[1]; f.has(key) && !f.has(owner) && kind != "" {
			c.keyErrorf(f.get(key), "%q belongs to a %q task; remove it from this %q task", key, owner, kind)
		}
	}
	return kind
}

// common compiles what tasks, the workflow and foreach have in common.
func (c *compiler) common(t *Task, f fields) {
	t.Input, t.Output, t.Export = c.stage(f.get("input"), "from"), c.stage(f.get("output"), "as"), c.stage(f.get("export"), "as")
	t.Timeout = resolve(c, c.use.timeouts, f.get("timeout"), c.timeout)
}

func (c *compiler) stage(n *node, key string) Stage {
	if n.is(syntax.String) {
		c.errorf(n, "%s is a string; put the expression under %q, as in {%[2]s: .name}", n.label(), key)
		return Stage{}
	}
	f := c.fields(n, key, "schema")
	stage := Stage{Transform: c.transform(f.get(key))}
	c.schema(&stage, f.get("schema"))
	return stage
}

func (c *compiler) timeout(n *node) Duration { return c.duration(c.fields(n, "after").need("after")) }

var flows = []string{Continue: "continue", Exit: "exit", End: "end"}

func (c *compiler) directive(n *node, s *siblings) *Directive {
	name, ok := c.text(n)
	if !ok {
		return nil
	}
	if flow := slices.Index(flows, name); flow >= 0 {
		return &Directive{Flow: Flow(flow)}
	}
	target, found := s.byName[name]
	switch {
	case s.noJumps != "":
		c.errorf(n, "%s cannot jump to %.80q; use continue, exit or end", s.noJumps, name)
	case !found:
		c.errorf(n, "there is no task %.80q in this list; %s", name, c.advise(name, s.names,
			"name a task of the same list, or use continue, exit or end"))
	case target == nil:
		c.errorf(n, "several tasks of this list are named %.80q; give them different names", name)
	}
	return &Directive{Flow: Jump, Target: target}
}
