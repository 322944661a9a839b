package client

// A Trial is an edit of limits to try on an org's recent runs. What it leaves out stays as it is.
type Trial struct {
	Since    string               `json:"since,omitempty" default:"1h" doc:"How far back to go."`
	Plan     map[string]PlanLimit `json:"plan,omitempty" doc:"Limits of the plan, by field. null lifts one."`
	TaskRate string               `json:"taskRate,omitempty" doc:"Such as 20/1s. 0 is none."`
	Limits   map[string]LimitSpec `json:"limits,omitempty" doc:"Named limits, each whole."`
}

// A Simulation replays the same runs under the limits in force and under an
// edit. Without runs it has no forecasts.
type Simulation struct {
	Runs   int64     `json:"runs"`
	From   *Time     `json:"from,omitempty" doc:"The time from which the forecasts' steps count."`
	Before *Forecast `json:"before,omitempty"`
	After  *Forecast `json:"after,omitempty"`
	Notes  []string  `json:"notes,omitempty" doc:"What was assumed or left out."`
}

// A Forecast is what some limits do to the runs. Its times are in seconds.
type Forecast struct {
	Refused     int64   `json:"refused"`
	PeakBacklog int64   `json:"peakBacklog"`
	MedianWait  float64 `json:"medianWait" doc:"From arrival to start."`
	LongestWait float64 `json:"longestWait"`
	// Limits holds the waits of the tasks that name each limit.
	Limits map[string]TaskWaits `json:"limits,omitempty"`
	// Done is when the last run ends.
	Done    float64       `json:"done"`
	Backlog []BacklogStep `json:"backlog" nullable:"false"`
}

// TaskWaits sums up how long tasks wait for their named limits.
type TaskWaits struct {
	Median  float64 `json:"median"`
	Longest float64 `json:"longest"`
}

// A BacklogStep counts the runs that have not started at a moment.
type BacklogStep struct {
	At      float64 `json:"at"`
	Waiting int64   `json:"waiting"`
}
