package simulate

import (
	"cmp"
	"container/heap"
	"time"
)

// A timer does something to a run, unless that has ended by then.
type timer struct {
	due    time.Time
	serial int64
	run    *run
	do     func(*simulation, *run)
}

func (s *simulation) at(due time.Time, r *run, do func(*simulation, *run)) {
	s.serial++
	heap.Push(&s.timers, timer{due, s.serial, r, do})
}

// deadline returns when runTime next ends a run, or zero.
func (s *simulation) deadline() time.Time {
	for ; s.timed.Len() > 0; s.timed.PopFront() {
		if r := s.timed.Front(); r.stage != ended {
			return r.started.Add(s.Plan.RunTime)
		}
	}
	return time.Time{}
}

func (s *simulation) ring() {
	for due := s.deadline(); !due.IsZero() && !due.After(s.now); due = s.deadline() {
		s.complete(s.timed.Front())
	}
	for len(s.timers) > 0 && !s.timers[0].due.After(s.now) {
		if t := heap.Pop(&s.timers).(timer); t.run.stage != ended {
			t.do(s, t.run)
		}
	}
}

// A timerHeap orders timers by when they are due, and then as they were set.
type timerHeap []timer

func (h timerHeap) Len() int      { return len(h) }
func (h timerHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *timerHeap) Push(x any)   { *h = append(*h, x.(timer)) }

func (h timerHeap) Less(i, j int) bool {
	return cmp.Or(h[i].due.Compare(h[j].due), cmp.Compare(h[i].serial, h[j].serial)) < 0
}

func (h *timerHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
