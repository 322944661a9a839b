package flow

import (
	"cmp"
	"math"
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

// An Overflow is why the buffer refuses some runs.
type Overflow struct {
	// Needed is how many runs would wait.
	Needed int64
	// Never says that they would not fit an empty buffer either.
	Never bool
	// Starts is how many waiting runs must start before they fit.
	Starts int64
	// At is when the quotas will have let that many start.
	At time.Time
}

// Overflows reports whether the buffer refuses runs from these sources. A run
// that can start now needs no room. While prompt is false something else, such
// as the task rate limit, makes every run wait.
func (b *Backlog) Overflows(now time.Time, sources []string, prompt bool) (Overflow, bool) {
	needed := b.waiting + int64(len(sources))
	if b.quotas.Buffer < 0 || needed <= b.quotas.Buffer {
		return Overflow{}, false
	}
	counts := map[string]int64{}
	for _, source := range sources {
		counts[source]++
	}
	var immediate, atBest int64
	if prompt {
		for source, n := range counts {
			atBest += min(n, limitOf(b.quotas.PerSource))
			if l := b.lanes[source]; l == nil {
				immediate += min(n, limitOf(b.quotas.PerSource))
			} else if l.waiting == l.admitted {
				immediate += min(n, max(l.room(now), 0))
			}
		}
		if atBest = min(atBest, limitOf(b.quotas.Runs)); b.Ready(now) {
			immediate = 0
		}
		immediate = min(immediate, max(b.room(now), 0))
		needed -= b.admitted + immediate
	}
	if needed <= b.quotas.Buffer || immediate == int64(len(sources)) {
		return Overflow{}, false
	}
	starts := needed - b.quotas.Buffer
	return Overflow{needed, int64(len(sources))-atBest > b.quotas.Buffer, starts, b.drained(now, sources[0], starts)}, true
}

func limitOf(r Rate) int64 { return cmp.Or(r.Limit, math.MaxInt64) }

// drained estimates when n runs that are not yet admitted will have started.
// Counting on one lane alone errs on the late side, so a caller that comes
// back then finds room.
func (b *Backlog) drained(now time.Time, source string, n int64) time.Time {
	at := b.runs.Nth(now, b.admitted+n)
	l := b.lanes[source]
	if len(b.parked) > 0 {
		l = b.parked[0]
	}
	if l != nil && (n > 1 || len(b.rounds[0])+len(b.rounds[1]) == 0) {
		at = later(at, l.window.Nth(now, l.admitted+n))
	}
	return at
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
	others := min(b.waiting-l.waiting, position*(b.busyLanes-1))
	forecast := Forecast{At: now, Ahead: position + others}
	if position <= l.admitted {
		return forecast
	}
	if at := l.window.Nth(now, position); at.After(now) {
		forecast.Quota, forecast.At = RunsPerSource, at
	}
	if at := b.runs.Nth(now, forecast.Ahead); at.After(forecast.At) {
		forecast.Quota, forecast.At = Runs, at
	}
	return forecast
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
