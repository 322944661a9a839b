package interp

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir/weir/internal/workflow"
)

// Resume makes a decoded run ready to go on. A call that was under way when it
// was stored has no known result, so it is made again.
func (r *Run) Resume(now time.Time) {
	r.setClock(now)
	r.root.walk(func(f *Frame) {
		if f.Phase == calling {
			f.Touch()
			r.record(f, Interrupted, nil)
			f.Phase, f.Deadline = ready, 0
		}
		if f.Phase == ready && !f.isQueued() {
			r.reclaim(f) // a grant may have been used, and every attempt is charged
		}
	})
	r.rebuild()
}

// rebuild derives from the tree what is not stored. The queues get their old
// order, or a busy branch could starve the others of a run that is often loaded.
func (r *Run) rebuild() {
	var frames []*Frame
	r.root.walk(func(f *Frame) {
		if !r.scenery(f) {
			frames = append(frames, f)
		}
	})
	slices.SortStableFunc(frames, func(a, b *Frame) int { return cmp.Compare(a.Turn, b.Turn) })
	r.turns = frames[len(frames)-1].Turn
	for _, f := range frames {
		switch {
		case f.isQueued():
			r.index(f)
		case f.Phase == ready:
			r.ready.PushBack(f)
		case f.Phase == listening:
			r.await(f)
			r.tune(f)
		case f.Phase == parked && f.HasEffect():
			r.await(f)
		case f.Phase <= failing && len(f.kids) == 0, f.Phase == running && f.Turn != 0:
			r.schedule(f)
		}
	}
	r.Poll()
}

// Retry goes on from the task whose fault ended the run. Finished work
// is not repeated. Leaves that were cut off start again, and timeouts and
// retry policies start afresh.
func (r *Run) Retry(now time.Time) {
	r.setClock(now)
	r.outcome, r.awaiting, r.hearing = nil, nil, nil
	r.agenda.Clear()
	r.ready.Clear()
	r.root.walk(func(f *Frame) {
		if f.Touch(); f.Failed {
			f.Retried++
		}
		f.HeldSince, f.scheduled, f.feed = 0, false, feed{}
		switch {
		case r.scenery(f):
		case f.Phase == listening:
			f.Listen.Topics = nil // it keeps its events, and subscribes again
			r.reopen(f)
		case f.isLeaf():
			f.rewind()
		case f.Phase == running || f.Phase == parked:
			r.reopen(f)
		}
		f.Failed, f.Unchecked = false, false
	})
	r.rebuild()
}

// rewind makes a leaf that had started, and did not finish, ready again. So it
// does with one whose output was refused, if another go could give a better one.
func (f *Frame) rewind() {
	if f.Phase >= failing || f.Phase == closing && f.Failed && !f.Unchecked && f.mayAnswerDifferently() {
		f.frameState = frameState{Phase: ready, Slot: f.Slot, Lap: f.Lap, Turn: f.Turn, Retried: f.Retried, Extensions: f.Extensions}
		f.output, f.jump = nil, nil
	}
}

func (f *Frame) mayAnswerDifferently() bool {
	switch body := f.task.Body.(type) {
	case *workflow.Action:
		return !f.Bypassed && !body.Detached
	case *workflow.Set:
		return !f.Bypassed
	}
	return false
}

// reopen restarts the clocks of a task that goes on where it was. An error in
// their expressions would have been raised when it first started, so here it
// only lifts the limit.
func (r *Run) reopen(f *Frame) {
	_ = r.begin(f)
	if try, ok := f.task.Body.(*workflow.Try); ok && f.Try != nil && f.Fault == nil {
		f.Try.Retries = 0
		f.Try.Tries++
		_ = r.armAttempt(f, try.Catch.Retry)
	}
}
