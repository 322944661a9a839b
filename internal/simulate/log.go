package simulate

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/flow"
)

// A log keeps what happened, since the bucket that suits is known only at the end.
type log struct {
	moments []moment // in order of time
	all     tally
	sources []tally
	took    []time.Duration
	late    int64
	lastEnd time.Duration

	cancelled  map[string]int64 // by reason
	byLimit    map[string][]time.Duration
	byPriority [flow.HighestPriority + 1][]time.Duration
}

// A moment is what happened to one source's runs at one time. maxRuns bounds the counts.
type moment struct {
	at                                          time.Duration
	source, accepted, refused, started, dropped int32
}

type tally struct {
	waiting, peak int64
	waits         []time.Duration
}

func newLog(t *Traffic) log {
	return log{
		moments:   make([]moment, 0, 2*len(t.arrivals)),
		all:       tally{waits: make([]time.Duration, 0, t.runs)},
		sources:   make([]tally, len(t.sources)),
		cancelled: map[string]int64{}, byLimit: map[string][]time.Duration{},
		took: make([]time.Duration, 0, t.runs),
	}
}

func (l *log) moment(at time.Duration, s *source) *moment {
	if n := len(l.moments); n == 0 || l.moments[n-1].at != at || l.moments[n-1].source != s.index {
		l.moments = append(l.moments, moment{at: at, source: s.index})
	}
	return &l.moments[len(l.moments)-1]
}

// arrived follows the starts of the runs that did not have to wait.
func (l *log) arrived(a *arrival, accepted int64) {
	m := l.moment(a.at, a.source)
	m.accepted += int32(accepted)
	m.refused += int32(a.count - accepted)
	for _, t := range []*tally{&l.all, &l.sources[a.source.index]} {
		t.waiting += accepted
		t.peak = max(t.peak, t.waiting)
	}
}

// dropped is for a run that ends without starting.
func (l *log) dropped(a *arrival, at time.Duration) {
	l.moment(at, a.source).dropped++
	l.all.waiting--
	l.sources[a.source.index].waiting--
}

func (l *log) granted(claims []flow.Claim, wait time.Duration) {
	for i, c := range claims {
		if !slices.ContainsFunc(claims[:i], func(earlier flow.Claim) bool { return earlier.Rule == c.Rule }) {
			l.byLimit[c.Rule] = append(l.byLimit[c.Rule], wait)
		}
	}
}

func (l *log) started(a *arrival, priority int, at time.Duration) {
	l.byPriority[priority] = append(l.byPriority[priority], at-a.at)
	l.moment(at, a.source).started++
	for _, t := range []*tally{&l.all, &l.sources[a.source.index]} {
		t.waiting--
		t.waits = append(t.waits, at-a.at)
	}
}

func (l *log) ended(started, took time.Duration, late bool) {
	l.took, l.lastEnd = append(l.took, took), max(l.lastEnd, started+took)
	if late {
		l.late++
	}
}

func (l *log) report(traffic *Traffic, limits Limits, bucket time.Duration) *Report {
	first := l.moments[0].at
	if bucket == 0 {
		bucket = naturalBucket(l.moments[len(l.moments)-1].at-first, limits)
	}
	r := &Report{
		Plan: limits.Plan.Name, Bucket: Seconds(bucket), limits: limits,
		RunTime: spread(l.took), OutOfTime: l.late, Sources: make([]Source, len(l.sources)),
	}
	l.reportTerms(r)
	r.Notes = slices.Sorted(maps.Keys(traffic.notes))
	var origin time.Duration
	if traffic.notation != offset {
		origin = first.Truncate(bucket)
		r.Origin = new(epoch.Add(origin))
	}
	r.End = Seconds(max(l.lastEnd, l.moments[len(l.moments)-1].at) - origin)
	for _, m := range l.moments {
		at := Seconds((m.at - origin).Truncate(bucket))
		r.add(at, m)
		r.Sources[m.source].add(at, m)
	}
	r.PeakBacklog, r.Wait = l.all.peak, spread(l.all.waits)
	for name, s := range traffic.sources {
		own, t := &r.Sources[s.index], l.sources[s.index]
		own.Name, own.PeakBacklog, own.Wait = name, t.peak, spread(t.waits)
	}
	slices.SortFunc(r.Sources, func(a, b Source) int {
		return cmp.Or(cmp.Compare(b.Arrived, a.Arrived), cmp.Compare(a.Name, b.Name))
	})
	return r
}

func (l *log) reportTerms(r *Report) {
	r.Cancelled = l.cancelled
	for _, name := range slices.Sorted(maps.Keys(l.byLimit)) {
		r.Limits = append(r.Limits, LimitOutcome{name, int64(len(l.byLimit[name])), spread(l.byLimit[name])})
	}
	if len(l.byPriority[flow.DefaultPriority]) == len(l.all.waits) {
		return
	}
	for priority, waits := range slices.Backward(l.byPriority[:]) {
		if len(waits) > 0 {
			r.Priorities = append(r.Priorities, PriorityOutcome{priority, int64(len(waits)), spread(waits)})
		}
	}
}

func (o *Outcome) add(at Seconds, m moment) {
	if n := len(o.Steps); n == 0 || o.Steps[n-1].At != at {
		o.Steps = append(o.Steps, Step{At: at})
	}
	step := &o.Steps[len(o.Steps)-1]
	for _, c := range []*Counts{&o.Counts, &step.Counts} {
		c.Arrived += int64(m.accepted + m.refused)
		c.Started += int64(m.started)
		c.Refused += int64(m.refused)
		c.Dropped += int64(m.dropped)
	}
	step.Waiting = o.Arrived - o.Refused - o.Started - o.Dropped
}

// spread sorts the durations and reads them by nearest rank.
func spread(all []time.Duration) Spread {
	if len(all) == 0 {
		return Spread{}
	}
	slices.Sort(all)
	rank := func(percent int) Seconds { return Seconds(all[(len(all)*percent+99)/100-1]) }
	return Spread{rank(50), rank(99), rank(100)}
}

// naturalBucket is the shortest round step that fits the span on a screen. A
// quota lets runs through a period at a time, so up to a minute it is not finer.
func naturalBucket(span time.Duration, limits Limits) time.Duration {
	const rows, day = 30, 24 * time.Hour
	least := span / rows
	if period := min(max(limits.Plan.Runs.Period, limits.Plan.RunsPerSource.Period), time.Minute); span >= period {
		least = max(least, period)
	}
	for _, step := range []time.Duration{
		time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute,
		time.Hour, 6 * time.Hour, day, 7 * day, 30 * day,
	} {
		if step >= least {
			return step
		}
	}
	return 365 * day
}
