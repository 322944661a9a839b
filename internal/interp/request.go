package interp

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// A Request is one attempt's need of named limits, from when its leaf is first
// about to start until the attempt ends. The run stores it and says when it is
// over; what its exported fields hold is up to the caller. The cbor keys are a stored format.
type Request struct {
	ID     int64        `cbor:"1,keyasint"`
	Claims []flow.Claim `cbor:"2,keyasint"`
	Stage  Stage        `cbor:"3,keyasint,omitempty"`
	// Round counts the times that it has queued, and Lane is where it last did.
	Round int64       `cbor:"4,keyasint,omitempty"`
	Lane  string      `cbor:"5,keyasint,omitempty"`
	Holds []flow.Hold `cbor:"6,keyasint,omitempty"`
}

// Stage is how far a Request has got. The numbers are a stored format.
type Stage uint8

// The stages. Only a Queued leaf cannot be started.
const (
	Unasked Stage = iota
	Queued
	Granted
	Using
)

// A pushback is the last answer to a call that has been sent back to its limits' queue.
type pushback struct {
	Fault  *fault.Fault `cbor:"1,keyasint"`
	GiveUp instant      `cbor:"2,keyasint"`
}

// limited calls visit for the leaf, and for the function calls that it is the body of.
func (f *Frame) limited(visit func(*Frame)) {
	for ; ; f = f.parent {
		if len(f.task.Limits) > 0 {
			visit(f)
		}
		if _, inFunction := f.parent.task.Body.(*workflow.Function); !inFunction || f.parent.Phase != running {
			return
		}
	}
}

// Limited reports whether a ready leaf names limits. A process that is not awaited takes them in its own run.
func (r *Run) Limited(f *Frame) (limited bool) {
	if action, ok := f.task.Body.(*workflow.Action); ok && action.Detached && !r.Aside && f.task.Kind != "run.workflow" {
		return false
	}
	f.limited(func(*Frame) { limited = true })
	return limited
}

// Claims evaluates a ready leaf's limits, with label to make a key of a value.
// If that fails, so has the task, and there are none.
func (r *Run) Claims(f *Frame, now time.Time, label func(any) string) (claims []flow.Claim) {
	r.setClock(now)
	var err error
	f.limited(func(at *Frame) {
		for _, use := range at.task.Limits {
			c, failed := r.claim(at, use, label)
			err = cmp.Or(err, failed)
			if i := slices.IndexFunc(claims, c.Same); i < 0 {
				claims = append(claims, c)
			} else {
				claims[i].Cost = max(claims[i].Cost, c.Cost)
			}
		}
	})
	if err != nil {
		r.Refuse(f, asFault(err), now)
		return nil
	}
	return claims
}

func (r *Run) claim(f *Frame, use workflow.LimitUse, label func(any) string) (flow.Claim, error) {
	c := flow.Claim{Rule: use.Name}
	if use.Key != nil {
		key, err := use.Key.Eval(f.input.Value(), r.at(f))
		if err != nil {
			return c, err
		}
		c.Key = label(key)
	}
	if use.Cost != nil {
		cost, err := use.Cost.Eval(f.input.Value(), r.at(f))
		if err != nil {
			return c, err
		}
		var whole bool
		if c.Cost, whole = Whole(cost, 1, math.MaxInt32); !whole {
			text, _ := value.Text(cost)
			return c, fault.Validation.New("the cost for the limit %s is %.40q (%s); it must be a whole number from 1", use.Name, text, value.Kind(cost))
		}
	}
	return c, nil
}

// Refuse fails a ready leaf that will never be let through.
func (r *Run) Refuse(f *Frame, cause *fault.Fault, now time.Time) {
	r.setClock(now)
	r.letGo(f, nil)
	f.Phase, f.Fault = failing, cause
	r.schedule(f)
}

// Queue parks a ready leaf behind a limit, until Unqueue.
func (r *Run) Queue(f *Frame, limit string, now time.Time) {
	r.setClock(now)
	f.Touch()
	f.Request.Stage, f.ReadyAt, f.HeldBy = Queued, cmp.Or(f.ReadyAt, r.now), limit
	r.index(f)
}

func (r *Run) index(f *Frame) {
	if r.queued == nil {
		r.queued = map[int64]*Frame{}
	}
	r.queued[f.Request.ID] = f
}

// Unqueue returns the leaf of a queued request, or nil if it has moved on. The caller gives it its next stage.
func (r *Run) Unqueue(id, round int64) *Frame {
	f := r.queued[id]
	if f == nil || f.Request.Round != round {
		return nil
	}
	delete(r.queued, id)
	f.Touch()
	f.Request.Stage = Unasked
	return f
}

// RequestOf returns that of an attempt which awaits something, or nil.
func (r *Run) RequestOf(visit uint64) *Request {
	if f := r.awaiting[visit]; f != nil {
		return f.Request
	}
	return nil
}

// PushBack makes a call ready again as the same attempt. With a cause, the
// downstream has refused it, and it faults with the last one once that has gone
// on for too long. Without, it was never sent.
func (r *Run) PushBack(visit uint64, cause *fault.Fault, giveUpAfter time.Duration, now time.Time) {
	f := r.awaiting[visit]
	if f == nil {
		return
	}
	r.setClock(now)
	if f.Touch(); cause != nil {
		if f.Pushback == nil {
			f.Pushback = &pushback{GiveUp: r.now.add(giveUpAfter)}
		}
		f.Pushback.Fault = cause
		f.PushedBack++
	}
	delete(r.awaiting, visit)
	r.reclaim(f)
	f.Phase, f.Visit, f.Deadline = ready, 0, 0
	if !r.givesUp(f) {
		r.enqueue(&r.ready, f)
	}
}

func (r *Run) givesUp(f *Frame) bool {
	if f.Phase != ready || f.Pushback == nil || !r.passed(f.Pushback.GiveUp) {
		return false
	}
	r.Refuse(f, f.Pushback.Fault, r.now.time())
	return true
}

// reclaim releases what a request has, and keeps its place for asking again.
func (r *Run) reclaim(f *Frame) {
	if q := f.Request; q != nil && q.Stage != Unasked {
		f.Touch()
		r.command(Release{Request: *q})
		delete(r.queued, q.ID)
		q.Stage, q.Holds = Unasked, nil
	}
}

// letGo ends a leaf's request. The cause is what cut its attempt short, if anything did.
func (r *Run) letGo(f *Frame, cause *fault.Fault) {
	if q := f.Request; q != nil && q.Stage != Unasked {
		r.command(Release{Request: *q, Sent: f.StartedAt.time(), TimedOut: f.Phase == calling && cause != nil && cause.Type == fault.Timeout.Type()})
		delete(r.queued, q.ID)
	}
	f.Request, f.Pushback = nil, nil
}

// Blame names the limit that a leaf has waited for, if it has waited and none is named yet.
func (f *Frame) Blame(limit string) {
	if f.ReadyAt != 0 && f.HeldBy == "" {
		f.HeldBy = limit
	}
}
