package flow

import (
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
	// Keys are the limits that runs claim. Its slots are the caller's to take and free.
	Keys Keys
	// Ageing is by how much a run's number must be lower to make up for one level
	// of priority. It is set before the first run joins.
	Ageing int64

	quotas  Quotas
	runs    Window
	sources map[string]*source
	// sourceMemory is the longest period per source so far, for sources yet to come.
	sourceMemory time.Duration
	idle         deque.Deque[*source] // empty, and kept for their windows

	lanes   map[string]*lane
	classes [HighestPriority + 1]class
	parked  ranking[*stream] // held by their source's window
	reading bool             // a turn is under way
	taking  *lane            // whose, unless a run was withdrawn since

	waiting, admitted int64
	aside             int64 // of the waiting, those that are in no lane yet
	busySources       int64
}

// NewBacklog returns an empty backlog.
func NewBacklog(now time.Time, quotas Quotas) *Backlog {
	b := &Backlog{sources: map[string]*source{}, lanes: map[string]*lane{}}
	b.Set(now, quotas)
	return b
}

// Set changes the quotas for the runs that are not yet admitted.
func (b *Backlog) Set(now time.Time, quotas Quotas) {
	b.quotas, b.sourceMemory = quotas, max(b.sourceMemory, quotas.PerSource.Period)
	b.runs.Set(now, quotas.Runs)
	for _, s := range b.sources {
		s.window.Set(now, quotas.PerSource)
		b.queue(now, s)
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
	s := b.source(now, source)
	b.runs.Restore(now, g, memory)
	s.window.Restore(now, g, memory)
	b.retire(s)
}

// RestoreLane adds a stored lane, with its oldest run and its newest place.
func (b *Backlog) RestoreLane(now time.Time, lane string, waiting, oldest, lastPlace int64) {
	s := b.source(now, SourceOf(lane))
	b.count(s, waiting)
	s.places = max(s.places, lastPlace)
	b.Add(now, lane, oldest, waiting)
}

// Join counts a run in and returns its place, which rises by one for each run of its source.
func (b *Backlog) Join(now time.Time, source string) (place int64) {
	s := b.source(now, source)
	b.count(s, 1)
	s.places++
	return s.places
}

// SetAside counts runs in or out that take room in the buffer and may not start
// yet whatever the limits say, such as those that are being debounced.
func (b *Backlog) SetAside(n int64) { b.waiting, b.aside = b.waiting+n, b.aside+n }

// Admit admits a run that has just joined, if it overtakes nothing that may go.
func (b *Backlog) Admit(now time.Time, source string) bool {
	s := b.sources[source]
	if s.queued() > 1 || b.Ready(now) || b.reading || min(b.room(now), s.room(now)) <= 0 {
		return false
	}
	b.hold(s, 1)
	return true
}

// RestoreAdmission admits a joined run that an earlier process had admitted.
func (b *Backlog) RestoreAdmission(now time.Time, source string) {
	b.hold(b.sources[source], 1)
	b.queue(now, b.sources[source])
}

// Start counts the start of an admitted run.
func (b *Backlog) Start(now time.Time, source string) { b.Started(now, source, now) }

// Started is Start for a start that was a moment ago, on another node.
func (b *Backlog) Started(now time.Time, source string, at time.Time) {
	if s := b.sources[source]; b.Memory() > 0 {
		b.runs.Add(Grant{at, 1})
		s.window.Add(Grant{at, 1})
	}
	b.Leave(now, source, true)
}

// Withdraw takes back an admission. The caller Adds the run to its lane again.
func (b *Backlog) Withdraw(now time.Time, source string) {
	b.taking = nil
	b.hold(b.sources[source], -1)
	b.queue(now, b.sources[source])
}

// Leave counts out a run that will not start from this backlog.
func (b *Backlog) Leave(now time.Time, source string, admitted bool) {
	s := b.sources[source]
	if admitted {
		b.hold(s, -1)
	}
	if b.count(s, -1); s.waiting == 0 {
		for len(s.lanes) > 0 {
			b.drop(s.lanes[0])
		}
		b.retire(s)
	}
	b.queue(now, s)
}

// Due returns when Next may give a turn, or zero if only another call can change that.
func (b *Backlog) Due(now time.Time) time.Time {
	if b.Ready(now) {
		return now
	}
	if b.reading || b.admitted >= b.quotas.Runs.Limit && b.quotas.Runs.Limit > 0 {
		return time.Time{}
	}
	due, opens := b.runs.Nth(now, b.admitted+1), b.Keys.due()
	if first := b.parked.first(); first != nil && (opens.IsZero() || first.due.Before(opens)) {
		opens = first.due
	}
	switch {
	case b.mayGo() > 0:
		return due
	case opens.IsZero():
		return opens
	}
	return later(due, opens)
}
