package interp

import (
	"cmp"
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

// Settle is called when the run has gone as far as it may. It stops the clocks
// of tasks whose work is all held by limits: that time is not their doing.
func (r *Run) Settle(now time.Time) Outlook {
	if r.outcome != nil {
		return Outlook{}
	}
	r.setClock(now)
	outlook := Outlook{Busy: r.agenda.Len() > 0}
	var wake instant
	r.settle(r.root, &outlook, &wake)
	outlook.Wake = wake.time()
	return outlook
}

func (r *Run) settle(f *Frame, outlook *Outlook, wake *instant) (held bool) {
	held = f.Phase == ready || len(f.kids) > 0
	for _, kid := range f.kids {
		held = r.settle(kid, outlook, wake) && held
	}
	if f.Phase == ready {
		f.ReadyAt = cmp.Or(f.ReadyAt, r.now)
		outlook.Held, outlook.Queued = outlook.Held || !f.isQueued(), outlook.Queued || f.isQueued()
		if f.Pushback != nil && (*wake == 0 || f.Pushback.GiveUp < *wake) {
			*wake = f.Pushback.GiveUp
		}
	}
	outlook.Busy = outlook.Busy || f.Phase == calling || f.feed.looking
	clocks := [3]instant{f.Deadline, f.WakeAt}
	if f.Try != nil {
		clocks[2] = f.Try.AttemptEnd
	}
	if held && f != r.root {
		if f.HeldSince == 0 && (f.Deadline != 0 || f.Try != nil) {
			f.HeldSince = r.now
		}
		return true
	}
	r.unhold(f)
	for _, t := range clocks {
		if t != 0 && (*wake == 0 || t < *wake) {
			*wake = t
		}
	}
	return held
}

// unhold starts f's clocks again.
func (r *Run) unhold(f *Frame) {
	if f.HeldSince == 0 {
		return
	}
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
	var due []*Frame
	r.root.walk(func(f *Frame) {
		if f.HeldSince == 0 && (r.passed(f.Deadline) || r.passed(f.WakeAt) || f.Try != nil && r.passed(f.Try.AttemptEnd)) || f.Phase == ready && f.Pushback != nil {
			due = append(due, f)
		}
	})
	for _, f := range due {
		if r.outcome == nil && !f.gone {
			r.fire(f)
		}
	}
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
