package interp

import (
	"cmp"
	"time"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/workflow"
)

// fail raises a fault at f. If no try around f handles it, the run ends with
// its tree intact, which is what lets Retry go on from f.
func (r *Run) fail(f *Frame, cause *fault.Fault, retryAfter time.Duration) {
	cause = located(cause, f)
	for p := f.parent; p != nil && !r.Aside; p = p.parent {
		try, ok := p.task.Body.(*workflow.Try)
		if !ok || p.Phase != running || p.Fault != nil {
			continue
		}
		v, err := r.judge(p, &try.Catch, cause, retryAfter)
		if err != nil {
			cause, retryAfter = located(asFault(err), p), 0
		} else if v.handled {
			r.abandonKids(p, f, cause)
			r.handle(p, v, cause)
			return
		}
	}
	f.Failed = true
	r.halt(f, cause)
}

// halt ends the run at f, past any try.
func (r *Run) halt(f *Frame, cause *fault.Fault) {
	cause = located(cause, f)
	r.abandon(r.root, f, cause)
	r.outcome = &Outcome{Fault: cause}
}

// Abort ends the run with a fault that no try can catch.
func (r *Run) Abort(cause *fault.Fault, now time.Time) {
	r.setClock(now)
	r.fail(r.root, cause, 0)
}

func located(cause *fault.Fault, f *Frame) *fault.Fault {
	if cause.Instance != "" {
		return cause
	}
	copied := *cause
	copied.Instance = cmp.Or(f.task.Path, "/")
	return &copied
}

// abandon gives up f and all under it. In history, failed and the tasks around
// it are faulted and the others cancelled.
func (r *Run) abandon(f, failed *Frame, cause *fault.Fault) {
	for _, kid := range f.kids {
		r.abandon(kid, failed, cause)
	}
	f.Touch()
	r.letGo(f, cause)
	r.release(f)
	switch {
	case failed.within(f):
		r.record(f, Faulted, cause)
	case f.Visit != 0:
		r.record(f, Cancelled, nil)
	}
}

// abandonKids abandons f's children and takes them out of the tree.
func (r *Run) abandonKids(f, failed *Frame, cause *fault.Fault) {
	for _, kid := range f.kids {
		r.abandon(kid, failed, cause)
		kid.walk(func(f *Frame) { f.gone = true })
	}
	f.kids, f.pages = nil, nil
}

// release gives up what f itself awaits from outside.
func (r *Run) release(f *Frame) {
	if r.awaiting[f.Visit] != f {
		return
	}
	delete(r.awaiting, f.Visit)
	switch {
	case f.Phase == calling:
		r.command(Abort{f.Visit})
	case f.Child != 0:
		r.command(CancelChild{f.Child})
	case f.Approval != nil:
		r.command(Answered{Visit: f.Visit, Answers: f.Approval.Answers, Closed: true})
	case f.Listen != nil:
		r.subscribe(f, nil)
	}
}
