package simulate

import (
	"time"

	"github.com/weir/weir/internal/flow"
)

// progress is how far a started run has got. Its tasks that have named limits
// come first, and share its duration.
type progress struct {
	started time.Time
	done    int64
	steps   *flow.Window // nil if it has too few tasks for stepRate to matter

	// These are of the task that has asked for named limits.
	asked time.Time
	slots []flow.Hold
	paced []flow.Claim
}

// call returns the claims of the run's next task, if it has any.
func (r *run) call() []flow.Claim {
	if r.done < int64(len(r.calls)) {
		return r.calls[r.done]
	}
	return nil
}

func (s *simulation) start(r *run) {
	s.backlog.Start(s.now, r.source.name)
	s.log.started(r.arrival, r.priority, s.now.Sub(epoch))
	r.stage, r.progress = started, &progress{started: s.now}
	if rate := s.Plan.StepRate; rate.Limit > 0 && r.tasks > rate.Limit {
		r.steps = new(flow.Window)
		r.steps.Set(s.now, rate)
	}
	switch {
	case s.limiter == nil && r.terms == free: // nothing else can touch it, so it is played at once
		s.finish(r, s.lastStart(r).Add(r.duration))
		return
	case s.Plan.RunTime > 0:
		s.timed.PushBack(r)
	}
	if s.limiter == nil || r.call() != nil {
		s.proceed(r)
	}
}

// lastStart returns when the run's last task starts, if only stepRate holds it.
func (s *simulation) lastStart(r *run) time.Time {
	if r.steps == nil || r.done == r.tasks {
		return s.now
	}
	return r.steps.Nth(s.now, r.tasks-r.done)
}

func (s *simulation) complete(r *run) { s.finish(r, s.now) }

// finish records a run that is done at a time, unless runTime ends it first.
func (s *simulation) finish(r *run, at time.Time) {
	took := at.Sub(r.started)
	late := s.Plan.RunTime > 0 && took >= s.Plan.RunTime
	if late {
		took = s.Plan.RunTime
	}
	if r.started.Add(took).Sub(epoch) > horizon {
		s.err = errHorizon
	}
	s.log.ended(r.started.Sub(epoch), took, late)
	s.retire(r)
}

// proceed lines up the run's next task, or its end.
func (s *simulation) proceed(r *run) {
	s.endCall(r)
	switch claims := r.call(); {
	case r.done == r.tasks || claims == nil && s.limiter == nil:
		end := s.lastStart(r)
		if len(r.calls) == 0 {
			end = end.Add(r.duration)
		}
		s.at(end, r, (*simulation).complete)
	case r.steps != nil && r.steps.Room(s.now) <= 0:
		s.at(r.steps.Nth(s.now, 1), r, (*simulation).proceed)
	case claims == nil:
		s.queue(r)
	default:
		s.serial++
		r.stage, r.asked = limited, s.now
		s.waiters.add(s.now, flow.Lane{}, member{s.serial, r})
	}
}

// grantCall gives a task its named limits.
func (s *simulation) grantCall(r *run) {
	r.stage = started
	s.log.granted(r.call(), s.now.Sub(r.asked))
	if r.slots, r.paced = s.waiters.Keys.Take(s.now, r.call(), r.id); s.limiter == nil {
		s.perform(r)
	} else {
		s.queue(r)
	}
}

func (s *simulation) endCall(r *run) {
	for _, h := range r.slots {
		s.waiters.Keys.Free(h)
	}
	for _, c := range r.paced {
		s.waiters.Keys.Unsent(s.now, c)
	}
	r.slots, r.paced = nil, nil
}

// perform counts a task that starts.
func (s *simulation) perform(r *run) {
	for _, c := range r.paced {
		s.waiters.Keys.Sent(s.now, c, s.now)
	}
	if r.paced = nil; r.steps != nil {
		r.steps.Add(flow.Grant{At: s.now, N: 1})
	}
	if r.done++; r.slots == nil {
		s.proceed(r)
	} else {
		s.at(s.now.Add(r.duration/time.Duration(len(r.calls))), r, (*simulation).proceed)
	}
}

func (s *simulation) queue(r *run) {
	if s.ready.Len() == 0 {
		s.limiter.Wake(s.now)
	}
	s.ready.PushBack(r)
}

// grant starts ready tasks for as long as the task rate limit has permits.
func (s *simulation) grant() {
	for s.ready.Len() > 0 {
		r, first := s.ready.Front(), s.ready.Front() == nil
		if first {
			r = s.line.Front()
		}
		// A run that has ended uses no permit, nor one whose first task has yet to ask for its limits.
		permitted := r.stage != ended && (!first || len(r.calls) == 0)
		if permitted && !s.permit() {
			return
		}
		if s.ready.PopFront(); first {
			if s.line.PopFront(); s.line.Len() > 0 {
				s.queue(nil)
			}
			if r.stage != ended {
				s.start(r)
			}
		}
		if permitted {
			s.perform(r)
		}
	}
}

func (s *simulation) permit() bool {
	if s.limiter.Due(s.now).After(s.now) {
		return false
	}
	for !s.limiter.Take(s.now) {
		s.limiter.Reserve(s.now) // a permit that is due lacks only this
		s.limiter.Stored(true)
	}
	return true
}
