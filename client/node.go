package client

import (
	"context"
	"encoding/json"
	"net/http"
)

// RateLimit is a node's task rate limit.
type RateLimit struct {
	RateLimit       int `json:"rateLimit" doc:"Task starts in one period. 0 is off."`
	RateLimitPeriod int `json:"rateLimitPeriod" doc:"The period in seconds."`
	ThreadCount     int `json:"threadCount"`
}

// A RateLimitChange sets the fields that are not nil.
type RateLimitChange struct {
	RateLimit       *int `json:"rateLimit,omitempty"`
	RateLimitPeriod *int `json:"rateLimitPeriod,omitempty"`
	ThreadCount     *int `json:"threadCount,omitempty"`
}

// RateLimitChanged is the reply to a change.
type RateLimitChanged struct {
	Success   bool      `json:"success"`
	NewLimits RateLimit `json:"newLimits"`
}

// Workers says whether a node accepts runs (JobWorker) and starts tasks (TaskWorker).
type Workers struct {
	JobWorker  Worker `json:"jobWorker"`
	TaskWorker Worker `json:"taskWorker"`
}

// A Worker is on or off, now and at boot.
type Worker struct {
	Running      bool `json:"running"`
	StartupValue bool `json:"startupValue"`
}

// Status is the state of a node, with the counts of the caller's org.
type Status struct {
	Version   string    `json:"version"`
	StartedAt Time      `json:"startedAt"`
	Workers   Workers   `json:"workers"`
	RateLimit RateLimit `json:"rateLimit"`
	Throttle  Throttle  `json:"throttle"`
	Nodes     []Node    `json:"nodes"`
	Backlog   Backlog   `json:"backlog"`
	// Delivery counts all orgs for the instance's admin.
	Delivery DeliveryStatus `json:"delivery"`
	// ActiveRuns is Runs.Active over all orgs and nodes. Only the instance's admin is told.
	ActiveRuns *int64     `json:"activeRuns,omitempty"`
	Runs       RunCounts  `json:"runs"`
	Tasks      TaskCounts `json:"tasks"`
}

// RunCounts counts runs. The ended ones are counted since the node's boot.
type RunCounts struct {
	Pending int64 `json:"pending"`
	// Active adds to those the runs that are at work. Runs that sleep, or wait for an event or a person, are not.
	Active    int64 `json:"active"`
	InMemory  int64 `json:"inMemory"`
	Completed int64 `json:"completed"`
	Faulted   int64 `json:"faulted"`
	Cancelled int64 `json:"cancelled"`
}

// TaskCounts counts tasks. Started is counted since the node's boot.
type TaskCounts struct {
	Ready    int64 `json:"ready"`
	InFlight int64 `json:"inFlight"`
	Started  int64 `json:"started"`
}

// A Setting is one of a node's settings and where its value came from.
type Setting struct {
	Key    string          `json:"key"`
	Value  json.RawMessage `json:"value"`
	Origin string          `json:"origin"`
}

// Status returns the state of the node.
func (c *Client) Status(ctx context.Context) (*Status, error) {
	return call[Status](ctx, c, request{method: http.MethodGet, path: "/v1/status"})
}

// Config lists the node's settings.
func (c *Client) Config(ctx context.Context) (*Page[Setting], error) {
	return call[Page[Setting]](ctx, c, request{method: http.MethodGet, path: "/v1/config"})
}

const rateLimitPath = "/workflow_engine/workers/rate_limit"

// RateLimit returns the node's task rate limit.
func (c *Client) RateLimit(ctx context.Context) (*RateLimit, error) {
	return call[RateLimit](ctx, c, request{method: http.MethodGet, path: rateLimitPath})
}

// SetRateLimit changes the node's task rate limit at once, until its next restart.
func (c *Client) SetRateLimit(ctx context.Context, change RateLimitChange) (*RateLimitChanged, error) {
	return callWith[RateLimitChanged](ctx, c, request{method: http.MethodPut, path: rateLimitPath}, change)
}

// Workers returns the state of the node's workers.
func (c *Client) Workers(ctx context.Context) (*Workers, error) {
	return call[Workers](ctx, c, request{method: http.MethodGet, path: "/workflow_engine/workers/status"})
}

// SetTaskWorker says whether the node starts tasks.
func (c *Client) SetTaskWorker(ctx context.Context, running bool) (*Workers, error) {
	return c.setWorker(ctx, "/workflow_engine", running)
}

// SetJobWorker says whether the node accepts new runs.
func (c *Client) SetJobWorker(ctx context.Context, running bool) (*Workers, error) {
	return c.setWorker(ctx, "/workflow_engine/jobWorker", running)
}

func (c *Client) setWorker(ctx context.Context, path string, running bool) (*Workers, error) {
	verb := "/deactivate"
	if running {
		verb = "/activate"
	}
	return call[Workers](ctx, c, request{method: http.MethodPost, path: path + verb})
}
