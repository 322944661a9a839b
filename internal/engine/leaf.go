package engine

import (
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/interp"
)

// startNext starts the run's oldest ready task, if nothing holds it.
func (t *turn) startNext(now time.Time) bool {
	t.collectReady()
	if t.waiting.Len() == 0 {
		return false
	}
	f := t.waiting.Front()
	if t.permit != nil && t.permit.frame == nil {
		if t.opens && f.HasEffect() {
			return false
		}
		t.permit.frame = t.waiting.PopFront()
		return t.usePermit(f) || !t.machine.CanStart(f)
	}
	if !t.engine.open.Load() || !t.mayStart(f, now) {
		return false
	}
	t.start(t.waiting.PopFront(), now, false)
	return true
}

// collectReady lines up the ready tasks that have no ticket.
func (r *run) collectReady() {
	for f := r.machine.NextReady(); f != nil; f = r.machine.NextReady() {
		r.waiting.PushBack(f)
	}
	for r.waiting.Len() > 0 && !r.machine.CanStart(r.waiting.Front()) {
		r.waiting.PopFront()
	}
}

// usePermit starts a task that has waited for its permit. The state before it
// is already stored, so its call goes out now rather than after a commit.
func (t *turn) usePermit(f *interp.Frame) bool {
	if t.permit.epoch != t.epoch || !t.machine.CanStart(f) {
		return false
	}
	// A slow expression on the way to a run's first task has made the permit stale.
	if t.pace.inLane && time.Since(t.at) > 10*sliceTime && t.begins || !t.mayStart(f, t.at) {
		t.waiting.PushFront(f)
		t.dirty = true
		return false
	}
	t.permit.used = t.start(f, t.at, true)
	return t.permit.used
}

// mayStart asks the run's stepRate and, for an effect, gets a call slot.
func (t *turn) mayStart(f *interp.Frame, now time.Time) bool {
	if t.stepsDue(now).After(now) {
		return false
	}
	if f.HasEffect() && t.slots == 0 {
		e := t.engine
		e.mu.Lock()
		defer e.mu.Unlock()
		if !e.takeSlot(t.tenant) {
			return false
		}
		t.slots++
	}
	return true
}

func (r *run) stepsDue(now time.Time) time.Time {
	if rate := r.Plan().StepRate; rate != r.steps.Rate() {
		r.steps.Set(now, rate)
	}
	return r.steps.Nth(now, 1)
}

// start starts a leaf that only named limits could still hold, and reports whether they did not.
func (t *turn) start(f *interp.Frame, now time.Time, withPermit bool) bool {
	if t.machine.Limited(f) {
		return t.startLimited(f, now, withPermit)
	}
	t.startLeaf(f, now, withPermit)
	return true
}

// startLeaf sends the leaf's call at once if it is told that the state before it is stored.
func (t *turn) startLeaf(f *interp.Frame, now time.Time, stored bool) {
	if t.steps.Memory() > 0 {
		t.steps.Add(flow.Grant{At: now, N: 1})
	}
	if t.row.HeldBy == heldByStepRate {
		f.Blame(heldByStepRate)
	}
	f.Blame(t.heldBy)
	t.tenant.started.Add(1)
	c := t.change()
	earlier := len(c.calls)
	t.machine.Start(f, now)
	if t.carryOut(now); stored {
		for _, call := range c.calls[earlier:] {
			t.engine.dispatch(call)
		}
		c.calls = c.calls[:earlier]
	}
}
