package flow

import (
	"container/heap"
	"time"
)

// A lane is the runs of one source that have not started.
type lane struct {
	name     string
	waiting  int64 // admitted ones included
	admitted int64
	places   int64 // the place given to the newest run
	window   Window

	// unread says that runs from the number from on are stored and not admitted.
	unread bool
	from   int64
	due    time.Time // while parked
	heap   *laneHeap // nil when it has nothing unread, has the turn, or waits for admitted runs to start
	index  int
	idle   bool // listed to be forgotten
}

func (l *lane) room(now time.Time) int64 { return l.window.Room(now) - l.admitted }

func (l *lane) unqueue() {
	if l.heap != nil {
		heap.Remove(l.heap, l.index)
	}
}

// A laneHeap orders lanes by when they are due, then by their oldest run.
type laneHeap []*lane

func (h laneHeap) Len() int { return len(h) }

func (h laneHeap) Less(i, j int) bool {
	if c := h[i].due.Compare(h[j].due); c != 0 {
		return c < 0
	}
	return h[i].from < h[j].from
}

func (h laneHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *laneHeap) Push(x any) {
	l := x.(*lane)
	l.heap, l.index = h, len(*h)
	*h = append(*h, l)
}

func (h *laneHeap) Pop() any {
	last := len(*h) - 1
	l := (*h)[last]
	(*h)[last], *h, l.heap = nil, (*h)[:last], nil
	return l
}
