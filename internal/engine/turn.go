package engine

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/store"
)

// A time slice ends after so many steps or so much time, whichever is first.
const (
	sliceSteps = 512
	sliceTime  = time.Millisecond
)

// take is the part of a turn that runs outside the mutex.
func (t *turn) take() {
	if t.failed != nil {
		return
	}
	t.turns++
	defer t.leaveSlowLane()
	if t.weight() > heavy {
		t.enterSlowLane()
	}
	err := t.guarded(t.advance)
	switch {
	case t.pace.stopped:
		t.failed = errStopping
	case errors.Is(err, errUnread):
		t.failed = err
	case err != nil:
		t.engine.Log.Error("A run cannot go on, and is faulted", "run", t.ID(), "error", err)
		t.failed = t.guarded(func() error { return t.wreck(err) })
	}
}

// guarded keeps a bug that one run meets from ending the process.
func (t *turn) guarded(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			t.engine.Log.Error("Panic in a run's turn", "run", t.ID(), "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error: %T", cause)
		}
	}()
	return f()
}

func (t *turn) advance() error {
	if t.input == nil {
		if err := t.open(t.at); err != nil {
			return err
		}
	}
	if t.begins {
		t.begin()
	}
	for len(t.letters) > 0 {
		if err := t.read(t.letters[0], t.at); err != nil {
			return err
		}
		t.letters = t.letters[1:]
		t.carryOut(t.at)
	}
	if t.machine != nil && t.row.Status != store.Suspended && !t.closing {
		t.interpret()
	}
	switch {
	case t.dirty && t.canSave:
		t.save(time.Now())
	case t.dirty && !t.wake.After(t.at):
		t.wake = time.Time{} // that time has been dealt with, and the save finds the next
	case !t.dirty && t.machine != nil:
		t.forecast(time.Now())
	}
	return nil
}

func (t *turn) begin() {
	if t.machine == nil {
		t.machine = interp.New(t.workflow.Def, t.run, t.input)
	}
	t.row.Status, t.row.StartedAt = store.Running, t.at.UnixMicro()
	c := t.change()
	if t.memory > 0 {
		c.ops.AddGrant(t.startGrant())
	}
	t.announce("started", t.at, nil)
}

// interpret goes as far as the limits and the time slice allow.
func (t *turn) interpret() {
	m, now := t.machine, t.at
	m.Announce = t.tenant.org.Load().Sink != nil
	if end := t.runTimeEnd(); m.Outcome() == nil && !end.IsZero() && !now.Before(end) {
		m.Abort(fault.Timeout.New("the run has lasted %v, and the runTime limit is %s",
			now.Sub(fromMicros(t.row.StartedAt)).Round(time.Millisecond), flow.Spell(t.Plan().RunTime)), now)
		t.dirty = true
	}
	if m.Outcome() == nil && !t.wake.IsZero() && !now.Before(t.wake) {
		m.Tick(now)
		t.dirty = true
	}
	if t.permit != nil && t.permit.frame != nil {
		t.usePermit(t.permit.frame)
	}
	for steps := 0; !t.pace.stopped; steps++ {
		t.carryOut(now)
		// Until the permit is used, its time stands: that is the moment that was counted.
		if steps%8 == 7 && (t.permit == nil || t.permit.frame != nil) {
			now = time.Now()
		}
		if t.more = steps >= sliceSteps || now.Sub(t.at) > sliceTime || t.pace.waited; t.more {
			return
		}
		if m.Step(now) {
			t.dirty = true
		} else if !t.startNext(now) {
			return
		}
	}
}

func (r *run) runTimeEnd() time.Time {
	if limit := r.Plan().RunTime; limit > 0 {
		return fromMicros(r.row.StartedAt).Add(limit)
	}
	return time.Time{}
}

// startNext starts the run's oldest ready task, if nothing holds it.
func (t *turn) startNext(now time.Time) bool {
	t.collectReady()
	if t.waiting.Len() == 0 {
		return false
	}
	f := t.waiting.Front()
	if t.permit != nil && t.permit.frame == nil {
		t.permit.frame = t.waiting.PopFront()
		return t.usePermit(f)
	}
	if !t.engine.open.Load() || !t.mayStart(f, now) {
		return false
	}
	t.start(t.waiting.PopFront(), now)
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
	t.permit.used = true
	c := t.change()
	earlier := len(c.calls)
	t.start(f, t.at)
	t.carryOut(t.at)
	for _, call := range c.calls[earlier:] {
		t.engine.dispatch(call)
	}
	c.calls = c.calls[:earlier]
	return true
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

func (t *turn) start(f *interp.Frame, now time.Time) {
	if t.steps.Memory() > 0 {
		t.steps.Add(flow.Grant{At: now, N: 1})
	}
	t.tenant.started.Add(1)
	t.machine.Start(f, now)
	t.dirty = true
}

// wreck faults a run that cannot be read or stepped. Its last stored state
// stays as it is, so that a retry can go on from there.
func (t *turn) wreck(cause error) error {
	if !t.canSave {
		return cause
	}
	for _, cancel := range t.calls {
		cancel()
	}
	t.machine, t.calls = nil, nil
	t.waiting.Clear()
	for _, m := range t.letters {
		if m.order != nil {
			m.order.reply <- reply{err: cause}
		} else if m.letterID != 0 {
			t.change().ops.DeleteLetter(m.letterID)
		}
	}
	t.letters, t.shelf.engine, t.shelf.row = nil, t.engine, &t.row
	now := time.Now()
	t.end(store.Faulted, &interp.Outcome{Fault: fault.Runtime.New("%v", cause)}, "", now)
	t.save(now)
	return nil
}
