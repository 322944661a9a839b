package interp

import (
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

func (r *Run) fork(f *Frame, fork *workflow.Fork) error {
	if err := f.results.check(); err != nil {
		return err
	}
	for ; f.Cursor < len(fork.Branches); f.Cursor++ {
		r.spawn(f, fork.Branches[f.Cursor], f.Cursor, f.input)
	}
	return r.gather(f)
}

func (r *Run) branchDone(f *Frame, fork *workflow.Fork, slot int, output *value.Doc) {
	if fork.Compete {
		r.abandonKids(f, nil, nil)
		r.conclude(f, output)
		return
	}
	f.results.add(slot, output)
	r.schedule(f)
}

// gather concludes f with its results in order, once none is outstanding.
func (r *Run) gather(f *Frame) error {
	if len(f.kids) > 0 {
		return nil
	}
	output, err := sized(value.Of(f.results.values()))
	if err == nil {
		r.conclude(f, output)
	}
	return err
}
