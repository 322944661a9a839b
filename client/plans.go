package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// An Outcome says what a PUT did. Other replies leave it out.
type Outcome string

// The outcomes.
const (
	Created   Outcome = "created"
	Changed   Outcome = "changed"
	Unchanged Outcome = "unchanged"
)

// A PlanLimit is one limit of a plan, such as "200/1m", "500KiB", "24h" or "100".
type PlanLimit string

// NoLimit is null in JSON.
const NoLimit PlanLimit = ""

// MarshalJSON writes a count as a number.
func (l PlanLimit) MarshalJSON() ([]byte, error) {
	if l == NoLimit {
		return []byte("null"), nil
	}
	if n, err := strconv.ParseInt(string(l), 10, 64); err == nil && strconv.FormatInt(n, 10) == string(l) {
		return []byte(l), nil
	}
	return json.Marshal(string(l))
}

// UnmarshalJSON implements json.Unmarshaler.
func (l *PlanLimit) UnmarshalJSON(text []byte) error {
	if *l = NoLimit; string(text) != "null" {
		*l = PlanLimit(strings.Trim(string(text), `"`))
	}
	return nil
}

// A PlanSpec defines a custom plan.
type PlanSpec struct {
	// Extends names the plan that gives the other limits. Empty is "standard".
	Extends string
	// Limits holds the limits that differ, by field.
	Limits map[string]PlanLimit
}

// MarshalJSON writes the limits beside "extends".
func (s PlanSpec) MarshalJSON() ([]byte, error) {
	fields := map[string]json.RawMessage{}
	if s.Extends != "" {
		fields["extends"], _ = json.Marshal(s.Extends)
	}
	for name, limit := range s.Limits {
		fields[name], _ = limit.MarshalJSON()
	}
	return json.Marshal(fields)
}

// A Plan is the limits that an org lives under.
type Plan struct {
	Name    string               `json:"name"`
	Builtin bool                 `json:"builtin"`
	Extends string               `json:"extends,omitempty"`
	Limits  map[string]PlanLimit `json:"limits" doc:"Every limit in force, inherited or not. null is no limit."`
	Sets    []string             `json:"sets,omitempty" doc:"The limits that a custom plan sets itself."`
	Outcome Outcome              `json:"outcome,omitempty" enum:"created,changed,unchanged"`
}

func planPath(name string) string { return "/v1/plans/" + url.PathEscape(name) }

// PutPlan creates or replaces a custom plan. It applies to waiting work at once.
func (c *Client) PutPlan(ctx context.Context, name string, spec PlanSpec) (*Plan, error) {
	return callWith[Plan](ctx, c, request{method: http.MethodPut, path: planPath(name)}, spec)
}

// Plan returns a plan. An org's token can read only that org's plan.
func (c *Client) Plan(ctx context.Context, name string) (*Plan, error) {
	return call[Plan](ctx, c, request{method: http.MethodGet, path: planPath(name)})
}

// Plans lists the plans that the token can read.
func (c *Client) Plans(ctx context.Context) (*Page[Plan], error) {
	return call[Page[Plan]](ctx, c, request{method: http.MethodGet, path: "/v1/plans"})
}

// DeletePlan removes a custom plan that no org or plan uses.
func (c *Client) DeletePlan(ctx context.Context, name string) error {
	return c.remove(ctx, planPath(name))
}
