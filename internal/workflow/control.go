package workflow

import (
	"slices"

	"github.com/weir/weir/internal/syntax"
)

func (c *compiler) loop(t *Task, task fields, parallel *node) *For {
	f := c.fields(task.get("for"), "each", "in", "at")
	loop := &For{In: c.transform(f.need("in")), Parallel: c.integer(parallel, 1, 0)}
	if in := f.get("in"); in != nil && !in.is(syntax.String) && !in.is(syntax.Array) && !in.is(syntax.Null) {
		c.wrong(in, "an expression or a list")
	}
	loop.Each, loop.At = c.itemVariables(f, "each")
	task.muddled = task.muddled || f.muddled // "do" may be indented too far
	c.scoped(func() {
		loop.While = c.expression(task.get("while"))
		loop.Tasks = c.sequence(task.need("do"))
	}, loop.Each, loop.At)
	if loop.Parallel > 0 {
		c.parallel = append(c.parallel, t)
		if task.has("while") {
			c.keyErrorf(task.get("while"), `a parallel loop cannot have "while"; filter the items in for.in`)
		}
	}
	return loop
}

func (c *compiler) itemVariables(f fields, key string) (item, index string) {
	item, index = c.variable(f.get(key), "item"), c.variable(f.get("at"), "index")
	if item == index {
		c.keyErrorf(f.node, "the item and its index are both $%.80s; give them different names", item)
	}
	return item, index
}

// checkParallel refuses exports whose order would depend on which item of a
// parallel loop is quickest.
func (c *compiler) checkParallel() {
	seen := map[*Task]bool{}
	var visit func(tasks []*Task, loop *Task)
	visit = func(tasks []*Task, loop *Task) {
		for _, t := range tasks {
			if seen[t] {
				continue
			}
			seen[t] = true
			if t.Export.Transform != nil {
				at := c.nodes[t]
				if export := at.child("export"); export != nil {
					at = export
				}
				c.keyErrorf(at, `"export" cannot run inside the parallel loop %.80q; export from the loop's own output`, loop.Name)
			}
			visit(t.nested(), loop)
		}
	}
	for _, t := range c.parallel {
		visit(t.Body.(*For).Tasks, t)
	}
}

// nested returns the tasks that t runs itself.
func (t *Task) nested() (tasks []*Task) {
	for _, e := range t.Extensions {
		tasks = append(append(tasks, e.Before...), e.After...)
	}
	switch body := t.Body.(type) {
	case *Do:
		return append(tasks, body.Tasks...)
	case *For:
		return append(tasks, body.Tasks...)
	case *Fork:
		return append(tasks, body.Branches...)
	case *Try:
		return slices.Concat(tasks, body.Tasks, body.Catch.Tasks)
	case *Function:
		return append(tasks, body.Task)
	case *Listen:
		if body.Foreach != nil {
			return append(tasks, body.Foreach.Task)
		}
	}
	return tasks
}

func (c *compiler) fork(n *node) *Fork {
	f := c.fields(n, "branches", "compete")
	fork := &Fork{Branches: c.list(f.need("branches"), "a branch of a fork"), Compete: c.flag(f.get("compete"), false)}
	if branches := f.get("branches"); fork.Compete && branches.is(syntax.Array) && len(branches.Items) == 0 {
		c.errorf(branches, "a race with no branches has no winner; add a branch")
	}
	return fork
}

func (c *compiler) cases(n *node, s *siblings) *Switch {
	if n.is(syntax.Array) && len(n.Items) == 0 {
		c.errorf(n, `"switch" has no cases; add one`)
	}
	body := &Switch{}
	for _, entry := range c.named(n, "case") {
		if entry.broken {
			continue
		}
		f := c.fields(entry, "when", "then")
		when, then := c.expression(f.get("when")), c.directive(f.need("then"), s)
		switch {
		case then == nil || f.muddled:
		case f.has("when"):
			body.Cases = append(body.Cases, Case{When: when, Then: *then})
		case body.Default != nil:
			c.keyErrorf(entry, `%s is a second default case; give it a "when"`, entry.label())
		default:
			body.Default = then
		}
	}
	return body
}
