package interp

import (
	"cmp"
	"maps"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/version"
	"github.com/weir/weir/internal/workflow"
)

// A scope finds an expression's variables when it asks for them.
type scope struct {
	run   *Run
	frame *Frame
	// inside also shows the frame's own variables, for while and catch.when.
	inside    bool
	caught    *fault.Fault
	extending bool       // for an extension's when
	output    *value.Doc // for export.as
}

// at points the run's one environment at f.
func (r *Run) at(f *Frame) *expr.Env {
	r.scope = scope{run: r, frame: f}
	r.env.Now = r.now.time()
	return &r.env
}

// Var implements expr.Scope.
func (s *scope) Var(name string) (any, error) {
	if v, ok := s.local(name); ok {
		return v, nil
	}
	r, f := s.run, s.frame
	switch name {
	case "context":
		return valueOf(r.context), nil
	case "input":
		return valueOf(f.input), nil
	case "output":
		return valueOf(cmp.Or(s.output, f.rawOutput())), nil
	case "secrets":
		return r.host.Secrets()
	case "task":
		return s.task(), nil
	case "workflow":
		return map[string]any{"id": r.host.ID(), "definition": r.def.Document, "input": r.input.Value(), "startedAt": r.root.StartedAt.describe()}, nil
	case "runtime":
		return map[string]any{"name": "Weir", "version": version.String(), "metadata": map[string]any{}}, nil
	case "authorization":
		if a := f.Authorization; a != nil {
			return map[string]any{"scheme": a.Scheme, "parameter": a.Parameter}, nil
		}
	}
	return nil, nil
}

// local looks for a loop, catch or foreach variable, innermost first.
func (s *scope) local(name string) (any, bool) {
	f := s.frame
	if s.inside {
		if v, ok := f.binds(name, f.Cursor, nil, s.caught); ok {
			return v, true
		}
	}
	for kid, p := f, f.parent; p != nil && p.Phase != before && p.Phase != after; kid, p = p, p.parent {
		if _, call := p.task.Body.(*workflow.Function); call {
			break
		}
		if v, ok := p.binds(name, kid.Slot, kid.raw, p.Fault); ok {
			return v, true
		}
	}
	return nil, false
}

func (f *Frame) binds(name string, slot int, event *value.Doc, caught *fault.Fault) (any, bool) {
	switch body := f.task.Body.(type) {
	case *workflow.For:
		switch name {
		case body.Each:
			return f.items.Value().([]any)[slot], true
		case body.At:
			return slot, true
		}
	case *workflow.Try:
		if caught != nil && (name == body.Catch.As || name == "error") {
			return caught.Value(), true
		}
	case *workflow.Listen:
		switch name {
		case body.Foreach.Item:
			return event.Value(), true
		case body.Foreach.At:
			return slot, true
		}
	}
	return nil, false
}

// task describes the current task or, within an extension, the extended one.
func (s *scope) task() map[string]any {
	f, extending := s.frame, s.extending
	for p := f.parent; p != nil && !extending; p = p.parent {
		if p.Phase == before || p.Phase == after {
			f, extending = p, true
		}
	}
	task := map[string]any{}
	if extending {
		maps.Copy(task, f.task.Document) // the standard's examples ask $task.call and $task.with
	}
	task["name"], task["reference"], task["definition"] = f.task.Name, f.task.Path, f.task.Document
	task["input"], task["output"] = f.raw.Value(), valueOf(f.rawOutput())
	task["startedAt"] = cmp.Or(f.SentAt, f.StartedAt, s.run.now).describe()
	return task
}

func (f *Frame) rawOutput() *value.Doc {
	if f.Phase != closing && f.Phase != after {
		return nil
	}
	return f.output
}

func valueOf(doc *value.Doc) any {
	if doc == nil {
		return nil
	}
	return doc.Value()
}

func (t instant) iso8601() string { return t.time().UTC().Format("2006-01-02T15:04:05.000000Z") }

func (t instant) describe() map[string]any {
	return map[string]any{"iso8601": t.iso8601(), "epoch": map[string]any{"seconds": int(t / 1e6), "milliseconds": int(t / 1e3)}}
}
