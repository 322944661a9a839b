package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"
)

// The values of Run.Status.
const (
	Pending   = "pending"
	Running   = "running"
	Waiting   = "waiting"
	Suspended = "suspended"
	Completed = "completed"
	Faulted   = "faulted"
	Cancelled = "cancelled"
)

// A Run is one execution of a workflow.
type Run struct {
	ID       string `json:"id"`
	Workflow string `json:"workflow" doc:"namespace/name"`
	Version  string `json:"version"`
	Source   string `json:"source"`
	Parent   string `json:"parent,omitempty"`
	Status   string `json:"status" enum:"pending,running,waiting,suspended,completed,faulted,cancelled"`
	// Reason says why a cancelled run was cancelled: skipped, replaced, debounced, expired, or who did it.
	Reason string `json:"reason,omitempty"`
	// InFavourOf is the run for which this one was skipped, replaced or debounced.
	InFavourOf string `json:"inFavourOf,omitempty"`
	// Priority is left out when it is the default, 5.
	Priority  int             `json:"priority,omitempty"`
	Input     json.RawMessage `json:"input"`
	Output    json.RawMessage `json:"output"`
	Error     *Fault          `json:"error"`
	CreatedAt Time            `json:"createdAt"`
	StartedAt *Time           `json:"startedAt"`
	EndedAt   *Time           `json:"endedAt"`
	// HeldBy is set while a limit holds the run.
	HeldBy *Hold `json:"heldBy"`
	// WaitedFor names the limit that held the run before it started, if one did.
	WaitedFor string `json:"waitedFor,omitempty"`
	// WaitsFor lists what a waiting run's own tasks wait for.
	WaitsFor []Wait `json:"waitsFor,omitempty"`
}

// Ended reports whether the run has an outcome.
func (r *Run) Ended() bool { return r.EndedAt != nil }

// A Fault is an error raised in a workflow. Instance points at the task.
type Fault struct {
	Type     string `json:"type"`
	Status   int    `json:"status"`
	Title    string `json:"title,omitempty"`
	Detail   string `json:"detail,omitempty"`
	Instance string `json:"instance,omitempty"`
}

// A Hold says which limit holds a run.
type Hold struct {
	// Limit names a field of the org's plan, one of the node's settings or a
	// named limit, or is concurrency or debounce. It is steward while the node
	// that keeps a cluster's limits does not answer.
	Limit string `json:"limit"`
	// Named says that Limit is a named limit.
	Named bool `json:"named,omitempty"`
	// Value is that limit's value, such as 50/1m.
	Value string `json:"value,omitempty"`
	// Key is the value of the limit's key, and Scope says which concurrency entry it belongs to.
	Key   string `json:"key,omitempty"`
	Scope string `json:"scope,omitempty"`
	// Paused says who has paused a named limit.
	Paused string `json:"paused,omitempty" enum:"operator,downstream"`
	// Holders are the first few runs that have the slots.
	Holders []string `json:"holders,omitempty"`
	// Position is the run's place in its lane, from 1. It is approximate when large.
	Position       int64 `json:"position"`
	EstimatedStart *Time `json:"estimatedStart"`
}

// A Wait is a task that waits for something other than a limit.
type Wait struct {
	Task string `json:"task"`
	For  string `json:"for" enum:"time,retry,event,approval,child"`
	// Until is when a wait ends or a retry is made.
	Until *Time  `json:"until,omitempty"`
	Child string `json:"child,omitempty"`
}

// A Task is one attempt at one task of a run.
type Task struct {
	Name      string          `json:"name"`
	Path      string          `json:"path"`
	Kind      string          `json:"kind"`
	Attempt   int             `json:"attempt"`
	Status    string          `json:"status" enum:"running,waiting,completed,faulted,cancelled,interrupted"`
	StartedAt Time            `json:"startedAt"`
	EndedAt   *Time           `json:"endedAt"`
	Output    json.RawMessage `json:"output"`
	// ReadyAt is set where a limit held the attempt, from then until StartedAt, and HeldBy names that limit.
	ReadyAt *Time  `json:"readyAt,omitempty"`
	HeldBy  string `json:"heldBy,omitempty"`
	// PushedBack counts the times that its call got a 429 or the like, and was sent again as the same attempt.
	PushedBack int `json:"pushedBack,omitempty"`
	// OutputSize stands in for an output that history had no room for.
	OutputSize int    `json:"outputSize,omitempty"`
	Error      *Fault `json:"error"`
	Child      string `json:"child,omitempty"`
}

// StartOptions are all optional.
type StartOptions struct {
	Version string
	// Source names where the run comes from, for quotas and listing.
	Source string
	// IdempotencyKey makes a repeated request return the runs of the first.
	IdempotencyKey string
	// Wait is how long Start waits for the run to end.
	Wait time.Duration
}

func (o StartOptions) request(workflow, suffix string) (request, error) {
	path, err := workflowPath(workflow)
	r := request{method: http.MethodPost, path: path + suffix, query: query("version", o.Version, "source", o.Source, "wait", nonZero(o.Wait))}
	if o.IdempotencyKey != "" {
		r.header = http.Header{"Idempotency-Key": {o.IdempotencyKey}}
	}
	return r, err
}

// Start starts a run of namespace/name, and returns once that is on disk. The
// input is anything that encoding/json can encode.
func (c *Client) Start(ctx context.Context, workflow string, input any, options StartOptions) (*Run, error) {
	r, err := options.request(workflow, "/runs")
	if err != nil {
		return nil, err
	}
	return callWith[Run](ctx, c, r, input)
}

// MaxBatch is the most inputs that one StartBatch takes.
const MaxBatch = 10_000

// A Batch is the inputs of many runs.
type Batch struct {
	Inputs []json.RawMessage `json:"inputs"`
}

// Started lists the runs of a batch, in the order of its inputs.
type Started struct {
	IDs []string `json:"ids" nullable:"false"`
}

// StartBatch starts a run for each input. All are accepted or none.
func (c *Client) StartBatch(ctx context.Context, workflow string, inputs []json.RawMessage, options StartOptions) (*Started, error) {
	options.Wait = 0
	r, err := options.request(workflow, "/runs/batch")
	if err != nil {
		return nil, err
	}
	return callWith[Started](ctx, c, r, Batch{inputs})
}

func runPath(id string) string { return "/v1/runs/" + url.PathEscape(id) }

// Run returns a run, after waiting up to the given time for it to end.
func (c *Client) Run(ctx context.Context, id string, wait time.Duration) (*Run, error) {
	return call[Run](ctx, c, request{method: http.MethodGet, path: runPath(id), query: query("wait", nonZero(wait))})
}

// Await returns a run once it has ended, however long that takes.
func (c *Client) Await(ctx context.Context, id string) (*Run, error) {
	for {
		if run, err := c.Run(ctx, id, 30*time.Second); err != nil || run.Ended() {
			return run, err
		}
	}
}

// A RunFilter picks runs. Zero fields pick all.
type RunFilter struct {
	// Status may list several, with commas.
	Status, Workflow, Source, Parent string
	// Since and Until bound when runs were accepted, as in a Selection.
	Since, Until string
	Limit        int
	Cursor       string
}

// Runs lists runs, newest first.
func (c *Client) Runs(ctx context.Context, f RunFilter) (*Page[Run], error) {
	return call[Page[Run]](ctx, c, request{method: http.MethodGet, path: "/v1/runs", query: query(
		"status", f.Status, "workflow", f.Workflow, "source", f.Source, "parent", f.Parent, "since", f.Since, "until", f.Until,
		"limit", nonZero(f.Limit), "cursor", f.Cursor)})
}

// Tasks lists a run's tasks in the order in which they started.
func (c *Client) Tasks(ctx context.Context, id, cursor string) (*Page[Task], error) {
	return call[Page[Task]](ctx, c, request{method: http.MethodGet, path: runPath(id) + "/tasks", query: query("cursor", cursor)})
}

// Cancel ends a run, and the children that it awaits.
func (c *Client) Cancel(ctx context.Context, id string) (*Run, error) {
	return c.steer(ctx, id, "/cancel")
}

// Suspend lets a run's calls in flight finish, and starts no more of its tasks.
func (c *Client) Suspend(ctx context.Context, id string) (*Run, error) {
	return c.steer(ctx, id, "/suspend")
}

// Resume undoes Suspend.
func (c *Client) Resume(ctx context.Context, id string) (*Run, error) {
	return c.steer(ctx, id, "/resume")
}

// Retry continues a faulted run from the task that failed.
func (c *Client) Retry(ctx context.Context, id string) (*Run, error) {
	return c.steer(ctx, id, "/retry")
}

func (c *Client) steer(ctx context.Context, id, verb string) (*Run, error) {
	return call[Run](ctx, c, request{method: http.MethodPost, path: runPath(id) + verb})
}
