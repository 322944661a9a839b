package flow

import "time"

// trendSpan is how far back a Trend looks.
const trendSpan = 10 * time.Second

// A Trend says how fast a backlog is filled and emptied. The zero value has seen nothing.
type Trend struct{ samples []Tally }

// A Tally is how many runs had been accepted and had left the backlog by a time.
type Tally struct {
	At      time.Time
	In, Out int64
}

// Add takes a tally, of which it keeps one a second. Under a slow limit it
// looks further back, so that it has a few departures to go by.
func (t *Trend) Add(tally Tally) {
	if n := len(t.samples); n > 0 {
		// The first tally after a burst is kept at once, so that the burst is soon behind.
		last := t.samples[n-1]
		if gap := tally.At.Sub(last.At); n > 1 && (gap < time.Second || tally.In == last.In && tally.Out == last.Out && gap < trendSpan) {
			return
		}
	}
	t.samples = append(t.samples, tally)
	for len(t.samples) > 60 || len(t.samples) > 2 && tally.At.Sub(t.samples[1].At) >= trendSpan && tally.Out-t.samples[1].Out >= 5 {
		t.samples = t.samples[1:]
	}
}

// Rates returns the runs a second that have come and gone of late.
func (t *Trend) Rates(now Tally) (in, out float64) {
	if len(t.samples) == 0 {
		return 0, 0
	}
	rate := func(since Tally, count int64) float64 { return float64(count) / max(now.At.Sub(since.At).Seconds(), 1) }
	arrivals := func(over time.Duration) float64 {
		since := t.samples[0]
		for _, sample := range t.samples {
			if now.At.Sub(sample.At) >= over {
				since = sample
			}
		}
		return rate(since, now.In-since.In)
	}
	// Either counts as a flow only if it goes on: one burst a moment ago is not.
	if !t.stalled(now) {
		out = rate(t.samples[0], now.Out-t.samples[0].Out)
	}
	return min(arrivals(time.Second), arrivals(trendSpan/2)), out
}

// stalled says that no run has left for twice as long as runs were seen leaving.
func (t *Trend) stalled(now Tally) bool {
	for _, sample := range t.samples {
		if sample.Out == now.Out {
			return now.At.Sub(sample.At) > max(2*sample.At.Sub(t.samples[0].At), time.Second)
		}
	}
	return false
}
