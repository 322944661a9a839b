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
	// sourceMemory is the longest period per source so far, for lanes yet to be made.
	sourceMemory time.Duration
	// Lanes that may go are in this round or the next. They only ever join the
	// next, so a round ends however many sources come and go, and none starves.
	rounds  [2]laneHeap
	round   int
	parked  laneHeap           // held by their own window
	idle    deque.Deque[*lane] // empty, and kept for their windows
	reading bool               // a turn is under way
	taking  *lane              // whose, unless one of its runs was withdrawn since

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
	b.quotas, b.sourceMemory = quotas, max(b.sourceMemory, quotas.PerSource.Period)
	b.runs.Set(now, quotas.Runs)
	for _, l := range b.lanes {
		l.window.Set(now, quotas.PerSource)
		b.queue(now, l)
	}
}

// Memory is how long a start must be stored for the windows, or 0 for not at all.
func (b *Backlog) Memory() time.Duration {
	if b.quotas.Runs.Limit == 0 && b.quotas.PerSource.Limit == 0 {
		return 0
	}
	return max(b.runs.Memory(), b.sourceMemory)
}

// RestoreStart counts a start that an earlier process stored.
func (b *Backlog) RestoreStart(now time.Time, source string, g Grant, memory time.Duration) {
	b.sourceMemory = max(b.sourceMemory, memory)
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
	if l.queued() > 1 || b.Ready(now) || b.reading || min(b.room(now), l.room(now)) <= 0 {
		return false
	}
	b.hold(l, 1)
	return true
}

// Offer says that a run is stored and waits to be admitted.
func (b *Backlog) Offer(now time.Time, source string, run int64) {
	if l := b.lanes[source]; l != nil && l.waiting > 0 && (!l.unread || run < l.from) {
		l.unread, l.from = true, run
		b.queue(now, l)
	}
}

// A Turn is a lane's right to admit up to Room runs, numbered From or above and
// below Before, where another lane has an older one.
type Turn struct {
	Source             string
	From, Before, Room int64
}

// Ready reports whether Next would give a turn. There is one turn at a time.
func (b *Backlog) Ready(now time.Time) bool {
	for len(b.parked) > 0 && !b.parked[0].due.After(now) {
		b.queue(now, b.parked[0])
	}
	return !b.reading && b.mayGo() > 0 && b.room(now) > 0
}

// Next gives the turn to the lane with the oldest head or, while sources
// compete for the org's quota, to each in turn. The caller answers with Took.
func (b *Backlog) Next(now time.Time) (Turn, bool) {
	if !b.Ready(now) {
		return Turn{}, false
	}
	room := b.room(now)
	contended := b.waiting-b.admitted > room
	if len(b.rounds[b.round]) == 0 {
		b.round = 1 - b.round
	}
	from, next := &b.rounds[b.round], &b.rounds[1-b.round]
	if !contended && len(*next) > 0 && (*next)[0].from < (*from)[0].from {
		from = next
	}
	l := heap.Pop(from).(*lane)
	l.unread, b.reading, b.taking = false, true, l
	turn := Turn{l.name, l.from, math.MaxInt64, min(room, l.room(now))}
	for _, rivals := range b.rounds {
		switch {
		case len(rivals) == 0:
		case contended:
			turn.Room = 1
		default:
			turn.Before = min(turn.Before, rivals[0].from)
		}
	}
	return turn, true
}

// Take admits one run of a turn, unless since Next the quotas have been lowered,
// the lane's runs have left, or an older one has been withdrawn or offered.
func (b *Backlog) Take(now time.Time, turn Turn) bool {
	l := b.lanes[turn.Source]
	if l != b.taking || l.queued() == 0 || l.unread && l.from < turn.From || min(b.room(now), l.room(now)) <= 0 {
		return false
	}
	b.hold(l, 1)
	return true
}

// Took ends a turn. Next is the lane's oldest run that was not taken, or 0.
func (b *Backlog) Took(now time.Time, turn Turn, next int64) {
	b.reading, b.taking = false, nil
	l := b.lanes[turn.Source]
	if l == nil || l.waiting == 0 {
		return
	}
	if next != 0 && (!l.unread || next < l.from) {
		l.unread, l.from = true, next
	}
	b.queue(now, l)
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
	if b.taking == l {
		b.taking = nil
	}
	b.hold(l, -1)
	b.queue(now, l)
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
	b.queue(now, l)
}

// Due returns when Next may give a turn, or zero if only another call can change that.
func (b *Backlog) Due(now time.Time) time.Time {
	if b.Ready(now) {
		return now
	}
	if b.reading || b.admitted >= b.quotas.Runs.Limit && b.quotas.Runs.Limit > 0 {
		return time.Time{}
	}
	due := b.runs.Nth(now, b.admitted+1)
	switch {
	case b.mayGo() > 0:
		return due
	case len(b.parked) > 0:
		return later(due, b.parked[0].due)
	}
	return time.Time{}
}
