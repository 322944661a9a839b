package flow

import (
	"container/heap"
	"math"
	"time"

	"github.com/gammazero/deque"
)

// Quotas are an org's limits on starting runs.
type Quotas struct {
	Runs, PerSource Rate
	// Buffer bounds the runs that wait. It is negative for no bound.
	Buffer int64
}

// A Backlog decides which of an org's runs start next. It schedules lanes, not
// runs: those are stored elsewhere, numbered in the order accepted, and a lane
// knows only how many it has and where to go on reading. So the cost of a start
// does not depend on how many runs wait, and grows with the logarithm of the lanes.
//
// A run Joins, is admitted (by Admit or in a Turn), and Starts. In between it
// holds a place in the windows, which count it at the moment that it starts.
// So they stay exact however long the task rate limit delays an admitted run.
type Backlog struct {
	quotas Quotas
	runs   Window
	lanes  map[string]*lane
	// Lanes that may go are in one of two rounds. While sources compete for the
	// org's quota, one that has had its turn waits in the other round.
	rounds  [2]laneHeap
	round   int
	parked  laneHeap           // held by their own window
	idle    deque.Deque[*lane] // empty, and kept for their windows
	reading bool

	waiting, admitted int64
	busyLanes         int64
}

// NewBacklog returns an empty backlog.
func NewBacklog(now time.Time, quotas Quotas) *Backlog {
	b := &Backlog{lanes: map[string]*lane{}}
	b.Set(now, quotas)
	return b
}

// Set changes the quotas for the runs that are not yet admitted.
func (b *Backlog) Set(now time.Time, quotas Quotas) {
	b.quotas = quotas
	b.runs.Set(now, quotas.Runs)
	for _, l := range b.lanes {
		l.window.Set(now, quotas.PerSource)
		b.queue(now, l, b.round)
	}
}

// Memory is how long a start must be stored for the windows, or 0 for not at all.
func (b *Backlog) Memory() time.Duration {
	if b.quotas.Runs.Limit == 0 && b.quotas.PerSource.Limit == 0 {
		return 0
	}
	return max(b.runs.Memory(), b.quotas.PerSource.Period)
}

// RestoreStart counts a start that an earlier process stored.
func (b *Backlog) RestoreStart(now time.Time, source string, g Grant, memory time.Duration) {
	l := b.lane(now, source)
	b.runs.Restore(now, g, memory)
	l.window.Restore(now, g, memory)
	b.retire(l)
}

// RestoreLane adds a stored lane, with its oldest run and its newest place.
func (b *Backlog) RestoreLane(now time.Time, source string, waiting, oldest, lastPlace int64) {
	l := b.lane(now, source)
	b.count(l, waiting)
	l.places = lastPlace
	b.Offer(now, source, oldest)
}

// Join counts a run in and returns its place, which rises by one for each run.
func (b *Backlog) Join(now time.Time, source string) (place int64) {
	l := b.lane(now, source)
	b.count(l, 1)
	l.places++
	return l.places
}

// Admit admits a run that has just joined, if it overtakes nothing that may go.
func (b *Backlog) Admit(now time.Time, source string) bool {
	l := b.lanes[source]
	if l.waiting-l.admitted > 1 || b.Ready(now) || b.reading || min(b.room(now), l.room(now)) <= 0 {
		return false
	}
	b.hold(l, 1)
	return true
}

// Offer says that a run is stored and waits to be admitted.
func (b *Backlog) Offer(now time.Time, source string, run int64) {
	if l := b.lanes[source]; l != nil && l.waiting > 0 && (!l.unread || run < l.from) {
		l.unread, l.from = true, run
		b.queue(now, l, b.round)
	}
}

// A Turn is a lane's right to admit up to Room runs, numbered From or above and
// below Before, where another lane has an older one.
type Turn struct {
	Source             string
	From, Before, Room int64
	round              int
}

// Ready reports whether Next would give a turn.
func (b *Backlog) Ready(now time.Time) bool {
	for len(b.parked) > 0 && !b.parked[0].due.After(now) {
		b.queue(now, b.parked[0], b.round)
	}
	return len(b.rounds[0])+len(b.rounds[1]) > 0 && b.room(now) > 0
}

// Next gives the turn to the lane with the oldest head or, while sources
// compete for the org's quota, to each in turn. The caller answers with Took.
func (b *Backlog) Next(now time.Time) (Turn, bool) {
	if !b.Ready(now) {
		return Turn{}, false
	}
	room := b.room(now)
	contended := b.waiting-b.admitted > room
	this, other := b.rounds[b.round], b.rounds[1-b.round]
	if len(this) == 0 || !contended && len(other) > 0 && other[0].from < this[0].from {
		b.round = 1 - b.round
	}
	l := heap.Pop(&b.rounds[b.round]).(*lane)
	l.unread, b.reading = false, true
	turn := Turn{l.name, l.from, math.MaxInt64, min(room, l.room(now)), b.round}
	for _, rivals := range b.rounds {
		switch {
		case len(rivals) == 0:
		case contended:
			turn.Room = 1
		default:
			turn.Before = min(turn.Before, rivals[0].from)
		}
	}
	if contended {
		turn.round = 1 - b.round
	}
	return turn, true
}

// Take admits one run of a turn, unless the quotas have been lowered since.
func (b *Backlog) Take(now time.Time, turn Turn) bool {
	l := b.lanes[turn.Source]
	if min(b.room(now), l.room(now)) <= 0 {
		return false
	}
	b.hold(l, 1)
	return true
}

// Took ends a turn. Next is the lane's oldest run that was not taken, or 0.
func (b *Backlog) Took(now time.Time, turn Turn, next int64) {
	b.reading = false
	l := b.lanes[turn.Source]
	if l == nil || l.waiting == 0 {
		return
	}
	if next != 0 && (!l.unread || next < l.from) {
		l.unread, l.from = true, next
	}
	l.unqueue()
	b.queue(now, l, turn.round)
}

// Start counts the start of an admitted run.
func (b *Backlog) Start(now time.Time, source string) {
	if l := b.lanes[source]; b.Memory() > 0 {
		b.runs.Add(Grant{now, 1})
		l.window.Add(Grant{now, 1})
	}
	b.Leave(now, source, true)
}

// Withdraw takes back an admission. The caller Offers the run again.
func (b *Backlog) Withdraw(now time.Time, source string) {
	l := b.lanes[source]
	b.hold(l, -1)
	b.queue(now, l, b.round)
}

// Leave counts out a run that will not start from this backlog.
func (b *Backlog) Leave(now time.Time, source string, admitted bool) {
	l := b.lanes[source]
	if admitted {
		b.hold(l, -1)
	}
	if b.count(l, -1); l.waiting == 0 {
		l.unread = false
		l.unqueue()
		b.retire(l)
	}
	b.queue(now, l, b.round)
}

// Due returns when Next may give a turn, or zero if only another call can change that.
func (b *Backlog) Due(now time.Time) time.Time {
	if b.Ready(now) {
		return now
	}
	if b.admitted >= b.quotas.Runs.Limit && b.quotas.Runs.Limit > 0 {
		return time.Time{}
	}
	due := b.runs.Nth(now, b.admitted+1)
	switch {
	case len(b.rounds[0])+len(b.rounds[1]) > 0:
		return due
	case len(b.parked) > 0:
		return later(due, b.parked[0].due)
	}
	return time.Time{}
}

// queue puts a lane with unread runs where its window says. A lane that may go
// and already has a place in a round stays in that round.
func (b *Backlog) queue(now time.Time, l *lane, round int) {
	if !l.unread {
		return
	}
	target := &b.rounds[round]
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
		l = &lane{name: source}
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
