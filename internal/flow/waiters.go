package flow

import (
	"math"
	"time"
)

// Waiters decides which of the tasks that wait for an org's named limits go next.
// It is a Backlog that has no sources and no quotas, and does not count its members.
type Waiters struct{ *Backlog }

// NewWaiters returns an empty one.
func NewWaiters(now time.Time) Waiters {
	b := NewBacklog(now, Quotas{Buffer: -1})
	b.count(b.source(now, ""), math.MaxInt64/2)
	return Waiters{b}
}

// Free reports whether a task that has not queued may take its claims at once.
func (w Waiters) Free(now time.Time, claims []Claim) bool {
	if w.Ready(now) || w.reading {
		return false
	}
	_, refused := w.Keys.Refusal(now, claims)
	return !refused
}

// Take is as for a Backlog.
func (w Waiters) Take(now time.Time, turn Turn) bool {
	taken := w.Backlog.Take(now, turn)
	if taken {
		w.hold(w.sources[""], -1)
	}
	return taken
}

// Any reports whether any task waits.
func (w Waiters) Any() bool { return len(w.lanes) > 0 }
