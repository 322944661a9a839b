package client

import (
	"context"
	"net/http"
	"net/url"
)

// A Trigger is something that starts runs.
type Trigger struct {
	// ID is also the source of its runs, except where an event has its own.
	ID       string `json:"id" doc:"Such as cron:ops:report or hook:alerts."`
	Kind     string `json:"kind" enum:"every,cron,after,on,hook,pickup"`
	Workflow string `json:"workflow,omitempty"`
	Version  string `json:"version,omitempty"`
	// When describes what makes it fire.
	When    string `json:"when"`
	Enabled bool   `json:"enabled"`
	// HeldBy says why it cannot fire at the moment, as at a full buffer.
	HeldBy    string   `json:"heldBy,omitempty"`
	NextAt    *Time    `json:"nextAt"`
	LastAt    *Time    `json:"lastAt"`
	LastRun   string   `json:"lastRun,omitempty"`
	LastError *Failure `json:"lastError" doc:"On the embedded store, the last since the node started."`
}

// A Failure is something that went wrong in the background.
type Failure struct {
	At      Time   `json:"at"`
	Message string `json:"message"`
}

// The ways in which a hook checks its sender.
const (
	VerifyToken    = "token"
	VerifyGitHub   = "github"
	VerifyStandard = "standard-webhooks"
)

// A HookSpec sets up a hook. It has either a Workflow or an EventType.
type HookSpec struct {
	Workflow  string `json:"workflow,omitempty" doc:"The workflow whose newest version gets each payload as its input."`
	EventType string `json:"eventType,omitempty" doc:"Publish each payload as an event of this type instead."`
	Verify    string `json:"verify,omitempty" enum:"token,github,standard-webhooks" doc:"token if left out."`
	Secret    string `json:"secret,omitempty" doc:"The name of the org's secret that holds the key. Without it, Weir makes a key."`
	Rotate    bool   `json:"rotate,omitempty" doc:"Replace the key that Weir made."`
}

// A Hook takes plain JSON webhooks.
type Hook struct {
	Name string `json:"name"`
	Path string `json:"path" doc:"Where senders post."`
	HookSpec
	Key     string  `json:"key,omitempty" doc:"Only in the reply that made it."`
	Trigger Trigger `json:"trigger"`
	Outcome Outcome `json:"outcome,omitempty"`
}

// A PickupSpec sets up a pickup.
type PickupSpec struct {
	Folder   string `json:"folder" doc:"An absolute path on the server."`
	Workflow string `json:"workflow"`
	Pattern  string `json:"pattern,omitempty" doc:"Take only the names that match, such as *.csv, in any letter case."`
	Interval string `json:"interval,omitempty" doc:"How often to look; 1s if left out."`
	Settle   string `json:"settle,omitempty" doc:"How long a file must stay unchanged; 5s if left out."`
}

// A Pickup starts a run for each file that arrives in a folder.
type Pickup struct {
	Name string `json:"name"`
	PickupSpec
	Trigger Trigger `json:"trigger"`
	Outcome Outcome `json:"outcome,omitempty"`
}

func named(method, collection, name, suffix string) request {
	return request{method: method, path: "/v1/" + collection + "/" + url.PathEscape(name) + suffix}
}

// Triggers lists the org's triggers of all kinds.
func (c *Client) Triggers(ctx context.Context) (*Page[Trigger], error) {
	return call[Page[Trigger]](ctx, c, request{method: http.MethodGet, path: "/v1/triggers"})
}

// Trigger returns one trigger.
func (c *Client) Trigger(ctx context.Context, id string) (*Trigger, error) {
	return call[Trigger](ctx, c, named(http.MethodGet, "triggers", id, ""))
}

// EnableTrigger lets a trigger fire again. A schedule does not make up for the time between.
func (c *Client) EnableTrigger(ctx context.Context, id string) (*Trigger, error) {
	return call[Trigger](ctx, c, named(http.MethodPost, "triggers", id, "/enable"))
}

// DisableTrigger stops a trigger. It starts no run after this returns.
func (c *Client) DisableTrigger(ctx context.Context, id string) (*Trigger, error) {
	return call[Trigger](ctx, c, named(http.MethodPost, "triggers", id, "/disable"))
}

// DeleteTrigger removes a trigger. That of a definition is gone until a newer version has it.
func (c *Client) DeleteTrigger(ctx context.Context, id string) error {
	return c.remove(ctx, "/v1/triggers/"+url.PathEscape(id))
}

// PutHook creates a hook or replaces its settings.
func (c *Client) PutHook(ctx context.Context, name string, spec HookSpec) (*Hook, error) {
	return callWith[Hook](ctx, c, named(http.MethodPut, "hooks", name, ""), spec)
}

// Hooks lists the org's hooks.
func (c *Client) Hooks(ctx context.Context) (*Page[Hook], error) {
	return call[Page[Hook]](ctx, c, request{method: http.MethodGet, path: "/v1/hooks"})
}

// Hook returns a hook, without its key.
func (c *Client) Hook(ctx context.Context, name string) (*Hook, error) {
	return call[Hook](ctx, c, named(http.MethodGet, "hooks", name, ""))
}

// DeleteHook removes a hook.
func (c *Client) DeleteHook(ctx context.Context, name string) error {
	return c.remove(ctx, "/v1/hooks/"+url.PathEscape(name))
}

// PutPickup creates a pickup or replaces its settings. It needs the instance's admin token.
func (c *Client) PutPickup(ctx context.Context, name string, spec PickupSpec) (*Pickup, error) {
	return callWith[Pickup](ctx, c, named(http.MethodPut, "pickups", name, ""), spec)
}

// Pickups lists the org's pickups.
func (c *Client) Pickups(ctx context.Context) (*Page[Pickup], error) {
	return call[Page[Pickup]](ctx, c, request{method: http.MethodGet, path: "/v1/pickups"})
}

// Pickup returns one pickup.
func (c *Client) Pickup(ctx context.Context, name string) (*Pickup, error) {
	return call[Pickup](ctx, c, named(http.MethodGet, "pickups", name, ""))
}

// DeletePickup removes a pickup, and leaves its folder as it is.
func (c *Client) DeletePickup(ctx context.Context, name string) error {
	return c.remove(ctx, "/v1/pickups/"+url.PathEscape(name))
}
