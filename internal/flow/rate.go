package flow

import (
	"fmt"
	"math"
	"time"
)

// A Rate is Limit starts in any interval of one Period. A Limit of 0 is off.
type Rate struct {
	Limit  int64
	Period time.Duration
}

// String spells the rate as users write it, such as 200/1m.
func (r Rate) String() string { return fmt.Sprintf("%d/%s", r.Limit, Spell(r.Period)) }

// Spell writes a duration in the largest unit that divides it, such as 24h or 90s.
func Spell(d time.Duration) string {
	switch {
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d%time.Second == 0:
		return fmt.Sprintf("%ds", d/time.Second)
	}
	return d.String()
}

// Span is the period plus a guard of 1%, at most 50 ms. Calls do not all take
// equally long to arrive, and the guard keeps a Limiter's rate true as the
// receiver counts it.
func (r Rate) Span() time.Duration { return r.Period + r.guard() }

func (r Rate) guard() time.Duration { return min(r.Period/100, 50*time.Millisecond) }

// whole and tenth are the two windows that keep a rate and spread it.
func (r Rate) whole() Rate { return Rate{r.Limit, r.Span()} }
func (r Rate) tenth() Rate { return Rate{(r.Limit + 4) / 5, r.Period/10 + r.guard()} }

// Interval is the time between a Limiter's starts while work is waiting.
func (r Rate) Interval() time.Duration { return r.Span() / time.Duration(max(r.Limit, 1)) }

// after adds whole periods to a time, up to a century and a half.
func (r Rate) after(t time.Time, periods int64) time.Time {
	if periods == 0 {
		return t
	}
	return t.Add(time.Duration(min(periods, math.MaxInt64/2/int64(r.Period))) * r.Period)
}
