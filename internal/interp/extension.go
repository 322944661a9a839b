package interp

import (
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// chooseExtensions decides once which extensions apply, so that each one that
// runs before the task also runs after it.
func (r *Run) chooseExtensions(f *Frame) error {
	f.Extensions = nil
	for i, extension := range f.task.Extensions {
		if extension.When != nil {
			env := r.at(f)
			r.scope.extending = true
			if applies, err := extension.When.Test(f.input.Value(), env); err != nil {
				return err
			} else if !applies {
				continue
			}
		}
		f.Extensions = append(f.Extensions, i)
	}
	f.Phase, f.Extension = before, 0
	return r.extend(f)
}

func (f *Frame) extensionTasks() []*workflow.Task {
	extension := f.task.Extensions[f.Extensions[f.Extension]]
	if f.Phase == before {
		return extension.Before
	}
	return extension.After
}

// extend runs the next extension's tasks, or moves on when there are no more.
func (r *Run) extend(f *Frame) error {
	switch more := f.Extension < len(f.Extensions); {
	case more && f.Phase == before:
		r.runList(f, f.extensionTasks(), 0, f.input)
	case more:
		r.runList(f, f.extensionTasks(), 0, f.output)
	case f.Phase == before:
		return r.openBody(f)
	default:
		r.leave(f, f.output, f.directive())
	}
	return nil
}

// extensionDone drops an extension's output, unless it left by exit before the
// task: then that output stands in for the task's own, as a mock's does.
func (r *Run) extensionDone(f *Frame, output *value.Doc, exit bool) {
	if exit && f.Phase == before {
		f.Bypassed = true
		r.conclude(f, output)
		return
	}
	f.Extension++
	r.schedule(f)
}
