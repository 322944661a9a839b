package flow

import (
	"math"
	"slices"
	"time"
)

// A Limit is a named limit, or the limit of a concurrency key. Each key has its own copy.
type Limit struct {
	Rate        Rate
	Concurrency int64 // 0 is off
	// Adaptive has the rate follow the downstream's answers, up to Rate.
	Adaptive bool
	// GiveUpAfter is how long one call may be pushed back.
	GiveUpAfter time.Duration
	// Paused and PausedKeys are an operator's pauses.
	Paused     bool
	PausedKeys []string
}

func (l Limit) equal(other Limit) bool {
	return l.Rate == other.Rate && l.Concurrency == other.Concurrency && l.Adaptive == other.Adaptive &&
		l.Paused == other.Paused && slices.Equal(l.PausedKeys, other.PausedKeys)
}

// Most is the highest cost that a limit could ever meet. A cost counts against
// the rate or, if there is none, against the concurrency.
func (l Limit) Most() int64 {
	switch {
	case l.Rate.Limit > 0:
		return l.Rate.Limit
	case l.Concurrency > 0:
		return l.Concurrency
	}
	return math.MaxInt64
}

func (l Limit) size(cost int64) int64 {
	if l.Rate.Limit > 0 {
		return 1
	}
	return cost
}
