package simulate

import (
	"strconv"
	"time"
)

// A Report says what the limits did to the traffic.
type Report struct {
	Plan   string  `json:"plan"`
	Bucket Seconds `json:"bucketSeconds"`
	// Origin is the time from which the others count, if arrivals had dates.
	Origin *time.Time `json:"origin,omitempty"`
	// End is when the last run ended or was refused.
	End Seconds `json:"endSeconds"`
	// RunTime is from a run's start to its end.
	RunTime Spread `json:"runSeconds"`
	// OutOfTime counts the runs that the plan's runTime ended.
	OutOfTime int64 `json:"outOfTime"`
	Outcome
	Sources []Source `json:"sources"` // the busiest first
	// Cancelled counts the runs that were skipped, replaced, debounced or expired, by that word.
	Cancelled  map[string]int64  `json:"cancelled,omitempty"`
	Limits     []LimitOutcome    `json:"limits,omitempty"`
	Priorities []PriorityOutcome `json:"priorities,omitempty"` // the highest first
	// Notes say what had to be assumed.
	Notes []string `json:"notes,omitempty"`

	limits Limits
}

// A LimitOutcome is how long the tasks that name a limit waited for all their limits.
type LimitOutcome struct {
	Name  string `json:"name"`
	Tasks int64  `json:"tasks"`
	Wait  Spread `json:"waitSeconds"`
}

// A PriorityOutcome is how long the runs of one priority waited to start.
type PriorityOutcome struct {
	Priority int    `json:"priority"`
	Started  int64  `json:"started"`
	Wait     Spread `json:"waitSeconds"`
}

// A Source is the outcome for one source.
type Source struct {
	Name string `json:"source"`
	Outcome
}

// An Outcome is what became of some runs.
type Outcome struct {
	Counts
	// PeakBacklog is the most that were accepted and not started at one time.
	PeakBacklog int64 `json:"peakBacklog"`
	// Wait is from arrival to start, over all that started.
	Wait Spread `json:"waitSeconds"`
	// Steps leaves out the buckets in which nothing happened.
	Steps []Step `json:"steps"`
}

// Counts are numbers of runs.
type Counts struct {
	Arrived int64 `json:"arrived"`
	Started int64 `json:"started"`
	Refused int64 `json:"refused"`
	// Dropped counts those that were cancelled before they started.
	Dropped int64 `json:"dropped,omitempty"`
}

// A Step is one bucket of time.
type Step struct {
	At Seconds `json:"atSeconds"`
	Counts
	Waiting int64 `json:"waiting"` // at its end
}

// A Spread sums up some durations.
type Spread struct {
	Median  Seconds `json:"median"`
	P99     Seconds `json:"p99"`
	Longest Seconds `json:"longest"`
}

// Seconds is a duration that JSON shows in seconds.
type Seconds time.Duration

// MarshalJSON rounds to microseconds, like the API's times.
func (s Seconds) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(time.Duration(s).Round(time.Microsecond).Microseconds())/1e6, 'f', -1, 64), nil
}
