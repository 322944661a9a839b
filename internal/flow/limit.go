package flow

import "time"

// A Limit is a named limit, or the limit of a concurrency key. Each key has its own copy.
type Limit struct {
	Rate        Rate
	Concurrency int64 // 0 is off
	// Adaptive has the rate follow the downstream's answers, up to Rate if that is on.
	Adaptive bool
	// GiveUpAfter is how long one call may be pushed back.
	GiveUpAfter time.Duration
	// Paused and PausedKeys are an operator's pauses.
	Paused     bool
	PausedKeys []string
}
