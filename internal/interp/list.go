package interp

import (
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// runList enters the first task of a list under f.
func (r *Run) runList(f *Frame, tasks []*workflow.Task, slot int, input *value.Doc) {
	if len(tasks) == 0 {
		r.listDone(f, slot, input, false)
	} else {
		r.spawn(f, tasks[0], slot, input)
	}
}

// list returns the tasks that f's children belong to, or nil where each child
// stands alone.
func (f *Frame) list() []*workflow.Task {
	if f.Phase == before || f.Phase == after {
		return f.extensionTasks()
	}
	switch body := f.task.Body.(type) {
	case *workflow.Do:
		return body.Tasks
	case *workflow.For:
		return body.Tasks
	case *workflow.Try:
		if f.Fault != nil {
			return body.Catch.Tasks
		}
		return body.Tasks
	}
	return nil
}

// leave ends f and follows its directive.
func (r *Run) leave(f *Frame, output *value.Doc, then workflow.Directive) {
	parent, tasks := f.parent, f.parent.list()
	switch {
	case then.Flow == workflow.End:
		r.end(f, output)
	case then.Flow == workflow.Jump:
		f.detach()
		next := r.spawn(parent, then.Target, f.Slot, output)
		if next.Lap = f.Lap; then.Target.Index <= f.task.Index {
			next.Lap++
		}
	case then.Flow == workflow.Continue && f.task.Index+1 < len(tasks):
		f.detach()
		r.spawn(parent, tasks[f.task.Index+1], f.Slot, output).Lap = f.Lap
	default:
		f.detach()
		r.listDone(parent, f.Slot, output, then.Flow == workflow.Exit)
	}
}

// skip passes over f. A task that did not run steers nothing, and wins no race
// while another branch is left.
func (r *Run) skip(f *Frame) {
	if fork, ok := f.parent.task.Body.(*workflow.Fork); ok && fork.Compete && len(f.parent.kids) > 1 {
		f.detach()
	} else {
		r.leave(f, f.raw, workflow.Directive{})
	}
}

// listDone tells f that one of its lists has run out, or was left by exit.
// It evaluates nothing: what may fail is left to a step of f's own.
func (r *Run) listDone(f *Frame, slot int, output *value.Doc, exit bool) {
	if f.Phase == before || f.Phase == after {
		r.extensionDone(f, output, exit)
		return
	}
	switch body := f.task.Body.(type) {
	case *workflow.For:
		r.iterationDone(f, body, slot, output, exit)
	case *workflow.Fork:
		r.branchDone(f, body, slot, output)
	case *workflow.Listen:
		r.eventHandled(f, body, slot, output)
	case *workflow.Try:
		if f.Fault != nil && body.Catch.Then != nil {
			f.steer(*body.Catch.Then)
		}
		r.conclude(f, output)
	default:
		r.conclude(f, output)
	}
}

// end goes from f straight to the workflow's output. The tasks around f count
// as completed, and what runs beside it is cancelled.
func (r *Run) end(f *Frame, output *value.Doc) {
	for f != r.root {
		f.detach()
		f = f.parent
		r.abandonKids(f, nil, nil)
		r.release(f)
		f.output = output
		r.record(f, Completed, nil)
	}
	r.conclude(r.root, output)
}
