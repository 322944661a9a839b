package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// Graph returns the shape of a definition.
func Graph(def *workflow.Definition) *client.Graph {
	functions := map[string]*workflow.Task{}
	var extensions []*workflow.Extension
	graph := &client.Graph{Tasks: steps(def.Root.Body.(*workflow.Do).Tasks)}
	for _, path := range slices.Sorted(maps.Keys(def.Tasks)) {
		t := def.Tasks[path]
		if call, ok := t.Body.(*workflow.Function); ok {
			functions[call.Task.Path] = call.Task
		}
		for _, extension := range t.Extensions {
			if !slices.Contains(extensions, extension) {
				extensions = append(extensions, extension)
			}
		}
	}
	reuse := func(label string, tasks ...*workflow.Task) {
		if len(tasks) > 0 {
			graph.Reused = append(graph.Reused, client.StepGroup{Label: label, Tasks: steps(tasks)})
		}
	}
	for _, path := range slices.Sorted(maps.Keys(functions)) {
		reuse("function", functions[path])
	}
	for _, extension := range extensions {
		reuse("extension, before", extension.Before...)
		reuse("extension, after", extension.After...)
	}
	if schema := dig(def.Document, "input", "schema", "document"); schema != nil {
		graph.InputSchema = value.Of(schema).Encoded()
	}
	return graph
}

func steps(tasks []*workflow.Task) []client.Step {
	list := make([]client.Step, len(tasks))
	for i, t := range tasks {
		list[i] = client.Step{Name: t.Name, Path: t.Path, Kind: t.Kind, Detail: detail(t), Conditional: t.If != nil, Next: next(t), Groups: groups(t)}
		for _, limit := range t.Limits {
			list[i].Limits = append(list[i].Limits, limit.Name)
		}
	}
	return list
}

func groups(t *workflow.Task) (inside []client.StepGroup) {
	add := func(label string, tasks ...*workflow.Task) {
		if len(tasks) > 0 {
			inside = append(inside, client.StepGroup{Label: label, Tasks: steps(tasks)})
		}
	}
	switch body := t.Body.(type) {
	case *workflow.Do:
		add("", body.Tasks...)
	case *workflow.For:
		add("", body.Tasks...)
	case *workflow.Fork:
		for _, branch := range body.Branches {
			add("", branch)
		}
	case *workflow.Try:
		add("", body.Tasks...)
		add("catch", body.Catch.Tasks...)
	case *workflow.Listen:
		if body.Foreach != nil {
			add("for each event", body.Foreach.Task.Body.(*workflow.Do).Tasks...)
		}
	}
	return inside
}

// next lists where a run may go from a task. One that its if skips continues.
func next(t *workflow.Task) []string {
	directives := []workflow.Directive{t.Then}
	switch body := t.Body.(type) {
	case *workflow.Raise:
		directives = nil
	case *workflow.Switch:
		if body.Default != nil {
			directives[0] = *body.Default
		}
		for _, c := range body.Cases {
			directives = append(directives, c.Then)
		}
	case *workflow.Try:
		if body.Catch.Then != nil {
			directives = append(directives, *body.Catch.Then)
		}
	}
	if t.If != nil {
		directives = append(directives, workflow.Directive{})
	}
	places := []string{}
	for _, directive := range directives {
		if directive.Flow == workflow.Jump {
			places = append(places, directive.Target.Path)
		} else {
			places = append(places, [...]string{workflow.Continue: "continue", workflow.Exit: "exit", workflow.End: "end"}[directive.Flow])
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

func detail(t *workflow.Task) string {
	switch body := t.Body.(type) {
	case *workflow.For:
		if body.Parallel > 0 {
			return fmt.Sprintf("each %s, %d at a time", body.Each, body.Parallel)
		}
		return "each " + body.Each
	case *workflow.Fork:
		if body.Compete {
			return "first to end wins"
		}
	case *workflow.Try:
		if body.Catch.Retry != nil {
			return "with retries"
		}
	case *workflow.Function:
		return body.Task.Name
	}
	literal := func(path ...string) string {
		text, _ := dig(t.Document, path...).(string)
		if strings.HasPrefix(text, "${") {
			return ""
		}
		return text
	}
	return cmp.Or(strings.ToUpper(literal("with", "method")), literal("with", "operationId"), literal("run", "workflow", "name"),
		literal("emit", "event", "with", "type"), literal("wait"))
}

// dig follows keys into users' JSON, and returns nil where one is missing.
func dig(v any, path ...string) any {
	for _, key := range path {
		object, _ := v.(map[string]any)
		v = object[key]
	}
	return v
}
