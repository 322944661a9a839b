package flow

import (
	"cmp"
	"math"
	"time"
)

// An Overflow is why the buffer refuses some runs.
type Overflow struct {
	// Needed is how many runs would wait.
	Needed int64
	// Never says that they would not fit an empty buffer either.
	Never bool
	// Starts is how many waiting runs must start before they fit.
	Starts int64
	// At is when the quotas will have let that many start. It may be late but
	// is not early: unless others come first, the same runs fit then.
	At time.Time
}

// Overflows reports whether the buffer refuses runs from these sources. A run
// that can start now needs no room. While prompt is false something else, such
// as the task rate limit, makes every run wait. An empty source stands for a run
// that must wait whatever the quotas say.
func (b *Backlog) Overflows(now time.Time, sources []string, prompt bool) (Overflow, bool) {
	size, buffer := int64(len(sources)), b.quotas.Buffer
	if buffer < 0 || size == 0 || b.waiting+size <= buffer {
		return Overflow{}, false
	}
	counts := map[string]int64{}
	for _, source := range sources {
		counts[source]++
	}
	held := b.waiting
	var immediate, atBest int64
	if prompt {
		held -= b.admitted
		immediate, atBest = b.immediate(now, counts)
	}
	if held+size-immediate <= buffer || immediate == size {
		return Overflow{}, false
	}
	// What could start now may not be able to later, so Starts does not count on it.
	o := Overflow{Needed: held + size - immediate, Never: size-atBest > buffer, Starts: held + size - buffer}
	own, queued := b.sources[sources[0]], b.waiting-b.admitted
	switch n := queued + size - buffer; {
	case n <= queued:
		o.At = b.drained(now, own, n)
	// From here on some of the runs must start at once, after all that wait.
	case len(counts) == 1 && queued == own.queued():
		o.At = b.alone(now, own, n)
	case queued == 0:
		o.At = later(b.runs.Nth(now, b.admitted+n), now.Add(b.quotas.PerSource.Period))
	default:
		o.At = b.drained(now, own, queued).Add(max(b.quotas.Runs.Period, b.quotas.PerSource.Period))
	}
	return o, true
}

// immediate counts the runs that could start now, and that could in empty windows.
func (b *Backlog) immediate(now time.Time, counts map[string]int64) (n, atBest int64) {
	perSource := cmp.Or(b.quotas.PerSource.Limit, math.MaxInt64)
	for source, count := range counts {
		if source == "" {
			continue
		}
		atBest += min(count, perSource)
		if l := b.sources[source]; l == nil {
			n += min(count, perSource)
		} else if l.queued() == 0 {
			n += min(count, max(l.room(now), 0))
		}
	}
	if b.reading || b.Ready(now) {
		n = 0
	}
	return min(n, max(b.room(now), 0)), min(atBest, cmp.Or(b.quotas.Runs.Limit, math.MaxInt64))
}

// drained returns a time by which n of the runs that are not admitted will have
// started. Any source with that many gives one, since others can only hasten it.
// It looks at a few, because refusals come in floods.
func (b *Backlog) drained(now time.Time, own *source, n int64) time.Time {
	if n <= 0 {
		return now
	}
	if b.mayGo() >= n {
		return b.runs.Nth(now, b.admitted+n)
	}
	var at time.Time
	rounds := &b.classes[DefaultPriority].rounds
	for _, st := range [...]*stream{{source: own}, b.parked.first(), rounds[0].first(), rounds[1].first()} {
		if st != nil && st.queued() >= n {
			if t := b.alone(now, st.source, n); at.IsZero() || t.Before(at) {
				at = t
			}
		}
	}
	if at.IsZero() {
		// At worst, all are behind one window that has only just filled.
		var full source
		full.window.Set(now, b.quotas.PerSource)
		full.window.Add(Grant{now, b.quotas.PerSource.Limit})
		return b.alone(now, &full, n)
	}
	return at
}

// alone returns when a source, nil for a new one, could start n more runs if it had no rivals.
func (b *Backlog) alone(now time.Time, l *source, n int64) time.Time {
	if l == nil {
		l = &source{window: Window{rate: b.quotas.PerSource}}
	}
	return b.start(now, &l.window, l.admitted+n, func(i int64) int64 { return b.admitted - l.admitted + i })
}
