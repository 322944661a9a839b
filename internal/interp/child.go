package interp

import (
	"time"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/workflow"
)

// Adopt names the run that was made for a StartChild or a Detach.
func (r *Run) Adopt(visit uint64, child int64, now time.Time) {
	f := r.awaiting[visit]
	f.Touch()
	f.Child = child
	if f.task.Body.(*workflow.Action).Detached {
		r.Deliver(visit, effect.Result{Output: f.input}, now)
	}
}

// Split returns a run that does only the task of a Detach. It has copies of the
// tasks around that one, for their variables. As a run of its own, the process
// happens at least once and has a visible outcome, though nothing waits for it.
func (r *Run) Split(visit uint64, host Host) *Run {
	aside := blank(r.def, host, r.input)
	aside.Aside, aside.context = true, r.context
	var kid *Frame
	for f := r.awaiting[visit]; f != nil; f = f.parent {
		copied := &Frame{task: f.task, raw: f.raw, input: f.input, items: f.items}
		copied.frameState = frameState{Phase: f.Phase, Slot: f.Slot, Lap: f.Lap, StartedAt: f.StartedAt, Fault: f.Fault}
		if kid == nil {
			copied.Phase = ready
		} else {
			copied.adopt(kid)
		}
		kid = copied
	}
	aside.root = kid
	aside.ready.PushBack(aside.root.last())
	return aside
}

// scenery reports that f is one of Split's copies, which never takes a step.
func (r *Run) scenery(f *Frame) bool { return r.Aside && len(f.kids) > 0 }

func (f *Frame) last() *Frame {
	for len(f.kids) > 0 {
		f = f.kids[0]
	}
	return f
}

func (r *Run) finishAside(f *Frame) {
	r.record(f, Completed, nil)
	r.outcome = &Outcome{Output: f.output}
}
