package flow

import "time"

// A Limiter hands out the permits of a node's task rate limit. A permit needs:
//
//   - room in the window of one period, which is the promise;
//   - room in a window of a tenth of the period that holds a fifth of the limit;
//   - its slot in an even pace. Slots that pass while work is waiting, through a
//     late timer or a stall, may be caught up; slots that pass idle are gone;
//   - a reservation on disk, so that a crash cannot refill the window.
type Limiter struct {
	rate         Rate
	whole, tenth Window
	slot         time.Time // the last slot used
	due          time.Time // of the next permit; asked for far more often than it changes
	reserve      reserve
}

// NewLimiter returns a limiter that counts what an earlier process stored: its
// spent grants, oldest first, and then its last reservation.
func NewLimiter(now time.Time, rate Rate, past []Grant) *Limiter {
	l := new(Limiter)
	l.Set(now, rate)
	for _, g := range past {
		l.whole.Restore(now, g, 0)
		l.tenth.Restore(now, g, 0)
		l.slot = later(l.slot, l.whole.marks.Back().at)
	}
	l.schedule(now)
	return l
}

// Rate returns the current rate.
func (l *Limiter) Rate() Rate { return l.rate }

// Memory is how long a grant made now must be stored.
func (l *Limiter) Memory() time.Duration { return l.whole.Memory() }

// Set changes the rate at once.
func (l *Limiter) Set(now time.Time, rate Rate) {
	if rate.Span() > l.Memory() {
		l.reserve.void() // it was stored for too short a time
	}
	l.rate = rate
	l.whole.Set(now, rate.whole())
	l.tenth.Set(now, rate.tenth())
	l.Wake(now)
}

// Wake says that until now no work was waiting for a permit.
func (l *Limiter) Wake(now time.Time) {
	l.slot = later(l.slot, now.Add(-l.rate.Interval()))
	l.schedule(now)
	l.reserve.landed = false // idle time says nothing about the disk
}

// Due returns the first moment from now on at which the rate allows a start.
// The rate must be on.
func (l *Limiter) Due(now time.Time) time.Time { return later(now, l.due) }

func (l *Limiter) schedule(now time.Time) {
	l.due = later(l.slot.Add(l.rate.Interval()), later(l.whole.Nth(now, 1), l.tenth.Nth(now, 1)))
}

// Take uses a permit if one is due and reserved. The rate must be on.
func (l *Limiter) Take(now time.Time) bool {
	l.reserve.measure(now)
	if l.due.After(now) || !l.reserve.take(now) {
		return false
	}
	l.whole.Add(Grant{now, 1})
	l.tenth.Add(Grant{now, 1})
	l.slot = later(l.slot.Add(l.rate.Interval()), now.Add(-l.rate.Period/10))
	l.schedule(now)
	return true
}

// Return gives back the permit taken at the given time, which started nothing.
func (l *Limiter) Return(at time.Time) {
	l.whole.Remove(at)
	l.tenth.Remove(at)
	l.slot = l.slot.Add(-l.rate.Interval())
	l.schedule(at)
}
