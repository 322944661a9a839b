package interp

import (
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// iterate starts the next items of a loop, or ends it. Between the items of a
// sequential loop, f.output is what the last one gave.
func (r *Run) iterate(f *Frame, loop *workflow.For) error {
	if f.items == nil {
		if err := r.collect(f, loop); err != nil {
			return err
		}
	}
	count := len(f.items.Value().([]any))
	if loop.Parallel > 0 {
		if err := f.results.check(); err != nil {
			return err
		}
		for ; f.Cursor < count && len(f.kids) < loop.Parallel; f.Cursor++ {
			r.runList(f, loop.Tasks, f.Cursor, f.input)
		}
		return r.gather(f)
	}
	more := f.Cursor < count
	if more && loop.While != nil {
		env := r.at(f)
		r.scope.inside = true
		var err error
		if more, err = loop.While.Test(f.output.Value(), env); err != nil {
			return err
		}
	}
	if !more {
		r.conclude(f, f.output)
		return nil
	}
	f.Cursor++
	r.runList(f, loop.Tasks, f.Cursor-1, f.output)
	return nil
}

func (r *Run) collect(f *Frame, loop *workflow.For) error {
	doc, err := r.transform(f, loop.In, f.input)
	if err != nil {
		return err
	}
	items, ok := doc.Value().([]any)
	if !ok {
		return fault.Expression.New("for.in gave %s; it must give an array", value.Kind(doc.Value()))
	}
	if limit := r.host.Plan().Iterations; limit.Exceeded(len(items)) {
		return fault.Runtime.New("the loop has %d items, over the iterations limit of %d; split them into partitions and run those in parallel", len(items), limit)
	}
	f.items, f.output = doc, f.input
	return nil
}

func (r *Run) iterationDone(f *Frame, loop *workflow.For, slot int, output *value.Doc, exit bool) {
	if exit {
		f.Cursor = len(f.items.Value().([]any)) // start no more; parallel items under way finish
	}
	if loop.Parallel > 0 {
		f.results.add(slot, output)
	} else {
		f.output = output
	}
	r.schedule(f)
}
