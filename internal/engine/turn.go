package engine

import (
	"cmp"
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
	if t.begins && t.isLent {
		t.storeSlots(0, t.given.Holds)
		t.state(fact{Kind: begun, ID: t.id, At: t.at.UnixMicro()})
		t.isLent = false
	} else if t.begins && len(t.given.Holds) > 0 {
		t.keepSlots(0, t.given.Holds)
	}
	var err error
	if t.input == nil {
		err = t.open(t.at)
	}
	if t.begins {
		t.shelf.notes.Holds = t.given.Holds // even if it cannot be read, so that its end frees them
	}
	if t.begins && err == nil {
		err = t.begin()
	}
	if err != nil {
		return err
	}
	if t.expired(t.at) {
		t.cancel(expired, t.at)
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
	if t.row.Status == store.Suspended || t.closing || !t.working || len(t.grants) > 0 && t.stepsDue(t.at).After(t.at) {
		t.returnGrants()
	} else if len(t.grants) == 0 {
		t.granting = nil
	}
	switch t.endLoan(); {
	case t.dirty && t.canSave:
		t.save(time.Now())
	case t.dirty && !t.wake.After(t.at):
		t.wake = time.Time{} // that time has been dealt with, and the save finds the next
	case !t.dirty && t.machine != nil:
		t.forecast(time.Now())
	}
	return nil
}

// noticeable is the shortest wait before a start that a limit is named for.
const noticeable = 50 * time.Millisecond

func (t *turn) begin() error {
	n := &t.shelf.notes
	t.opens = t.permit != nil && (len(n.Holds) > 0 || t.row.WakeAt != 0)
	t.row.Standing, t.wake = store.Standing{Status: store.Running, StartedAt: t.at.UnixMicro()}, time.Time{}
	if c := t.change(); t.given.Memory > 0 {
		c.ops.AddGrant(t.startGrant())
	}
	if t.at.Sub(fromMicros(t.row.CreatedAt)) > noticeable {
		n.WaitedFor = cmp.Or(n.WaitedFor, t.given.WaitedFor, t.heldBy)
	}
	if t.row.State != nil { // it was retried, and has waited for its keys
		if err := t.decode(); err != nil {
			return err
		}
		t.machine.Retry(t.at)
		return nil
	}
	t.machine = interp.New(t.workflow.Def, t.run, t.input)
	if t.announce("started", t.at, nil); n.Terms != nil && n.Terms.Broken != "" {
		t.machine.Abort(fault.Expression.New("%s", n.Terms.Broken), t.at)
	}
	return nil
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

// wreck faults a run that cannot be read or stepped. Its last stored state
// stays as it is, so that a retry can go on from there.
func (t *turn) wreck(cause error) error {
	if !t.canSave {
		return cause
	}
	for _, cancel := range t.calls {
		cancel()
	}
	if err := t.forfeit(); err != nil {
		return err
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
	t.endLoan()
	t.save(now)
	return nil
}
