package flow

import (
	"cmp"
	"slices"
	"time"
)

// The names of the quotas that hold or refuse a start.
const (
	Runs          = "runs"
	RunsPerSource = "runsPerSource"
)

// Waiting counts the runs that have joined and not started.
func (b *Backlog) Waiting() int64 { return b.waiting }

// Admitted counts those of them that the quotas have let through.
func (b *Backlog) Admitted() int64 { return b.admitted }

// InLane counts the waiting runs of one source.
func (b *Backlog) InLane(source string) int64 {
	if l := b.lanes[source]; l != nil {
		return l.waiting
	}
	return 0
}

// A Forecast says what holds a waiting run.
type Forecast struct {
	// Quota is Runs, RunsPerSource, or empty if neither holds it.
	Quota string
	// At is when the quotas will let it start.
	At time.Time
	// Ahead is about how many of the org's runs start before it, itself included.
	Ahead int64
}

// Forecast looks at the run in a position, from 1, of its lane.
func (b *Backlog) Forecast(now time.Time, source string, position int64) Forecast {
	l := b.lanes[source]
	if l == nil || l.waiting == 0 {
		return Forecast{At: now, Ahead: position}
	}
	// Sources take turns, so each other lane gets about as far as this one.
	ahead := func(position int64) int64 { return position + min(b.waiting-l.waiting, position*(b.busyLanes-1)) }
	forecast := Forecast{At: now, Ahead: ahead(position)}
	if position <= l.admitted {
		return forecast
	}
	if forecast.At = b.start(now, &l.window, position, ahead); forecast.At.After(now) {
		forecast.Quota = RunsPerSource
		if b.runs.Nth(now, forecast.Ahead).After(l.window.Nth(now, position)) {
			forecast.Quota = Runs
		}
	}
	return forecast
}

// start returns when both windows let a lane's nth run start, if it is the
// org's ahead(n)th. That can be later than either says alone: when one window
// opens wide, the other still lets the runs through a period at a time.
func (b *Backlog) start(now time.Time, lane *Window, n int64, ahead func(int64) int64) time.Time {
	return later(
		paced(n, lane.rate, b.runs.rate, func(i int64) time.Time { return b.runs.Nth(now, ahead(i)) }),
		paced(n, b.runs.rate, lane.rate, func(i int64) time.Time { return lane.Nth(now, i) }))
}

// mostSteps bounds the work of a forecast. One that would need more is far off,
// and may be early by up to a period.
const mostSteps = 1024

// paced returns the latest of the bounds "run n starts k periods of pace after
// run n - k*pace.Limit", where nth says when a window of rate other lets a run start.
func paced(n int64, pace, other Rate, nth func(int64) time.Time) time.Time {
	if pace.Limit == 0 || other.Limit == 0 {
		return nth(n)
	}
	// The bounds repeat every other.Limit steps, rising if pace is the slower rate.
	last := (n - 1) / pace.Limit
	first, steps := int64(0), min(last+1, other.Limit, mostSteps)
	if float64(pace.Period)/float64(pace.Limit) > float64(other.Period)/float64(other.Limit) {
		first = last + 1 - steps
	}
	var at time.Time
	for k := first; k < first+steps; k++ {
		at = later(at, pace.after(nth(n-k*pace.Limit), k))
	}
	return at
}

// A Use is how much of a run quota is taken, and how many runs wait for it.
type Use struct {
	Source        string
	Used, Waiting int64
}

// Uses returns the org's use, and that of its busiest sources.
func (b *Backlog) Uses(now time.Time, most int) (org Use, sources []Use) {
	for _, l := range b.lanes {
		if use := (Use{l.name, l.window.Used(now), l.waiting}); use.Used+use.Waiting > 0 {
			sources = append(sources, use)
		}
	}
	slices.SortFunc(sources, func(a, b Use) int {
		return cmp.Or(cmp.Compare(b.Waiting, a.Waiting), cmp.Compare(b.Used, a.Used), cmp.Compare(a.Source, b.Source))
	})
	return Use{Used: b.runs.Used(now), Waiting: b.waiting}, sources[:min(most, len(sources))]
}

// Startable counts the runs that the quotas would admit now. Among very many
// lanes it estimates from a sample.
func (b *Backlog) Startable(now time.Time) int64 {
	const sample = 256
	b.Ready(now)
	var n int64
	for _, round := range b.rounds {
		var some int64
		for _, l := range round[:min(len(round), sample)] {
			some += max(0, min(l.queued(), l.room(now)))
		}
		n += some * int64(max(len(round), sample)) / sample
	}
	if l := b.taking; l != nil {
		n += max(0, min(l.queued(), l.room(now)))
	}
	return max(0, min(n, b.waiting-b.admitted, b.room(now)))
}
