// Package flow decides when work may start and whose turn it is.
//
// Nothing here has a goroutine, a lock or a clock. Callers pass the time and
// are told when to ask again, so a day-long limit is tested in a millisecond
// and the simulator runs the very decisions that the engine does. "Is there
// room" (Window, Limiter) is kept apart from "who is next" (Backlog, Turns).
package flow

import (
	"math"
	"sort"
	"time"

	"github.com/gammazero/deque"
)

// A Grant is N permits that were used no later than At.
type Grant struct {
	At time.Time
	N  int64
}

// A Window remembers up to exactMarks separate moments. Beyond that it merges
// close neighbours into the later one, which bounds its memory and can only
// delay a grant, by at most one of the period's grains.
const (
	exactMarks = 1 << 16
	grains     = exactMarks / 8
)

// farthestBack bounds the cost of a late grant, which counts as made no more than so many marks ago.
const farthestBack = 1024

// A Window allows at most Limit grants in any interval of one Period. Grants
// are numbered, and grant n is allowed once grant n-Limit has left the window.
// A token bucket or a fixed window would let twice the limit through.
// The zero value allows everything.
type Window struct {
	rate Rate
	// memory is the longest period so far. Grants are remembered for that long,
	// so that changing a limit and changing it back refills nothing.
	memory time.Duration
	marks  deque.Deque[mark]
	gone   int64 // the number of the last grant forgotten
}

// A mark says that the grants up to a number were made by a time.
type mark struct {
	at   time.Time
	upTo int64
}

// Set changes the rate. The grants that are remembered count toward the new one.
func (w *Window) Set(now time.Time, rate Rate) {
	w.forget(now)
	w.rate, w.memory = rate, max(w.memory, rate.Period)
}

// Rate returns the current rate.
func (w *Window) Rate() Rate { return w.rate }

// Memory is how long a grant made now must be stored.
func (w *Window) Memory() time.Duration { return w.memory }

// Used counts the grants of the last period.
func (w *Window) Used(now time.Time) int64 {
	w.forget(now)
	counts := func(i int) bool { return now.Sub(w.marks.At(i).at) < w.rate.Period }
	if w.marks.Len() == 0 || counts(0) {
		return w.granted() - w.gone
	}
	i := sort.Search(w.marks.Len(), counts)
	return w.granted() - w.marks.At(i-1).upTo
}

// Room is how many grants fit now. It is negative after a limit was lowered.
func (w *Window) Room(now time.Time) int64 {
	if w.rate.Limit == 0 {
		return math.MaxInt64
	}
	return w.rate.Limit - w.Used(now)
}

// Nth returns the first moment from now on by which n more grants can be made.
func (w *Window) Nth(now time.Time, n int64) time.Time {
	if w.rate.Limit == 0 {
		return now
	}
	w.forget(now)
	periods := (n - 1) / w.rate.Limit
	at := now
	if mustLeave := w.granted() + n - (periods+1)*w.rate.Limit; mustLeave > w.gone {
		i := sort.Search(w.marks.Len(), func(i int) bool { return w.marks.At(i).upTo >= mustLeave })
		at = later(now, w.marks.At(i).at.Add(w.rate.Period))
	}
	return w.rate.after(at, periods)
}

// Add counts grants. News from another node comes after that of later grants, and
// goes in its own place: counted with those, it would lose its delay in every period.
func (w *Window) Add(g Grant) {
	if w.forget(g.At); w.marks.Len() >= exactMarks {
		w.thin(later(g.At, w.marks.Back().at))
	}
	place, upTo := w.marks.Len(), w.gone
	for ; place > 0 && !w.marks.At(place-1).at.Before(g.At); place-- {
		m := w.marks.At(place - 1)
		m.upTo += g.N
		if w.marks.Set(place-1, m); m.at.Equal(g.At) || w.marks.Len()-place == farthestBack {
			return
		}
	}
	if place > 0 {
		upTo = w.marks.At(place - 1).upTo
	}
	w.marks.Insert(place, mark{g.At, upTo + g.N})
}

// thin leaves at most half of exactMarks. A mark goes when its neighbours are
// within a grain of each other, so delays do not add up over several passes.
// Marks kept only for a longer period of the past get that period's grain.
func (w *Window) thin(now time.Time) {
	kept, last := 0, w.marks.Len()-1
	for i := 1; i <= last; i++ {
		if i < last {
			next, grain := w.marks.At(i+1).at, w.rate.Period/grains
			if now.Sub(next) >= w.rate.Period {
				grain = w.memory / grains
			}
			if next.Sub(w.marks.At(kept).at) < grain {
				continue
			}
		}
		kept++
		w.marks.Set(kept, w.marks.At(i))
	}
	for w.marks.Len() > kept+1 {
		w.marks.PopBack()
	}
}

// Restore counts a grant that an earlier process stored, with its Memory then.
// Whatever the wall clock has done since, that grant was not made after now.
func (w *Window) Restore(now time.Time, g Grant, memory time.Duration) {
	w.memory = max(w.memory, memory)
	w.Add(Grant{now.Add(min(g.At.Sub(now), 0)), g.N}) // Add keeps now's monotonic reading
}

// Remove takes back a recent grant that was made at the given time.
func (w *Window) Remove(at time.Time) {
	if w.marks.Len() == 0 || w.marks.Front().at.After(at) {
		return // it may have been forgotten, and another must not go in its place
	}
	for i := w.marks.Len() - 1; i >= 0 && !w.marks.At(i).at.Before(at); i-- {
		m := w.marks.At(i)
		m.upTo--
		w.marks.Set(i, m)
	}
}

// Grants returns what the window remembers, oldest first, in at most about
// limit pieces. Where it must merge, it moves grants later, never earlier.
func (w *Window) Grants(now time.Time, limit int) (grants []Grant) {
	w.forget(now)
	grain, counted := w.memory/time.Duration(limit), w.gone
	var opened time.Time
	for m := range w.marks.Iter() {
		if m.upTo == counted {
			continue // its grants were removed
		}
		if w.marks.Len() <= limit || len(grants) == 0 || m.at.Sub(opened) >= grain {
			grants, opened = append(grants, Grant{}), m.at
		}
		last := &grants[len(grants)-1]
		last.At, last.N, counted = m.at, last.N+m.upTo-counted, m.upTo
	}
	return grants
}

func (w *Window) empty(now time.Time) bool {
	w.forget(now)
	return w.marks.Len() == 0
}

func (w *Window) granted() int64 {
	if w.marks.Len() == 0 {
		return w.gone
	}
	return w.marks.Back().upTo
}

func (w *Window) forget(now time.Time) {
	for w.marks.Len() > 0 && now.Sub(w.marks.Front().at) >= w.memory {
		w.gone = w.marks.PopFront().upTo
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
