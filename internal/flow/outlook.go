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

// AdmittedFrom counts those of one source.
func (b *Backlog) AdmittedFrom(source string) int64 {
	if s := b.sources[source]; s != nil {
		return s.admitted
	}
	return 0
}

// FromSource counts the waiting runs of one source.
func (b *Backlog) FromSource(source string) int64 {
	if l := b.sources[source]; l != nil {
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

// Forecast looks at the run in a position, from 1, among those of its source.
func (b *Backlog) Forecast(now time.Time, source string, position int64) Forecast {
	l := b.sources[source]
	if l == nil || l.waiting == 0 {
		return Forecast{At: now, Ahead: position}
	}
	// Sources take turns, so each other one gets about as far as this one.
	ahead := func(position int64) int64 {
		return position + min(b.waiting-b.aside-l.waiting, position*(b.busySources-1))
	}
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
	for _, l := range b.sources {
		if use := (Use{l.name, l.window.Used(now), l.waiting}); use.Used+use.Waiting > 0 {
			sources = append(sources, use)
		}
	}
	slices.SortFunc(sources, func(a, b Use) int {
		return cmp.Or(cmp.Compare(b.Waiting, a.Waiting), cmp.Compare(b.Used, a.Used), cmp.Compare(a.Source, b.Source))
	})
	return Use{Used: b.runs.Used(now), Waiting: b.waiting}, sources[:min(most, len(sources))]
}

// Rivals estimates how many runs of other lanes would start before one, if only
// their order decided. It takes each lane's runs to have come evenly.
func (b *Backlog) Rivals(lane string, priority int, run int64) (n int64) {
	rank, seen := b.Rank(priority, run), int64(0)
	for _, l := range b.unparked() {
		if seen++; l.name != lane && len(l.claims) == 0 && l.rank < rank {
			n += int64(float64(l.size) * min(1, float64(rank-l.rank)/float64(max(l.newest-l.from, 1))))
		}
	}
	return n * max(b.mayGo(), seen) / max(seen, 1)
}

// Outranking counts the runs of a lane's source that have a higher priority.
func (b *Backlog) Outranking(lane Lane) (n int64) {
	if s := b.sources[lane.Source]; s != nil {
		for _, st := range s.streams {
			if st.priority > lane.priority() {
				n += st.size
			}
		}
	}
	return n
}

// Startable counts the runs that the limits would admit now. Among very many
// sources it estimates from a sample.
func (b *Backlog) Startable(now time.Time) int64 {
	const sample = 256
	b.Ready(now)
	startable := func(l *lane) int64 {
		if len(l.claims) > 0 {
			return 1 // a key may have no more room than that
		}
		return max(0, min(l.size, l.stream.queued(), l.stream.room(now)))
	}
	var n int64
	for i := range b.classes {
		for _, round := range b.classes[i].rounds {
			var some int64
			for _, st := range round[:min(len(round), sample)] {
				some += startable(st.open[0])
			}
			n += some * int64(max(len(round), sample)) / sample
		}
	}
	if b.taking != nil {
		n += startable(b.taking)
	}
	return max(0, min(n, b.waiting-b.admitted, b.room(now)))
}

// Tightest names the quota that has the least room for a source, or none if both are off.
func (b *Backlog) Tightest(now time.Time, source string) string {
	switch {
	case b.Memory() == 0:
		return ""
	case b.sources[source].room(now) <= b.room(now):
		return RunsPerSource
	}
	return Runs
}
