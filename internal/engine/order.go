package engine

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

// An order is something that a caller wants done to a run in its turn. The
// caller is answered once the result is on disk.
type order struct {
	do    func(r *run, now time.Time) error // its error refuses the order
	reply chan reply
	// patient holds the answer back until the run has looked for new events.
	patient bool
}

type reply struct {
	row *store.Run
	err error
}

func (e *Engine) order(ctx context.Context, org *directory.Org, id int64, o *order) (*store.Run, error) {
	o.reply = make(chan reply, 1)
	e.mu.Lock()
	if e.phase == stopped {
		e.mu.Unlock()
		return nil, errStopping
	}
	e.post(e.reach(e.tenant(org, time.Now()), id), mail{order: o})
	e.mu.Unlock()
	select {
	case reply := <-o.reply:
		return reply.row, reply.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *run) obey(o *order, now time.Time) {
	if err := o.do(r, now); err != nil {
		o.reply <- reply{err: err}
	} else {
		r.change().orders = append(r.change().orders, o)
	}
}

// holdPatient keeps the orders that wait for a look out of a change.
func (r *run) holdPatient(c *change) {
	if r.looks == 0 {
		c.orders, r.patient = append(c.orders, r.patient...), nil
		return
	}
	c.orders = slices.DeleteFunc(c.orders, func(o *order) bool {
		if o.patient {
			r.patient = append(r.patient, o)
		}
		return o.patient
	})
}

func (e *Engine) steer(ctx context.Context, org *directory.Org, id string, do func(*run, time.Time) error) (*client.Run, error) {
	number, ok := e.Number(id)
	if !ok {
		return nil, noRun(id)
	}
	row, err := e.order(ctx, org, number, &order{do: do})
	if err != nil {
		return nil, err
	}
	return e.view(org, row, 0)
}

// Cancel ends a run, and the children that it awaits.
func (e *Engine) Cancel(ctx context.Context, org *directory.Org, id, by string) (*client.Run, error) {
	return e.steer(ctx, org, id, func(r *run, now time.Time) error {
		switch {
		case r.row.Status == store.Cancelled:
		case r.row.Status.Ended():
			return r.cannot("cancelled")
		default:
			r.cancel("cancelled by "+by, now)
		}
		return nil
	})
}

func (r *run) cannot(verb string) error {
	return problem.Conflict("the run %s is %s, so it cannot be %s", r.ID(), r.row.Status, verb)
}

func (r *run) cancel(reason string, now time.Time) {
	if r.machine != nil {
		r.machine.Cancel(now)
	} else {
		r.row.State = nil
	}
	r.end(store.Cancelled, &interp.Outcome{}, reason, now)
}

// Suspend starts no more of a run's tasks. Its calls in flight finish, and
// their results are kept.
func (e *Engine) Suspend(ctx context.Context, org *directory.Org, id string) (*client.Run, error) {
	return e.steer(ctx, org, id, func(r *run, now time.Time) error {
		if r.row.Status.Ended() {
			return r.cannot("suspended")
		}
		if r.row.Status != store.Suspended {
			r.row.Status, r.row.Lane = store.Suspended, ""
			r.announce("suspended", now, nil)
		}
		return nil
	})
}

// Resume undoes Suspend. A run that had not started gets its old place in its lane.
func (e *Engine) Resume(ctx context.Context, org *directory.Org, id string) (*client.Run, error) {
	return e.steer(ctx, org, id, func(r *run, now time.Time) error {
		switch {
		case r.row.Status.Ended():
			return r.cannot("resumed")
		case r.row.Status != store.Suspended:
			return nil
		case r.machine == nil:
			r.requeue(now)
		default:
			r.row.Status, r.wake = store.Running, now
		}
		r.announce("resumed", now, nil)
		return nil
	})
}

// Retry continues a faulted run from the task that failed.
func (e *Engine) Retry(ctx context.Context, org *directory.Org, id string) (*client.Run, error) {
	return e.steer(ctx, org, id, func(r *run, now time.Time) error {
		if r.row.Status != store.Faulted {
			return r.cannot("retried; only a faulted run can")
		}
		if err := e.Admits(org); err != nil {
			return err
		}
		if err := r.revive(now); err != nil {
			return err
		}
		r.retrace(now)
		r.announce("resumed", now, nil)
		return nil
	})
}

// revive undoes a run's fault. One with concurrency keys waits for them like a new run.
func (r *run) revive(now time.Time) error {
	terms := r.shelf.notes.Terms
	if terms != nil && terms.Broken != "" {
		return problem.Conflict("the run %s cannot be retried, since %s", r.ID(), terms.Broken)
	}
	if r.machine == nil && r.row.State != nil {
		if err := r.decode(); err != nil {
			return problem.Conflict("the run %s cannot be read: %v", r.ID(), err)
		}
	}
	r.epoch++
	r.row.EndedAt, r.row.Result = 0, nil
	if r.machine != nil && len(terms.claims()) == 0 {
		r.machine.Retry(now)
		r.row.Status = store.Running
		return nil
	}
	c := r.change()
	if r.machine != nil {
		r.shelf.ops = &c.ops
		r.row.State, r.machine = r.shelf.seal(r.machine.Encode(&r.shelf)), nil
	}
	r.row.StartedAt = 0
	terms.ask(&c.ops, r.tenant.id, r.id)
	r.requeue(now)
	return nil
}
