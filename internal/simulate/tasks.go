package simulate

import (
	"container/heap"
	"time"

	"github.com/weir/weir/internal/flow"
)

// runThrough plays a whole run at once. Without a task rate limit nothing but
// its own stepRate can hold it.
func (s *simulation) runThrough(tasks int64) {
	var steps flow.Window
	steps.Set(s.now, s.Plan.StepRate)
	s.end(s.now, steps.Nth(s.now, tasks))
}

// end records a run whose last task starts at a time, unless runTime ends it first.
func (s *simulation) end(started, last time.Time) {
	took, late := last.Sub(started), s.outOfTime(started, last)
	if late {
		took = s.Plan.RunTime
	}
	if started.Add(took).Sub(epoch) > horizon {
		s.err = errHorizon
	}
	s.log.ended(started.Sub(epoch), took, late)
}

func (s *simulation) outOfTime(started, at time.Time) bool {
	return s.Plan.RunTime > 0 && at.Sub(started) >= s.Plan.RunTime
}

func (s *simulation) queue(task *live) {
	if s.ready.Len() == 0 {
		s.limiter.Wake(s.now)
	}
	s.ready.PushBack(task)
}

// grant starts ready tasks for as long as the task rate limit has permits.
func (s *simulation) grant() {
	for s.ready.Len() > 0 {
		if r := s.ready.Front(); r != nil && s.outOfTime(r.started, s.now) {
			s.end(s.ready.PopFront().started, s.now)
			continue
		}
		if s.limiter.Due(s.now).After(s.now) {
			return
		}
		for !s.limiter.Take(s.now) {
			s.limiter.Reserve(s.now) // a permit that is due lacks only this
			s.limiter.Stored(true)
		}
		r := s.ready.PopFront()
		if r == nil {
			r = s.startHead()
		}
		s.step(r)
	}
}

func (s *simulation) startHead() *live {
	head := s.line.PopFront()
	if s.start(head); s.line.Len() > 0 {
		s.queue(nil)
	}
	r := &live{started: s.now, left: head.arrival.tasks}
	if rate := s.Plan.StepRate; rate.Limit > 0 && r.left > rate.Limit {
		r.steps = new(flow.Window)
		r.steps.Set(s.now, rate)
	}
	return r
}

// step counts a task that has started, and lines up the run's next.
func (s *simulation) step(r *live) {
	if r.left--; r.left == 0 {
		s.end(r.started, s.now)
		return
	}
	if r.steps != nil {
		r.steps.Add(flow.Grant{At: s.now, N: 1})
		if r.due = r.steps.Nth(s.now, 1); r.due.After(s.now) {
			heap.Push(&s.held, r)
			return
		}
	}
	s.queue(r)
}

// A liveHeap orders the runs that stepRate holds by when they are due.
type liveHeap []*live

func (h liveHeap) Len() int           { return len(h) }
func (h liveHeap) Less(i, j int) bool { return h[i].due.Before(h[j].due) }
func (h liveHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *liveHeap) Push(x any)        { *h = append(*h, x.(*live)) }

func (h *liveHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
