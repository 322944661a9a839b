package client

import (
	"context"
	"net/http"
)

// Throttle is the state of the system throttle, which stops new work so that
// accepted work can finish.
type Throttle struct {
	Engaged bool `json:"engaged"`
	// Reasons are among load, memory, disk, store, startup and manual.
	Reasons []string `json:"reasons" nullable:"false"`
	// Details has one entry for each reason.
	Details []ThrottleReason `json:"details,omitempty"`
}

// A ThrottleReason is one reason that holds, with the setting behind it.
type ThrottleReason struct {
	Reason  string `json:"reason"`
	Since   Time   `json:"since"`
	Setting string `json:"setting"`
	Limit   string `json:"limit"`
	Current string `json:"current"`
}

// A Pause pauses pickups, which is all new work, or restarts them.
type Pause struct {
	Paused bool `json:"paused"`
}

// Backlog says how the runs that have not started are doing.
type Backlog struct {
	// HeldBy is what holds the last of them, or nil if there are none.
	HeldBy *Hold `json:"heldBy"`
	// Arriving and Starting are runs a second, of late.
	Arriving float64 `json:"arriving"`
	Starting float64 `json:"starting"`
	// EmptyAt is nil unless the backlog is shrinking.
	EmptyAt *Time `json:"emptyAt"`
}

// A Node is one process that serves the store.
type Node struct {
	// ID numbers its lease, and is 0 on an embedded store.
	ID   int64  `json:"id"`
	Name string `json:"name"`
	Role string `json:"role" enum:"all,front,worker"`
	// Version is empty while the node boots, and so is what follows StartedAt.
	Version string `json:"version"`
	// Steward marks the one that admits runs, and Answering the one that gave this list.
	Steward   bool      `json:"steward"`
	Answering bool      `json:"answering"`
	StartedAt Time      `json:"startedAt"`
	Throttle  Throttle  `json:"throttle"`
	RateLimit RateLimit `json:"rateLimit"`
	Workers   Workers   `json:"workers"`
}

// SetPaused pauses new work until it is restarted, or restarts it. Restarting
// also lets go a node that booted throttled.
func (c *Client) SetPaused(ctx context.Context, paused bool) (*Throttle, error) {
	return callWith[Throttle](ctx, c, request{method: http.MethodPut, path: "/v1/throttle"}, Pause{paused})
}
