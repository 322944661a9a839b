package interp

import (
	"time"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/workflow"
)

func (r *Run) armTimeout(f *Frame) (err error) {
	f.Deadline, err = r.deadline(f, f.task.Timeout)
	return err
}

// deadline returns now plus a duration, or none if there is no duration.
func (r *Run) deadline(f *Frame, limit workflow.Duration) (instant, error) {
	if limit == nil {
		return 0, nil
	}
	d, err := limit.Eval(f.input.Value(), r.at(f))
	if err != nil {
		return 0, err
	}
	return r.now.add(d), nil
}

// An Outlook says what a run is waiting for.
type Outlook struct {
	// Wake is when to call Tick, or zero.
	Wake time.Time
	// Busy says that it has steps to take, or calls or looks under way.
	Busy bool
	// Held says that a leaf waits for a permit.
	Held bool
	// Queued says that one waits for a named limit.
	Queued bool
}

// A prospect is the Outlook of some frames and all under them.
type prospect struct {
	wake               instant
	busy, held, queued bool
	// free says that limits do not hold all the work.
	free bool
}

func (p *prospect) wakeAt(t instant) {
	if t != 0 && (p.wake == 0 || t < p.wake) {
		p.wake = t
	}
}

func (p *prospect) add(other prospect) {
	p.wakeAt(other.wake)
	p.busy, p.held, p.queued, p.free = p.busy || other.busy, p.held || other.held, p.queued || other.queued, p.free || other.free
}

// Settle is called when the run has gone as far as it may. It stops the clocks
// of tasks whose work is all held by limits: that time is not their doing.
func (r *Run) Settle(now time.Time) Outlook {
	if r.outcome != nil {
		return Outlook{}
	}
	r.setClock(now)
	p := r.settle(r.root)
	return Outlook{Wake: p.wake.time(), Busy: p.busy || r.agenda.Len() > 0, Held: p.held, Queued: p.queued}
}

func (r *Run) settle(f *Frame) prospect {
	p := r.settleKids(f)
	if f.Phase == ready {
		if f.ReadyAt == 0 {
			f.Touch()
			f.ReadyAt = r.now
		}
		if p.held, p.queued = !f.isQueued(), f.isQueued(); f.Pushback != nil {
			p.wakeAt(f.Pushback.GiveUp)
		}
	} else if len(f.kids) == 0 {
		p.free = true
	}
	p.busy = p.busy || f.Phase == calling || f.feed.looking
	if !p.free && f != r.root {
		if f.HeldSince == 0 && (f.Deadline != 0 || f.Try != nil) {
			f.Touch()
			f.HeldSince = r.now
		}
		return p
	}
	r.unhold(f)
	p.wakeAt(f.Deadline)
	if p.wakeAt(f.WakeAt); f.Try != nil {
		p.wakeAt(f.Try.AttemptEnd)
	}
	return p
}

func (r *Run) settleKids(f *Frame) (sum prospect) {
	if !f.paged() {
		return r.settleAll(f.kids)
	}
	for _, p := range f.pages {
		if !p.settled {
			p.prospect = r.settleAll(p.kids)
			p.settled = true
		}
		sum.add(p.prospect)
	}
	return sum
}

func (r *Run) settleAll(frames []*Frame) (sum prospect) {
	for _, f := range frames {
		sum.add(r.settle(f))
	}
	return sum
}

// unhold starts f's clocks again.
func (r *Run) unhold(f *Frame) {
	if f.HeldSince == 0 {
		return
	}
	f.Touch()
	clocks := []*instant{&f.Deadline}
	if f.Try != nil {
		clocks = append(clocks, &f.Try.AttemptEnd, &f.Try.RetryEnd)
	}
	for _, t := range clocks {
		if *t != 0 {
			*t += r.now - f.HeldSince
		}
	}
	f.HeldSince = 0
}

// Tick fires the timeouts and ends the waits that are due, outermost first.
func (r *Run) Tick(now time.Time) {
	r.setClock(now)
	for _, f := range r.due(nil, r.root) {
		if r.outcome == nil && !f.gone {
			f.Touch()
			r.fire(f)
		}
	}
}

// due appends the frames whose time has come, among some and all under them.
func (r *Run) due(due []*Frame, frames ...*Frame) []*Frame {
	for _, f := range frames {
		if f.HeldSince == 0 && (r.passed(f.Deadline) || r.passed(f.WakeAt) || f.Try != nil && r.passed(f.Try.AttemptEnd)) ||
			f.Phase == ready && f.Pushback != nil && r.passed(f.Pushback.GiveUp) {
			due = append(due, f)
		}
		if f.pages == nil {
			due = r.due(due, f.kids...)
		}
		for _, p := range f.pages {
			if !p.settled || r.passed(p.wake) {
				due = r.due(due, p.kids...)
			}
		}
	}
	return due
}

func (r *Run) passed(t instant) bool { return t != 0 && t <= r.now }

func (r *Run) fire(f *Frame) {
	woken := r.passed(f.WakeAt)
	switch {
	case f.Phase == ready:
		r.givesUp(f)
	case woken && f.isLeaf() && (f.Deadline == 0 || f.WakeAt <= f.Deadline):
		r.conclude(f, f.input)
	case r.passed(f.Deadline):
		what := "task"
		if f == r.root {
			what = "workflow"
		}
		r.fail(f, fault.Timeout.New("the %s did not end within its timeout", what), 0)
	case woken:
		f.Phase, f.WakeAt = running, 0
		r.schedule(f)
	case f.Phase == running && len(f.kids) > 0:
		r.fail(f.kids[0], fault.Timeout.New("the attempt did not end within limit.attempt.duration"), 0)
	default:
		f.Try.AttemptEnd = 0
	}
}
