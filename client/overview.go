package client

// An Overview is what the console's first page shows of an org, as one node sees it.
type Overview struct {
	Status Status `json:"status"`
	Usage  Usage  `json:"usage"`
	// HeldByStepRate counts only among the newest hundred waiting runs.
	HeldByStepRate int64 `json:"heldByStepRate"`
	// Samples are the node's recent readings, oldest first.
	Samples []Sample `json:"samples" nullable:"false"`
	// Elsewhere lists the other orgs with the most work waiting. Only the instance's admin is told.
	Elsewhere []OrgWaiting `json:"elsewhere,omitempty"`
}

// OrgWaiting counts an org's runs and tasks that wait.
type OrgWaiting struct {
	Org     string `json:"org"`
	Waiting int64  `json:"waiting"`
}

// A Sample counts what happened in some seconds, and what was waiting at their end.
type Sample struct {
	At      int64   `json:"at" doc:"Unix time in milliseconds."`
	Seconds float64 `json:"seconds"`

	Accepted   int64 `json:"accepted"`
	Started    int64 `json:"started"`
	Completed  int64 `json:"completed"`
	Faulted    int64 `json:"faulted"`
	TaskStarts int64 `json:"taskStarts"`
	// RefusedFull counts the requests that a full buffer refused, and Refused those that any gate did.
	Refused     int64 `json:"refused"`
	RefusedFull int64 `json:"refusedFull"`

	Backlog    int64   `json:"backlog"`
	Ready      int64   `json:"ready"`
	OldestWait float64 `json:"oldestWait" doc:"In seconds, of a run, a task or an event."`
	// TaskLimit and RunLimit are starts a second, and 0 where there is no limit.
	TaskLimit float64 `json:"taskLimit"`
	RunLimit  float64 `json:"runLimit"`
	Throttled bool    `json:"throttled"`
}
