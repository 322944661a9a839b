package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"
)

// Usage is how much of its plan an org is using.
type Usage struct {
	Org    string     `json:"org"`
	Plan   string     `json:"plan"`
	Quotas []QuotaUse `json:"quotas"`
}

// A QuotaUse is the use of one limit. runsPerSource has one for each busy source.
type QuotaUse struct {
	Name   string `json:"name"`
	Source string `json:"source,omitempty"`
	// Limit is as in the plan, such as 200/1m, or empty for none.
	Limit string `json:"limit,omitempty"`
	// Used counts the last period. A rate that is not limited is not counted.
	Used    int64 `json:"used"`
	Waiting int64 `json:"waiting"`
}

// Usage returns the use of the org's quotas.
func (c *Client) Usage(ctx context.Context) (*Usage, error) {
	return call[Usage](ctx, c, request{method: http.MethodGet, path: "/v1/usage"})
}

// An Arrival is when a run was accepted, as `weir simulate` reads it.
type Arrival struct {
	At       Time   `json:"at"`
	Source   string `json:"source"`
	Workflow string `json:"workflow"`
	// Tasks is the number of leaf tasks in its definition.
	Tasks int `json:"tasks"`
	// Input and Duration, in seconds, are there where the workflow has keys or named limits.
	Input    json.RawMessage `json:"input,omitempty"`
	Duration float64         `json:"duration,omitempty"`
}

// ExportArrivals writes the arrivals of the time just past as JSON Lines, oldest first.
func (c *Client) ExportArrivals(ctx context.Context, w io.Writer, since time.Duration) error {
	return c.download(ctx, request{method: http.MethodGet, path: "/v1/arrivals", query: query("since", nonZero(since))}, w)
}
