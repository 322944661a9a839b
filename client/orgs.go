package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
)

// An OrgSpec is an org's settings. Zero fields take their defaults.
type OrgSpec struct {
	Plan             string   `json:"plan,omitempty" doc:"The default is standard."`
	Weight           int      `json:"weight,omitempty" doc:"Its share of turns when orgs compete. The default is 1."`
	Egress           []string `json:"egress,omitempty" doc:"The private addresses that its workflows may call, as CIDRs or single addresses."`
	Shell            bool     `json:"shell,omitempty" doc:"Whether its workflows may run shell commands."`
	Retention        string   `json:"retention,omitempty" doc:"How long ended runs are kept, such as 7d, or forever. The default is 30d."`
	FaultedRetention string   `json:"faultedRetention,omitempty" doc:"The same for faulted runs. The default is 90d, or retention if that is longer."`
}

// An Org is a team or customer. Everything belongs to one.
type Org struct {
	Name             string   `json:"name"`
	Plan             string   `json:"plan"`
	Weight           int      `json:"weight"`
	Egress           []string `json:"egress" nullable:"false"`
	Shell            bool     `json:"shell"`
	Retention        string   `json:"retention,omitempty" doc:"Absent while it is the default."`
	FaultedRetention string   `json:"faultedRetention,omitempty" doc:"Absent while it is the default."`
	Outcome          Outcome  `json:"outcome,omitempty" enum:"created,changed,unchanged"`
}

func orgPath(name string) string { return "/v1/orgs/" + url.PathEscape(name) }

// PutOrg creates an org or replaces its settings.
func (c *Client) PutOrg(ctx context.Context, name string, spec OrgSpec) (*Org, error) {
	return callWith[Org](ctx, c, request{method: http.MethodPut, path: orgPath(name)}, spec)
}

// GetOrg returns an org. An org's token can read only that org.
func (c *Client) GetOrg(ctx context.Context, name string) (*Org, error) {
	return call[Org](ctx, c, request{method: http.MethodGet, path: orgPath(name)})
}

// Orgs lists the orgs that the token can read.
func (c *Client) Orgs(ctx context.Context) (*Page[Org], error) {
	return call[Page[Org]](ctx, c, request{method: http.MethodGet, path: "/v1/orgs"})
}

// DeleteOrg removes an org that has no workflows, with its tokens and secrets.
func (c *Client) DeleteOrg(ctx context.Context, name string) error {
	return c.remove(ctx, orgPath(name))
}

// A Sink is where an org's lifecycle events go.
type Sink struct {
	URL     string  `json:"url"`
	Secret  string  `json:"secret,omitempty" doc:"Names a secret whose value is sent as a bearer token."`
	Tasks   bool    `json:"tasks" required:"false" doc:"Also send the events of tasks."`
	Outcome Outcome `json:"outcome,omitempty" enum:"created,changed,unchanged" readOnly:"true"`
}

const sinkPath = "/v1/sink"

// PutSink sets the org's sink.
func (c *Client) PutSink(ctx context.Context, sink Sink) (*Sink, error) {
	return callWith[Sink](ctx, c, request{method: http.MethodPut, path: sinkPath}, sink)
}

// Sink returns the org's sink.
func (c *Client) Sink(ctx context.Context) (*Sink, error) {
	return call[Sink](ctx, c, request{method: http.MethodGet, path: sinkPath})
}

// DeleteSink stops the sending of lifecycle events.
func (c *Client) DeleteSink(ctx context.Context) error { return c.remove(ctx, sinkPath) }

// A Change is one entry of the audit log.
type Change struct {
	At      Time            `json:"at"`
	Actor   string          `json:"actor" doc:"The name of the token that made the change."`
	Org     string          `json:"org,omitempty" doc:"Absent for a change to a plan."`
	Action  string          `json:"action" example:"plan.change"`
	Subject string          `json:"subject"`
	Detail  string          `json:"detail,omitempty"`
	Before  json.RawMessage `json:"before,omitempty"`
	After   json.RawMessage `json:"after,omitempty"`
}

// Audit lists changes, newest first. The instance's admin token sees those of
// every org, unless the client has an Org. A limit of 0 is the server's default.
func (c *Client) Audit(ctx context.Context, limit int, cursor string) (*Page[Change], error) {
	return call[Page[Change]](ctx, c, request{method: http.MethodGet, path: "/v1/audit", query: query("limit", nonZero(limit), "cursor", cursor)})
}
