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
		last := t.samples[n-1]
		if tally.At.Sub(last.At) < time.Second || n > 1 && tally.In == last.In && tally.Out == last.Out && tally.At.Sub(last.At) < trendSpan {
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
	if len(t.samples) == 0 || !now.At.After(t.samples[0].At) {
		return 0, 0
	}
	// Arrivals come in bursts, so an old one says nothing about the present.
	first, recent := t.samples[0], t.samples[len(t.samples)-1]
	for _, sample := range t.samples {
		if recent = sample; now.At.Sub(sample.At) <= trendSpan/2 {
			break
		}
	}
	return float64(now.In-recent.In) / max(now.At.Sub(recent.At).Seconds(), 1), float64(now.Out-first.Out) / now.At.Sub(first.At).Seconds()
}
