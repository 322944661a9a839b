package engine

import (
	"context"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

func (e *Engine) steer(ctx context.Context, org *directory.Org, id string, i instruction) (*client.Run, error) {
	var ok bool
	if i.Run, ok = e.Number(id); !ok {
		return nil, noRun(id)
	}
	row, err := e.order(ctx, org, i)
	if err == nil && row == nil {
		row, err = e.row(org, id)
	}
	if err != nil {
		return nil, err
	}
	return e.view(org, row, 0)
}

// Cancel ends a run, and the children that it awaits.
func (e *Engine) Cancel(ctx context.Context, org *directory.Org, id, by string) (*client.Run, error) {
	return e.steer(ctx, org, id, instruction{Verb: toCancel, By: by})
}

// Suspend starts no more of a run's tasks. Its calls in flight finish, and
// their results are kept.
func (e *Engine) Suspend(ctx context.Context, org *directory.Org, id string) (*client.Run, error) {
	return e.steer(ctx, org, id, instruction{Verb: toSuspend})
}

// Resume undoes Suspend. A run that had not started gets its old place in its lane.
func (e *Engine) Resume(ctx context.Context, org *directory.Org, id string) (*client.Run, error) {
	return e.steer(ctx, org, id, instruction{Verb: toResume})
}

// Retry continues a faulted run from the task that failed.
func (e *Engine) Retry(ctx context.Context, org *directory.Org, id string) (*client.Run, error) {
	return e.steer(ctx, org, id, instruction{Verb: toRetry})
}

func (r *run) cannot(verb string) error {
	return problem.Conflict("the run %s is %s, so it cannot be %s", r.ID(), r.row.Status, verb)
}

func (r *run) cancelFor(by string, now time.Time) error {
	switch {
	case r.row.Status == store.Cancelled:
	case r.row.Status.Ended():
		return r.cannot("cancelled")
	default:
		r.cancel("cancelled by "+by, now)
	}
	return nil
}

func (r *run) cancel(reason string, now time.Time) {
	if r.machine != nil {
		r.machine.Cancel(now)
	} else {
		r.row.State = nil
	}
	r.end(store.Cancelled, &interp.Outcome{}, reason, now)
}

func (r *run) suspend(now time.Time) error {
	if r.row.Status.Ended() {
		return r.cannot("suspended")
	}
	if r.row.Status != store.Suspended {
		r.row.Status, r.row.Lane = store.Suspended, ""
		r.announce("suspended", now, nil)
	}
	return nil
}

func (r *run) resume(now time.Time) error {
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
}

func (r *run) retry(now time.Time) error {
	if r.row.Status != store.Faulted {
		return r.cannot("retried; only a faulted run can")
	}
	if err := r.engine.Admits(r.tenant.org.Load()); err != nil {
		return err
	}
	if err := r.revive(now); err != nil {
		return err
	}
	r.retrace(now)
	r.announce("resumed", now, nil)
	return nil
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
