package interp

import (
	"errors"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// step moves a frame on through the data flow that all tasks share. On an
// error the frame keeps its phase, so an operator's retry repeats only this step.
func (r *Run) step(f *Frame) error {
	switch f.Phase {
	case entering:
		return r.enter(f)
	case before, after:
		return r.extend(f)
	case running:
		return r.advance(f)
	case closing:
		return r.close(f)
	case failing:
		r.fail(f, f.Fault, f.RetryAfter)
	case listening:
		return r.hear(f)
	}
	return nil
}

func (r *Run) enter(f *Frame) error {
	task := f.task
	if f == r.root {
		f.StartedAt = r.now
	}
	if task.If != nil {
		wanted, err := task.If.Test(f.raw.Value(), r.at(f))
		if err != nil {
			return err
		}
		if !wanted {
			r.skip(f)
			return nil
		}
	}
	if err := r.validate(f, &task.Input, f.raw, "input"); err != nil {
		return err
	}
	input, err := r.transform(f, task.Input.Transform, f.raw)
	if err != nil {
		return err
	}
	if f.input = input; f == r.root {
		r.context = input
	}
	if len(task.Extensions) > 0 {
		return r.chooseExtensions(f)
	}
	return r.openBody(f)
}

func (r *Run) openBody(f *Frame) error {
	if f.isLeaf() {
		f.Phase = ready
		r.enqueue(&r.ready, f)
		return nil
	}
	if err := r.begin(f); err != nil {
		return err
	}
	f.Phase = running
	return r.advance(f)
}

// begin starts a task's clock and its entry in history.
func (r *Run) begin(f *Frame) error {
	if f != r.root {
		r.Visits++
		f.Visit, f.StartedAt, f.EndedAt = r.Visits, r.now, 0
		if r.Announce {
			r.command(Started{f.entry(Running)})
		}
	}
	return r.armTimeout(f)
}

// advance starts the next tasks of a container that has none under way.
func (r *Run) advance(f *Frame) error {
	switch body := f.task.Body.(type) {
	case *workflow.Do:
		r.runList(f, body.Tasks, 0, f.input)
	case *workflow.For:
		return r.iterate(f, body)
	case *workflow.Fork:
		return r.fork(f, body)
	case *workflow.Try:
		return r.attempt(f, body)
	case *workflow.Function:
		input, err := r.transform(f, body.With, f.input)
		if err == nil {
			r.spawn(f, body.Task, 0, input)
		}
		return err
	}
	return nil
}

// conclude gives a task its raw output.
func (r *Run) conclude(f *Frame, output *value.Doc) {
	r.letGo(f, nil)
	f.Phase, f.output, f.Deadline, f.WakeAt = closing, output, 0, 0
	f.results, f.events, f.items = nil, nil, nil
	r.schedule(f)
}

func (r *Run) close(f *Frame) error {
	if r.Aside {
		r.finishAside(f)
		return nil
	}
	task := f.task
	output, err := r.transform(f, task.Output.Transform, f.output)
	if err != nil {
		return err
	}
	if err := r.validate(f, &task.Output, output, "output"); err != nil {
		return err
	}
	if f == r.root {
		return r.complete(output)
	}
	total := r.StepBytes
	if f.isLeaf() {
		total += int64(output.Length())
		if limit := r.host.Plan().StepOutputsSize; limit.Exceeded(int(total)) {
			// The limit is the run's, so no try can save it and the task is not to blame.
			r.halt(f, fault.Runtime.New("the outputs of the run's tasks come to %d bytes, over the stepOutputsSize limit of %v; narrow them with output.as, or move work into child workflows", total, limit))
			return nil
		}
	}
	if err := r.export(f, output); err != nil {
		return err
	}
	f.output, r.StepBytes = output, total
	r.record(f, Completed, nil)
	if len(f.Extensions) > 0 {
		f.Phase, f.Extension = after, 0
		return r.extend(f)
	}
	r.leave(f, output, f.directive())
	return nil
}

func (r *Run) export(f *Frame, output *value.Doc) error {
	export, context := f.task.Export, r.context
	if export.Transform != nil {
		env := r.at(f)
		r.scope.output = output
		v, err := export.Transform.Eval(output.Value(), env)
		if err != nil {
			return err
		}
		if context, err = sized(output.Derive(v)); err != nil {
			return err
		}
	}
	if err := r.validate(f, &f.task.Export, context, "exported context"); err != nil {
		return err
	}
	r.context = context
	return nil
}

func (r *Run) complete(output *value.Doc) error {
	if size, limit := output.Length(), r.host.Plan().OutputSize; limit.Exceeded(size) {
		return fault.Runtime.New("the run's output is %d bytes, over the outputSize limit of %v; narrow it with output.as", size, limit)
	}
	r.outcome = &Outcome{Output: output}
	return nil
}

// transform evaluates a template, if there is one, on a document.
func (r *Run) transform(f *Frame, t workflow.Template, doc *value.Doc) (*value.Doc, error) {
	if t == nil {
		return doc, nil
	}
	v, err := t.Eval(doc.Value(), r.at(f))
	if err != nil {
		return nil, err
	}
	return sized(doc.Derive(v))
}

// sized encodes a new value at once, so that one which cannot be stored faults
// the task that made it rather than a later commit.
func sized(doc *value.Doc) (*value.Doc, error) {
	if _, err := doc.Measure(value.MaxSize); err != nil {
		return nil, fault.Runtime.New("a value cannot be stored: %v", err)
	}
	return doc, nil
}

func asFault(err error) *fault.Fault {
	if f, ok := errors.AsType[*fault.Fault](err); ok {
		return f
	}
	return fault.Expression.New("%v", err)
}
