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

// queued counts the runs that are not admitted. A nil lane has none.
func (l *lane) queued() int64 {
	if l == nil {
		return 0
	}
	return l.waiting - l.admitted
}

func (l *lane) unqueue() {
	if l.heap != nil {
		heap.Remove(l.heap, l.index)
	}
}

// A laneHeap orders lanes by when they are due, then by their oldest run.
type laneHeap []*lane

func (h laneHeap) first() *lane {
	if len(h) == 0 {
		return nil
	}
	return h[0]
}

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

// queue puts a lane with unread runs where its window says. A lane that may go
// and already has a place in a round stays in that round.
func (b *Backlog) queue(now time.Time, l *lane) {
	if !l.unread {
		return
	}
	target := &b.rounds[1-b.round]
	if l.heap != nil && l.heap != &b.parked {
		target = l.heap
	}
	l.unqueue()
	switch l.due = (time.Time{}); {
	case l.room(now) > 0:
		heap.Push(target, l)
	case l.admitted < b.quotas.PerSource.Limit:
		l.due = l.window.Nth(now, l.admitted+1)
		heap.Push(&b.parked, l)
	}
}

// mayGo counts the lanes that only the org's quota can hold.
func (b *Backlog) mayGo() int64 { return int64(len(b.rounds[0]) + len(b.rounds[1])) }

func (b *Backlog) room(now time.Time) int64 { return b.runs.Room(now) - b.admitted }

func (b *Backlog) hold(l *lane, n int64) { l.admitted, b.admitted = l.admitted+n, b.admitted+n }

func (b *Backlog) count(l *lane, n int64) {
	if l.waiting == 0 {
		b.busyLanes++
	}
	if l.waiting, b.waiting = l.waiting+n, b.waiting+n; l.waiting == 0 {
		b.busyLanes--
	}
}

func (b *Backlog) lane(now time.Time, source string) *lane {
	l := b.lanes[source]
	if l == nil {
		b.sweep(now)
		l = &lane{name: source, window: Window{memory: b.sourceMemory}}
		l.window.Set(now, b.quotas.PerSource)
		b.lanes[source] = l
	}
	return l
}

func (b *Backlog) retire(l *lane) {
	if !l.idle {
		l.idle = true
		b.idle.PushBack(l)
	}
}

// sweep looks at two idle lanes for each new one, and forgets those whose
// window is empty. Forgetting any other would refill it.
func (b *Backlog) sweep(now time.Time) {
	for range min(2, b.idle.Len()) {
		l := b.idle.PopFront()
		switch l.idle = false; {
		case l.waiting > 0:
		case l.window.empty(now):
			delete(b.lanes, l.name)
		default:
			b.retire(l)
		}
	}
}
