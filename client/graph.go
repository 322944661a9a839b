package client

import "encoding/json"

// A Graph is the shape of a definition.
type Graph struct {
	Tasks []Step `json:"tasks" nullable:"false"`
	// Reused holds the functions and the tasks of extensions, each drawn once however often it runs.
	Reused      []StepGroup     `json:"reused,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty" doc:"The JSON Schema of the input, if it is inline."`
}

// A Step is one task of a definition.
type Step struct {
	Name        string `json:"name"`
	Path        string `json:"path"`
	Kind        string `json:"kind"`
	Detail      string `json:"detail,omitempty" doc:"A few words on what it does."`
	Conditional bool   `json:"conditional,omitempty" doc:"Whether it has an if."`
	// Limits names the named limits that it waits for.
	Limits []string `json:"limits,omitempty"`
	// Next is where a run may go from here: continue, exit, end, or the path of a task in the same list.
	Next   []string    `json:"next" nullable:"false"`
	Groups []StepGroup `json:"groups,omitempty" doc:"The lists inside it, such as a fork's branches."`
}

// A StepGroup is tasks that run in order.
type StepGroup struct {
	Label string `json:"label,omitempty"`
	Tasks []Step `json:"tasks" nullable:"false"`
}

// A Validation says what applying a definition would find. It has either errors or the rest.
type Validation struct {
	Errors   []Mistake `json:"errors" nullable:"false"`
	Workflow string    `json:"workflow,omitempty" doc:"namespace/name"`
	Version  string    `json:"version,omitempty"`
	Stored   bool      `json:"stored,omitempty" doc:"Whether that version is stored already."`
	Graph    *Graph    `json:"graph,omitempty"`
}
