package flow

import (
	"math"
	"time"
)

// An adaptive rate follows what the downstream serves.
//
// A refusal cuts it, but not far below what was served of late: a downstream
// that counts in windows refuses everything until its window ends, which says
// nothing new about its capacity. It then creeps back to the knee, where it was
// refused, and beyond that climbs ever faster. So it seldom oversteps a steady
// capacity, and finds one that has grown fivefold in a few beats. Only calls that
// are served move it up, so an outage leaves it at the floor, and it ramps up from there.
type adaptive struct {
	beat time.Duration // a second, or longer for a rate too slow to be measured in one
	// Rates are in calls a beat.
	ceiling, current, low, knee float64
	// climb is for how many beats calls have been served since the last cut.
	climb           float64
	cutAt, servedAt time.Time
	lately          Window
}

const (
	floorRate = 1
	cut       = 0.7  // of the current rate
	margin    = 0.92 // of the rate served
	// plateau is how many beats it takes back to the knee, and hindsight over how many the rate served is measured.
	plateau   = 3
	hindsight = 3
)

func newAdaptive(rate Rate) *adaptive {
	a := &adaptive{beat: max(time.Second, 10*rate.Period/time.Duration(rate.Limit))}
	a.ceiling = float64(rate.Limit) * float64(a.beat) / float64(rate.Period)
	a.current, a.lately.memory = a.ceiling, hindsight*a.beat
	return a
}

func (a *adaptive) lowered() bool { return a.current < a.ceiling }

func (a *adaptive) interval() time.Duration { return time.Duration(float64(a.beat) / a.current) }

// over returns the rate served in the last so many beats.
func (a *adaptive) over(now time.Time, beats int) float64 {
	a.lately.Set(now, Rate{1, time.Duration(beats) * a.beat})
	return float64(a.lately.Used(now)) / float64(beats)
}

func (a *adaptive) served(now time.Time, cost int64) {
	a.lately.Add(Grant{now, cost})
	step := min(float64(now.Sub(later(a.servedAt, a.cutAt)))/float64(a.beat), 1)
	if a.servedAt = now; !a.lowered() {
		return
	}
	a.climb += step
	rate := a.low + (a.knee-a.low)*math.Sqrt(a.climb/plateau)
	if beyond := a.climb - plateau; beyond > 0 {
		rate = a.knee * math.Exp(0.04*beyond+0.03*beyond*beyond*beyond)
	}
	a.current = min(rate, a.ceiling)
}

func (a *adaptive) refused(now, sent time.Time) {
	if !sent.After(a.cutAt) {
		return // the last cut has not had its effect yet
	}
	served := a.over(now, 1)
	a.restart(min(max(cut*a.current, margin*min(served, a.over(now, hindsight))), margin*served+floorRate, 0.97*a.current))
	a.knee, a.cutAt = max(a.current, min(served, a.ceiling)), now
}

// paused has calls start again gently after a pause that is long enough to be an outage.
func (a *adaptive) paused(length time.Duration) {
	if length > a.beat {
		knee := a.knee
		a.restart(a.current / 10)
		a.knee = max(knee, a.current)
	}
}

func (a *adaptive) restart(rate float64) {
	a.current = max(rate, floorRate)
	a.low, a.climb = a.current, 0
}
