package client

import (
	"context"
	"net/http"
	"net/url"
)

// A LimitSpec is a named limit as it is set. Each part is optional.
type LimitSpec struct {
	Rate        string `json:"rate,omitempty" doc:"Such as 20/1s."`
	Concurrency int64  `json:"concurrency,omitempty" doc:"Tasks under way at once."`
	Adaptive    bool   `json:"adaptive,omitempty" doc:"Whether the rate follows the downstream's health, up to rate."`
	GiveUpAfter string `json:"giveUpAfter,omitempty" doc:"How long a call may be pushed back before it faults. The default is 24h."`
}

// A Limit is a named limit, with its use over all its keys.
type Limit struct {
	Name string `json:"name"`
	LimitSpec
	// Paused and PausedKeys are an operator's pauses, which last until they are lifted.
	Paused     bool     `json:"paused"`
	PausedKeys []string `json:"pausedKeys,omitempty"`
	LimitUse
	Outcome Outcome `json:"outcome,omitempty"`
}

// A Concurrency is one entry of metadata.weir.concurrency, or a scope that several share.
type Concurrency struct {
	Name  string `json:"name"`
	Limit int64  `json:"limit"`
	LimitUse
}

// LimitUse is the use of a limit, added up and for its busiest keys.
type LimitUse struct {
	KeyUse
	Keys []LimitKey `json:"keys" nullable:"false"`
}

// KeyUse is the use of one key, or of all together.
type KeyUse struct {
	Used    int64 `json:"used" doc:"The cost sent in the last period."`
	Holding int64 `json:"holding" doc:"Slots that are taken."`
	Waiting int64 `json:"waiting"`
	// CurrentRate is below the configured rate while an adaptive limit has lowered it. Of several keys, it is the lowest.
	CurrentRate string `json:"currentRate,omitempty"`
	// PausedUntil is set while the downstream has asked callers to stay away. Of several keys, it is the latest.
	PausedUntil *Time `json:"pausedUntil,omitempty"`
}

// A LimitKey is one key's copy of a limit. A task that gives no key uses the empty one.
type LimitKey struct {
	Key string `json:"key"`
	KeyUse
	// Holders and Waiters are the ids of the first few runs of each kind.
	Holders []string `json:"holders,omitempty"`
	Waiters []string `json:"waiters,omitempty"`
}

// A LimitPause says what to pause or resume.
type LimitPause struct {
	Key *string `json:"key,omitempty" doc:"One key of the limit. Left out, it is the whole limit."`
}

func limitPath(name string) string { return "/v1/limits/" + url.PathEscape(name) }

// PutLimit creates a named limit or replaces its settings. It applies to waiting work at once.
func (c *Client) PutLimit(ctx context.Context, name string, spec LimitSpec) (*Limit, error) {
	return callWith[Limit](ctx, c, request{method: http.MethodPut, path: limitPath(name)}, spec)
}

// Limit returns a named limit and its use.
func (c *Client) Limit(ctx context.Context, name string) (*Limit, error) {
	return call[Limit](ctx, c, request{method: http.MethodGet, path: limitPath(name)})
}

// Limits lists the org's named limits.
func (c *Client) Limits(ctx context.Context) (*Page[Limit], error) {
	return call[Page[Limit]](ctx, c, request{method: http.MethodGet, path: "/v1/limits"})
}

// DeleteLimit removes a named limit that no workflow's newest version uses.
func (c *Client) DeleteLimit(ctx context.Context, name string) error {
	return c.remove(ctx, limitPath(name))
}

// PauseLimit starts no more tasks under a limit or one of its keys, across restarts.
func (c *Client) PauseLimit(ctx context.Context, name string, pause LimitPause) (*Limit, error) {
	return callWith[Limit](ctx, c, request{method: http.MethodPost, path: limitPath(name) + "/pause"}, pause)
}

// ResumeLimit undoes PauseLimit. Without a key it lifts the pauses of all keys too.
func (c *Client) ResumeLimit(ctx context.Context, name string, pause LimitPause) (*Limit, error) {
	return callWith[Limit](ctx, c, request{method: http.MethodPost, path: limitPath(name) + "/resume"}, pause)
}

// Concurrency lists the rules that the workflows' concurrency entries count under.
func (c *Client) Concurrency(ctx context.Context) (*Page[Concurrency], error) {
	return call[Page[Concurrency]](ctx, c, request{method: http.MethodGet, path: "/v1/concurrency"})
}
